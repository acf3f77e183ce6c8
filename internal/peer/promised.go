package peer

import (
	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// awaitPromised waits for the notifications that a server has given reason to expect, and records how long.
func (s *session) awaitPromised() {
	p := s.p
	for _, m := range s.Messages {
		if m.From != self || m.Method != "subscriptions/listen" || m.Flaw != transcript.Intact || !s.Modern() || s.Spoiled().Happened() {
			continue
		}
		over := func() bool { return s.Acknowledgment(m) != nil || s.settled(m) || m.Cancelled.Happened() }
		if since := s.Mark(); !p.await(p.Pace.Patience, over) {
			m.AckWait = transcript.Wait{Since: since, Until: s.Remark("mcpfuzz waits %s", roughly(p.run.Now()-since.At))}
		}
	}
	for _, st := range s.Streams {
		arrived := func() bool { call, _ := ledger.ExpectedAfterResuming(s.Session, st); return call == nil }
		if arrived() {
			continue
		}
		if since := s.Mark(); !p.await(p.Pace.Step, arrived) {
			st.Wait = transcript.Wait{Since: since, Until: s.Remark("mcpfuzz waits %s", roughly(p.run.Now()-since.At))}
		}
	}
}
