package peer

import (
	"time"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// cutShort returns as much of data as a step's cut option lets through.
func cutShort(data string, step testcase.Step) (string, bool) {
	if !step.Has(testcase.CutAt) {
		return data, false
	}
	return data[:max(0, min(step.Int(testcase.CutAt, 0), len(data)-2))], true
}

// splitPause is long enough for a reader to see a write on its own.
const splitPause = time.Millisecond

// writeSplit writes data in the pieces that a step asks for, each passed through wrap.
// split=0 parts it inside each character and each CRLF, for the first few of them.
func (s *session) writeSplit(out *wire.Outbox, data string, step testcase.Step, wrap func(string) string) {
	var at []int
	if n := step.Int(testcase.Split, -1); n > 0 && len(data) > 1 {
		at = []int{1 + (n-1)%(len(data)-1)}
	} else if n == 0 {
		for i := 1; i < len(data) && len(at) < 12; i++ {
			if !utf8.RuneStart(data[i]) || data[i] == '\n' {
				at = append(at, i)
			}
		}
	}
	pause := splitPause
	if s.asClient() && !s.p.Pace.Virtual { // a busy server needs longer, and no deadline of its own is running
		pause = max(pause, s.p.Pace.Settle)
	}
	if step.Has(testcase.Linger) && len(data) > 1 {
		at, pause = append(at, len(data)/2)[:1], s.lingerTime()
	}
	if len(at) > 0 {
		s.Say(self, "writes that in %d pieces, the first of which ends in %q", len(at)+1, data[max(0, at[0]-20):at[0]])
	}
	start := 0
	for _, end := range at {
		out.Write(wrap(data[start:end]))
		out.Pause(pause)
		start = end
	}
	out.Write(wrap(data[start:]))
}

// lingerTime is long enough for the target to finish the work that is in flight.
func (s *session) lingerTime() time.Duration {
	pause := s.p.Pace.Grace
	for _, m := range s.Messages {
		if tool := s.p.Profile.Tool(m.Params.Get("name").Str()); tool != nil && m.From == self && !s.settled(m) {
			pause = max(pause, s.p.Pace.Grace+tool.Takes)
		}
	}
	return min(pause, s.p.Pace.Patience/3)
}
