package testcase

import (
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file holds the grammar of cases that have several clients at once.

var sessionOptions = []optionSpec{
	{
		key: From, verbs: []Verb{Send, Handshake, Raw, Cancel, Listen, Cut}, weight: [2]int{4, 0},
		values: oneOf("2", "3"), is: HTTPOnly | Racy | SinceFormat3, trait: func(Option) string { return "two-clients" },
	},
	{
		key: Borrow, verbs: []Verb{Send, Listen}, weight: [2]int{1, 0},
		values: oneOf("session", "event"), is: HTTPOnly | SinceFormat3, trait: byValue,
	},
}

// Client returns the number of the client that plays the step, from 1.
func (s Step) Client() int { return s.Int(From, 1) }

// FromSecond returns the step as one of the second client.
func (s Step) FromSecond() Step { return s.with(Option{From, "2"}) }

// sessions sets each kind of work of one client against each thing that another client can do meanwhile.
func (w *sweeper) sessions() {
	if w.target != schema.Server {
		return
	}
	hold, ping := Option{Key: Hold}, Step{Verb: Send, Method: "ping"}
	for _, tool := range []string{"$slow-tool", "$asking-tool"} {
		work := Step{Verb: Send, Method: "tools/call", Options: []Option{hold}, Form: JSON, Data: `{"name":"` + tool + `"}`}
		// A server that holds one current client sends to the one that came last.
		w.add(Step{Verb: Handshake}.FromSecond(), work)
		w.addInBothEras(work, Step{Verb: Handshake}.FromSecond())
		w.addInBothEras(work, work.FromSecond())
		w.addInBothEras(work, Step{Verb: Send, Method: "tools/list"}.FromSecond())
		w.addInBothEras(work, work.FromSecond(), Step{Verb: Cancel}.FromSecond())
		w.addInBothEras(work, work.FromSecond(), Step{Verb: Cut}.FromSecond())
		w.add(work, Step{Verb: Cut}.with(Option{How, "delete"}).FromSecond())
	}
	listen := Step{Verb: Send, Method: "subscriptions/listen", Options: []Option{hold}}
	w.addIn(schema.Rev20260728, listen, listen.FromSecond(), Step{Verb: Cancel}.FromSecond())
	for _, method := range []string{"tools/list", "prompts/list", "resources/list"} {
		list := Step{Verb: Send, Method: method}
		w.addIn(schema.Rev20260728, list, list.with(Option{From, "3"}), list)
	}
	call := Step{Verb: Send, Method: "tools/call"}
	w.addIn(schema.Rev20251125, call, Step{Verb: Listen}.with(Option{Borrow, "event"}).FromSecond())
	w.add(ping.with(Option{Borrow, "session"}).FromSecond())
	w.add(Step{Verb: Cut}.with(Option{How, "stream"}), Step{Verb: Listen}.with(Option{Borrow, "session"}).FromSecond())
}

// Interleave shares steps out among two clients, and lets some of their requests overlap.
func Interleave(r *rand.Rand, steps []Step) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.Verb == Send && !step.Has(Hold) && i+1 < len(steps) && r.IntN(2) == 0 {
			step = step.with(Option{Key: Hold})
		}
		if specOf[From].appliesTo(step.Verb, schema.Server) && !step.Has(From) && r.IntN(2) == 0 {
			step = step.FromSecond()
		}
		if len(step.Options) <= maxOptions {
			steps[i] = step
		}
	}
	return steps
}
