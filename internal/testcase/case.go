// Package testcase defines the case, a short list of steps, and its two forms:
// text for people and storage, bytes for the fuzzing engines.
package testcase

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Case is what the peer does differently from a correct peer.
type Case struct {
	// Comment says what the case tests. The byte form leaves it out.
	Comment string
	// Target is the side under test; the peer plays the other.
	Target   schema.Side
	Revision schema.Revision
	Steps    []Step
	// Settings say how a Go function is set up.
	Settings Settings
	// Before are the sessions that the same process plays first, for a fault that builds up.
	Before []Earlier
	// Finds is the rule whose finding the case was saved for, if a replay has to look for it.
	Finds string
	// Tries is how often a replay plays the case before it gives up on that finding. Zero means once.
	Tries int
	// Tamed says that the steps are known to be harmless, though a fuzzer made them. It is not stored.
	Tamed bool
}

// An Earlier is a session that is played before a case, one or more times.
type Earlier struct {
	Times    int
	Revision schema.Revision
	Steps    []Step
}

// With returns a copy of c that has other steps.
func (c *Case) With(steps []Step) *Case {
	other := *c
	other.Steps = steps
	return &other
}

// Alone returns a copy of c that is one session, played once.
func (c *Case) Alone() *Case {
	other := *c
	other.Before, other.Finds, other.Tries = nil, "", 0
	return &other
}

// Session returns one of the sessions in c.Before as a case of its own.
func (c *Case) Session(e Earlier) *Case {
	return &Case{Target: c.Target, Revision: cmp.Or(e.Revision, c.Revision), Steps: e.Steps, Settings: c.Settings, Tamed: c.Tamed}
}

// CompareNotes orders cases of one hash by how much they say beside their steps, the one that says most first.
func CompareNotes(a, b *Case) int {
	return cmp.Or(b.Tries-a.Tries, cmp.Compare(b.Finds, a.Finds), len(b.Comment)-len(a.Comment), cmp.Compare(a.Comment, b.Comment))
}

// AllSteps returns the steps of the case and of the sessions before it.
func (c *Case) AllSteps() []Step {
	steps := slices.Clip(c.Steps)
	for _, earlier := range c.Before {
		steps = append(steps, earlier.Steps...)
	}
	return steps
}

// Uses reports whether some step has the verb.
func (c *Case) Uses(verb Verb) bool {
	return slices.ContainsFunc(c.Steps, func(s Step) bool { return s.Verb == verb })
}

// SameSteps reports whether two lists of steps do the same.
func SameSteps(a, b []Step) bool {
	return slices.EqualFunc(a, b, func(a, b Step) bool {
		return a.Verb == b.Verb && a.Method == b.Method && a.Form == b.Form && a.Data == b.Data && slices.Equal(a.Options, b.Options)
	})
}

// PlainHandshake reports whether the case leaves the start of the session alone.
func (c *Case) PlainHandshake() bool {
	opening := []string{"initialize", "server/discover", "notifications/initialized", "GET", "subscriptions/listen"}
	return !c.Settings.Given() && !slices.ContainsFunc(c.Steps, func(s Step) bool {
		return s.Verb == Handshake || s.IsOAuth() || s.Verb == Reply && slices.Contains(opening, s.Method)
	})
}

// A Verb is a kind of step.
type Verb uint8

const (
	Send      Verb = iota // send a request or notification
	Reply                 // answer a request of the target, provoking one if need be
	Call                  // have the client under test make a call
	Raw                   // write any bytes
	Wait                  // let time pass, and read again after Stall
	Cancel                // cancel the latest request or call in flight
	Cut                   // end a connection, stream or session
	Handshake             // shake hands here, and not before the first step
	Listen                // open or resume an event stream
	Stall                 // stop reading
	Expect                // check the answer to the latest request
)

var verbNames = []string{"send", "reply", "call", "raw", "wait", "cancel", "cut", "handshake", "listen", "stall", "expect"}

func (v Verb) String() string { return verbNames[v] }

func (v Verb) hasMethod() bool { return v <= Call || v == Expect }

// allows reports whether a step of this verb can carry a payload of the form.
func (v Verb) allows(f Form) bool {
	switch v {
	case Raw:
		return f == Bytes
	case Reply:
		return true
	case Expect:
		return !f.Generated()
	case Send, Call, Handshake:
		return f != Bytes
	}
	return f == Plain
}

// AnyMethod in a reply step stands for the pending request, whatever it is.
const AnyMethod = "*"

// PlainNotification asks nothing of its receiver, so it can stand for any notification.
const PlainNotification = "notifications/unknown"

// A Form says what the Data of a step is.
type Form uint8

const (
	Plain     Form = iota // none: the peer's ordinary params or result
	Valid                 // decisions for a valid generated value
	Boundary              // decisions for a value at the edge of validity
	Defective             // decisions for a value with one defect
	JSON                  // the params or result, as a compact object
	Bytes                 // the whole frame
)

var formNames = []string{Valid: "valid", Boundary: "boundary", Defective: "defective"}

// Generated reports whether Data holds decisions for the generator.
func (f Form) Generated() bool { return f >= Valid && f <= Defective }

// A Step is one departure from correct behaviour. Steps share their Options,
// so a change makes a copy.
type Step struct {
	Verb    Verb
	Method  string
	Options []Option
	Form    Form
	Data    string
}

// Nothing is a step that does nothing.
var Nothing = Step{Verb: Wait, Options: []Option{{For, "0s"}}}

// An Option modifies a step. A flag has no value.
type Option struct {
	Key   Key
	Value string
}

// Lookup returns the value of the first option with the key.
func (s Step) Lookup(key Key) (string, bool) {
	for _, o := range s.Options {
		if o.Key == key {
			return o.Value, true
		}
	}
	return "", false
}

// Has reports whether the step has one of the options.
func (s Step) Has(keys ...Key) bool {
	return slices.ContainsFunc(s.Options, func(o Option) bool { return slices.Contains(keys, o.Key) })
}

// Is reports whether the step has the option with this value.
func (s Step) Is(key Key, value string) bool { return slices.Contains(s.Options, Option{key, value}) }

// Get returns the value of an option, or "".
func (s Step) Get(key Key) string {
	value, _ := s.Lookup(key)
	return value
}

// Int returns the value of a numeric option, or otherwise.
func (s Step) Int(key Key, otherwise int) int {
	value, ok := s.Lookup(key)
	if !ok {
		return otherwise
	}
	n, _ := strconv.Atoi(value) // checked when the step was read
	return n
}

// Duration returns the value of an option that is a time, or otherwise.
func (s Step) Duration(key Key, otherwise time.Duration) time.Duration {
	value, ok := s.Lookup(key)
	if !ok {
		return otherwise
	}
	d, _ := time.ParseDuration(value) // checked when the step was read
	return d
}

// Without returns s less the options that drop picks.
func (s Step) Without(drop func(Option) bool) Step {
	s.Options = slices.DeleteFunc(slices.Clone(s.Options), drop)
	if len(s.Options) == 0 {
		s.Options = nil
	}
	return s
}

// Weight estimates the bytes that the step puts on the wire.
func (s Step) Weight() int {
	size := 200 + len(s.Data) + s.Int(Size, 0)
	for _, o := range s.Options {
		if o.Key == Grow {
			g, _ := ParseGrowth(o.Value)
			size += g.Weight()
		}
	}
	return size * s.Int(Repeat, 1)
}
