package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

const endlessTrafficID = "endless-traffic"

// A storm is so many requests of one kind within a second that no backoff can be at work.
const stormSize = 200

func endlessTraffic(j *judge) {
	if j.Role != transcript.Main {
		return
	}
	j.exercised = true
	if !j.t.Flood.Happened() {
		for i := stormSize; i < len(j.Streams) && !j.isServer(); i++ {
			if st := j.Streams[i]; st.Opened.At-j.Streams[i-stormSize].Opened.At < time.Second && !slices.Contains(j.t.Traits, "repeat") {
				j.accuse(j.stormCause(), "the client makes over %d requests in a second, unasked", stormSize).at(st.Opened).softly(j.disputedStorm())
				return
			}
		}
		return
	}
	// Large answers add up, and so does whatever comes with each of many repeats.
	if j.t.Bulky && (j.t.AskedForBulk() || slices.Contains(j.t.Traits, "repeat")) {
		return
	}
	// A handler may be asked for a million notifications, or a huge result.
	asked := slices.ContainsFunc(j.asked, func(m *message) bool {
		return j.isServer() && m.Answer() == nil && strings.ContainsAny(m.Params.Get("arguments").Source(), "123456789")
	})
	// Each of very many lines may draw an error.
	manyLines := slices.ContainsFunc(j.Messages, func(m *message) bool { return m.From == transcript.Peer && strings.Count(m.Frame, "\n") > stormSize })
	if asked && slices.Contains(j.t.Traits, "repeat") || manyLines && j.answersJunk() {
		return
	}
	j.accuse(j.stormCause(), "the target sends without end").at(j.t.Flood).softly(asked || j.disputedStorm())
}

// disputedStorm reports whether the peer has given a correct target reason to go on.
func (j *judge) disputedStorm() bool {
	return j.emptyCursor() || j.answersJunk() || j.stormCause()[0].text == newPages
}

// newPages is paging in which no cursor comes twice. A client cannot tell it from a very long list.
const newPages = "new-pages"

// answersJunk reports whether the target's last word is an error for unparsable input. Whether to send one is disputed.
func (j *judge) answersJunk() bool {
	return len(j.said) > 0 && j.said[len(j.said)-1].Error != nil && slices.Contains(j.Flaws, string(transcript.NotMessage))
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
		if st.Verb != "POST" && !j.isServer() {
			count(st.Verb)
		}
	}
	followed := map[string]bool{}
	for _, m := range j.said {
		switch cursor := m.Params.Get("cursor"); {
		case cursor.Source() == `""`:
			count("empty-cursor")
		case cursor != nil && followed[cursor.Source()]:
			count("paging")
		case cursor != nil:
			followed[cursor.Source()] = true
			count(newPages)
		case m.Method != "":
			count(m.Method)
		case m.Kind == transcript.Junk:
			count("output")
		}
	}
	return place(most)
}

// emptyCursor reports whether the peer pages with "". Whether that means "no more" is disputed.
func (j *judge) emptyCursor() bool {
	return !j.isServer() && slices.ContainsFunc(j.Messages, func(m *message) bool { return m.Result.Get("nextCursor").Source() == `""` })
}
