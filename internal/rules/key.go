package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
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
	flawed := slices.ContainsFunc(j.t.Sessions, func(s *transcript.Session) bool { return s.Spoiled.Happened() })
	return slices.DeleteFunc(slices.Clone(j.t.Traits), func(trait string) bool { return flawed && trait == transcript.Edited })
}

// cause is the key of a fault that shows far from where it was set off: its place, and
// every departure of the case. Shrinking reduces those to the ones that matter.
func (j *judge) cause(places ...string) []word {
	return append(departures(j.traits()...), place(places...)...)
}
