// Package finding defines what a run found, and how two findings are told apart.
package finding

import (
	"cmp"
	"slices"
	"strings"
)

// A Finding is one broken rule. Its JSON form is part of report.json.
type Finding struct {
	Rule    string `json:"rule"`
	Level   Level  `json:"level"`
	Failing bool   `json:"failing"`
	Target  string `json:"target"`
	Title   string `json:"title"`
	Detail  string `json:"detail"`
	// Case is the path of the saved text case.
	Case string `json:"case"`
	Key  Key    `json:"key"`
	// Departures are the words of Key that say what the case did, as against where the fault shows.
	Departures []string `json:"departures,omitempty"`
	// FormerKeys are other keys under which a baseline of format 1 may list the finding.
	FormerKeys []Key `json:"formerKeys,omitempty"`
	Owner      Owner `json:"owner"`
	// Excuse says why a finding of a failing level does not fail, if it does not.
	Excuse Excuse `json:"excuse,omitempty"`
	// Cause names the SDK whose fault it is, with the explanation if one is known.
	Cause string `json:"cause,omitempty"`
	// FixedBy is a later release of the SDK that is known not to have the fault.
	FixedBy  string  `json:"fixedBy,omitempty"`
	Dialogue []Line  `json:"dialogue,omitempty"`
	Stack    []Frame `json:"stack,omitempty"`
	// Replay is a shell command that repeats the finding.
	Replay string `json:"replay,omitempty"`
	// Also names other targets of the run that have the same fault.
	Also []string `json:"also,omitempty"`
	// Related are the other symptoms of the same cause.
	Related []Finding `json:"related,omitempty"`
	// Seconds is how far into the run the fault first showed.
	Seconds float64 `json:"seconds"`
	// Recurred counts the Reruns in which the finding came back.
	Recurred int `json:"recurred"`
	Reruns   int `json:"reruns"`

	// ClearedSDK names the target's SDK, as name@version, if a control has shown that the fault is not the SDK's.
	ClearedSDK string `json:"-"`
	// Unexamined says that the run ended before the finding was confirmed.
	Unexamined bool `json:"-"`
	// Baseline is the file in which the user can accept the finding.
	Baseline string `json:"-"`
}

// Compare orders findings by urgency: failing first, then by level.
func Compare(a, b Finding) int {
	switch {
	case a.Failing != b.Failing && a.Failing:
		return -1
	case a.Failing != b.Failing:
		return 1
	}
	// A key with few words covers many with more.
	words := strings.Count(string(a.Key), " ") - strings.Count(string(b.Key), " ")
	return cmp.Or(a.Level.Rank()-b.Level.Rank(), words, cmp.Compare(a.Key, b.Key))
}

// TidyExit reports whether f is the end of a process that has given up by itself: with status 0 or 1, and no uncaught error.
func (f Finding) TidyExit() bool {
	tidy := f.Key.Has("status:0") || f.Key.Has("status:1")
	return f.Level == Crash && len(f.Stack) == 0 && tidy && strings.HasPrefix(f.Title, "the process ends")
}

// Symptoms returns f and the findings that are related to it.
func (f Finding) Symptoms() []Finding { return append([]Finding{f}, f.Related...) }

// An Owner says whose code has the fault.
type Owner string

const (
	OwnerTarget Owner = "target"
	OwnerSDK    Owner = "sdk"
)

// An Excuse is the reason that a finding does not fail the run.
type Excuse string

const (
	Accepted Excuse = "baseline"  // listed in the user's baseline
	SDKFault Excuse = "sdk"       // a fault of the SDK in use
	SeenOnce Excuse = "seen-once" // it did not recur
)

// A Frame is one call of the target's stack.
type Frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Library marks code of the SDK or another dependency, as against the user's.
	Library bool `json:"library,omitempty"`
}

// A Key names a finding: its rule, then sorted words that say where the fault shows and what triggers it.
// It holds no message text or line number, so it survives edits to the target.
type Key string

// NewKey joins a rule and the words of a place, in any order.
func NewKey(rule string, place ...string) Key {
	var words []string
	for _, p := range place {
		if p != "" {
			words = append(words, strings.Map(printable, p))
		}
	}
	slices.Sort(words)
	return Key(strings.Join(append([]string{rule}, slices.Compact(words)...), " "))
}

// printable keeps a word from a target to one word on one line of a baseline.
func printable(r rune) rune {
	if r <= ' ' || r > '~' || r == '#' {
		return '_'
	}
	return r
}

// Rule returns the id of the key's rule.
func (k Key) Rule() string {
	rule, _, _ := strings.Cut(string(k), " ")
	return rule
}

// Has reports whether a word is in the key.
func (k Key) Has(word string) bool { return slices.Contains(strings.Fields(string(k)), word) }

// Covers reports whether other has all the words of k. It may have more, because a case that has
// not been shrunk does unusual things that have no part in its finding, and each adds a word.
func (k Key) Covers(other Key) bool {
	if k.Rule() != other.Rule() {
		return false
	}
	have := strings.Fields(string(other))
	for word := range strings.FieldsSeq(string(k.comparableTo(other))) {
		if !slices.Contains(have, word) {
			return false
		}
	}
	return true
}

// Symptom returns the rule, and the words that say where the fault shows. It leaves out the
// departures: the words for what the case did differently from a plain session.
func (f Finding) Symptom() Key {
	words := strings.Fields(string(f.Key.WithoutLine()))
	if len(words) == 0 {
		return f.Key
	}
	place := slices.DeleteFunc(words[1:], func(word string) bool { return slices.Contains(f.Departures, word) })
	return NewKey(words[0], place...)
}

// WithDepartures returns f with more departures in its key.
func (f Finding) WithDepartures(words ...string) Finding {
	have := strings.Fields(string(f.Key))
	for _, word := range strings.Fields(string(NewKey("", words...))) {
		if !slices.Contains(have, word) {
			f.Departures = append(slices.Clip(f.Departures), word)
		}
	}
	f.Key = NewKey(f.Rule, slices.Concat(have[1:], words)...)
	return f
}

// SamePlace reports whether two findings can be the same fault, judging by their stacks. It compares the top frames, so it
// tells two faults in one function apart even where the source cannot be read, as long as the binary is the same.
func (f Finding) SamePlace(other Finding) bool {
	return !f.placedByLine() || len(other.Stack) == 0 || f.Stack[0] == other.Stack[0]
}

// SameCause reports whether other is a repeat of f: it has the same symptom, is no worse, and has all of f's departures.
// It may have more, because a case that has not been shrunk has departures that play no part in its finding.
func (f Finding) SameCause(other Finding) bool {
	if f.Rule != other.Rule || !f.Level.AtLeast(other.Level) || !f.SamePlace(other) {
		return false
	}
	lacks := func(word string) bool { return !other.Key.Has(word) }
	return !slices.ContainsFunc(f.Departures, lacks) && f.Symptom() == other.Symptom()
}
