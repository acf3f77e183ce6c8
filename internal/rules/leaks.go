package rules

import (
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func leakRule(kind, doc string) *Rule {
	return &Rule{ID: kind + "-leak", Level: finding.Leak, whole: true, symptom: true, Doc: doc, check: func(j *judge) {
		j.exercised = true
		var leaks []transcript.Leak
		var places []string
		count := 0
		for _, leak := range j.t.Leaks {
			if leak.Kind == kind {
				leaks, places, count = append(leaks, leak), append(places, leak.Place), count+leak.Count
			}
		}
		if len(leaks) > 0 {
			j.accuse(places, "%s left behind (%d): %s", kind, count, strings.Join(places, ", ")).v.Stack = leaks[0].Stack
		}
	}}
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
	if len(j.Streams) > spare && len(j.Streams) <= 300 && j.Calm(j.Teardown) && j.broken(j.Idle > peak+spare) {
		j.accuse(nil, "%d connections are held for %d requests, at most %d of them at once", j.Idle, len(j.Streams), peak)
	}
}
