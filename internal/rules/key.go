package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A word is part of a key. It says where a fault shows or, as a departure, what the case did.
type word struct {
	text      string
	departure bool
}

func words(departure bool, texts []string) []word {
	all := make([]word, len(texts))
	for i, text := range texts {
		all[i] = word{text, departure}
	}
	return all
}

func place(texts ...string) []word { return words(false, texts) }

func departures(texts ...string) []word { return words(true, texts) }

// keyOf returns the key, and those of its words that are departures and nothing else.
func keyOf(rule string, where []word) (finding.Key, []string) {
	var all, places []string
	for _, w := range where {
		if all = append(all, w.text); !w.departure {
			places = append(places, w.text)
		}
	}
	key, symptom := finding.NewKey(rule, all...), finding.NewKey(rule, places...)
	if key == symptom {
		return key, nil
	}
	return key, slices.DeleteFunc(strings.Fields(string(key)), symptom.Has)
}

// traits are the departures of the case. The class of a flaw says more than that there was an edit.
func (j *judge) traits() []string {
	flawed := slices.ContainsFunc(j.t.Sessions, func(s *transcript.Session) bool { return s.Spoiled().Happened() })
	return slices.DeleteFunc(slices.Clone(ledger.Traits(j.t)), func(trait string) bool { return flawed && trait == testcase.Edited })
}

// cause is the key of a fault that shows far from where it was set off: its place, and
// every departure of the case. Shrinking reduces those to the ones that matter.
func (j *judge) cause(places ...string) []word {
	return append(departures(j.traits()...), place(places...)...)
}

const askingTool, emptyMethod = "tool:that-asks", "empty-method"

// toolOf names the tool of a call for a key. Tools that ask the client something
// share a name, since they share the code that most often fails.
func (j *judge) toolOf(m *message) string {
	if m == nil || m.Method != "tools/call" {
		return ""
	}
	name := m.Params.Get("name").Str()
	if tool := j.t.Profile.Tool(name); tool != nil && tool.Asks != "" {
		return askingTool
	}
	return "tool:" + name
}

// topic names a message for a key: its method, or that of the request that it answers.
func topic(m *message) string {
	if m.Request != nil {
		return m.Request.Method
	}
	return m.Method
}

func nameOf(request *message) string { return cmp.Or(request.Method, "a request with an empty method") }

func (j *judge) hasTrait(trait string) bool { return slices.Contains(ledger.Traits(j.t), trait) }
