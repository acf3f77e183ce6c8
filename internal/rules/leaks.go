package rules

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func leakRule(kind, doc string) *Rule {
	return &Rule{ID: kind + "-leak", Level: finding.Leak, symptom: true, Doc: doc, Source: policy, whole: func(j *judge) { leaks(j, kind) }}
}

// leaks reports each place by itself, so that accepting one excuses no other. What a library
// leaves mostly waits for the user's code, and is reported only if none of that is left.
func leaks(j *judge, kind string) {
	all := slices.DeleteFunc(slices.Clone(j.t.Leaks), func(leak transcript.Leak) bool { return leak.Kind != kind })
	if !j.broken(len(all) > 0) {
		return
	}
	var places []string
	for _, leak := range all {
		places = append(places, leak.Place)
	}
	inLibrary := func(leak transcript.Leak) bool {
		return !slices.ContainsFunc(leak.Stack, func(f finding.Frame) bool { return !f.Library })
	}
	reported := slices.DeleteFunc(slices.Clone(all), inLibrary)
	if len(reported) == 0 {
		reported = all
	}
	for _, leak := range reported {
		a := j.accuse(place(leak.Place), "%s left behind (%d): %s", kind, leak.Count, leak.Place)
		a.formerly(j.rule.ID, place(places...)).v.Stack = leak.Stack
	}
}

// A pool holds no more connections than were in use at once.
func connectionLeak(j *judge) {
	const spare = 6
	peak := 0
	for _, st := range j.Streams[:min(len(j.Streams), 300)] {
		open := 0
		for _, other := range j.Streams[:st.Number] {
			// A client needs a moment to put a connection back.
			if !other.Done() || other.Ended.At+5*time.Millisecond > st.Opened.At {
				open++
			}
		}
		peak = max(peak, open)
	}
	if len(j.Streams) > spare && len(j.Streams) <= 300 && j.broken(j.Idle > peak+spare) {
		j.accuse(nil, "%d connections are held for %d requests, at most %d of them at once", j.Idle, len(j.Streams), peak)
	}
}
