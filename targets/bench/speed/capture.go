package speed

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A capture is all that the peer wrote in one case, in order. It holds no decisions.
type capture struct{ writes []write }

// A write is one line on stdio, or one HTTP request.
type write struct {
	transcript.Moment
	session  *transcript.Session
	stream   *transcript.Stream
	frame    string
	messages int
	// fromStep tells the case's own frames from the handshake and the probe.
	fromStep bool
	// hangUp closes the stream's connection, and writes nothing.
	hangUp bool
}

// record leaves out the reference runs, which only the rules need: they count as a cost of the harness.
func record(t *transcript.Transcript) *capture {
	var writes []write
	for _, s := range t.Sessions {
		for _, st := range s.Streams {
			w := write{Moment: st.Opened, session: s, stream: st, messages: len(st.Up)}
			if len(st.Up) > 0 {
				w.frame, w.fromStep = st.Up[0].Frame, st.Up[0].Step >= 0
			}
			if writes = append(writes, w); st.Done() && st.EndedBy == transcript.Peer {
				writes = append(writes, write{Moment: st.Ended, stream: st, hangUp: true})
			}
		}
		for _, m := range s.Messages {
			switch last := len(writes) - 1; {
			case m.From != transcript.Peer || m.Stream != nil:
			case m.Batched && last >= 0 && writes[last].frame == m.Frame:
				writes[last].messages++
			default:
				writes = append(writes, write{Moment: m.Moment, session: s, frame: m.Frame, messages: 1, fromStep: m.Step >= 0})
			}
		}
	}
	slices.SortFunc(writes, func(a, b write) int { return cmp.Compare(a.Seq, b.Seq) })
	return &capture{writes}
}

// mutate damages each frame of a step as a fuzzer would that knows no JSON, and returns the new frames.
func (t *capture) mutate(r *rand.Rand) (mutants []string) {
	for i, w := range t.writes {
		if !w.fromStep || w.frame == "" {
			continue
		}
		data := []byte(w.frame)
		switch at := r.IntN(len(data)); r.IntN(4) {
		case 0:
			data[at] ^= 1 << r.IntN(8)
		case 1:
			data[at] += byte(1 + r.IntN(255))
		case 2:
			data = slices.Insert(data, at, byte(r.Uint32()))
		default:
			data = slices.Delete(data, at, min(len(data), at+1+r.IntN(8)))
		}
		t.writes[i].frame = string(data)
		mutants = append(mutants, t.writes[i].frame)
	}
	return mutants
}
