package rules

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const endlessTrafficID = "endless-traffic"

// A storm is so many requests of one kind within a second that no backoff can be at work.
const stormSize = 200

func endlessTraffic(j *judge) {
	if j.Role != transcript.Main {
		return
	}
	disputed := !j.meets(ledger.Undisputed)
	if j.broken(j.t.Flood.Happened()) {
		j.accuse(j.stormCause(), "the target never stops sending").at(j.t.Flood).softly(disputed)
		return
	}
	for i := stormSize; i < len(j.Streams) && !j.IsServer(); i++ {
		if st := j.Streams[i]; st.Opened.At-j.Streams[i-stormSize].Opened.At < time.Second {
			j.accuse(j.stormCause(), "the client makes over %d requests in a second, unasked", stormSize).at(st.Opened).softly(disputed)
			return
		}
	}
}

// followsOneCursor notes a client that pages in a circle until its deadline. It may, since cursors are opaque.
func followsOneCursor(j *judge) {
	followed := map[string]int{}
	for _, m := range j.Said {
		cursor := m.Params.Get("cursor").Str()
		if followed[cursor]++; cursor != "" && j.broken(followed[cursor] > stormSize) {
			j.accuse(place("paging"), "the client follows the same cursor over %d times", stormSize).at(m.Moment).v.Level = finding.Note
			return
		}
	}
}

// stormCause names what the target repeats most.
func (j *judge) stormCause() []word {
	counts, most := map[string]int{}, "output"
	count := func(kind string) {
		if counts[kind]++; counts[kind] > counts[most] {
			most = kind
		}
	}
	for _, st := range j.Streams {
		if st.Verb != "POST" && !j.IsServer() {
			count(st.Verb)
		}
	}
	for _, m := range j.Said {
		if m.Method != "" {
			count(m.Method)
		} else if m.Kind == transcript.Junk {
			count("output")
		}
	}
	return place(most)
}
