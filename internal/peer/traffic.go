package peer

import (
	"io"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// MaxFrame is the longest line, event or body that the peer reads.
const MaxFrame = 32 << 20

// ampleFrames is the allowance where no case says what to expect.
const ampleFrames = 30000

// allow sets how much the target may send in a case. It is far above what the
// case can account for, and low enough to end a loop soon.
func (p *Peer) allow(c *testcase.Case) {
	frames, bulk := 3000, transcript.MaxBulk
	if p.Explore {
		frames = ampleFrames
	} else if p.Hasty && p.Mutated {
		// Many such cases run side by side, and few of them send something large.
		if bulk /= 2; !slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Has(testcase.Grow, testcase.Size) }) {
			bulk /= 4
		}
		if c.Target == schema.Client {
			frames = 400
		}
	}
	for _, s := range c.Steps {
		frames += 40 * s.Int(testcase.Repeat, 0)
	}
	p.setRoom(frames, bulk)
}

func (p *Peer) setRoom(frames, bulk int) {
	p.heard, p.maxFrames, p.run.Room = 0, frames, bulk
	p.unread.Store(int64(bulk))
}

// hear counts a frame or HTTP request of the target, and reports whether there is room for it.
func (s *session) hear() bool {
	if s.p.heard++; s.p.heard > s.p.maxFrames {
		s.flood("has sent %d messages, and goes on", s.p.heard)
	}
	return !s.p.flooded()
}

func (s *session) flood(format string, args ...any) {
	if !s.p.flooded() {
		s.p.run.Flood = s.Say(target, format, args...)
	}
}

func (s *session) frameTooLong() { s.flood("sends a frame of over %d bytes", MaxFrame) }

func (p *Peer) flooded() bool { return p.run.Flood.Happened() }

// A meteredReader stops once the case has no more room. Readers run ahead of the
// peer, and side by side, so what they hold is counted before it is a message.
type meteredReader struct {
	r io.Reader
	s *session
}

func (m meteredReader) Read(b []byte) (int, error) {
	p := m.s.p
	n, err := m.r.Read(b)
	if p.unread.Add(-int64(n)) >= 0 {
		return n, err
	}
	p.post(func() { m.s.Overflow() })
	<-p.ctx.Done() // an error now would pass for the target's
	return 0, io.ErrClosedPipe
}
