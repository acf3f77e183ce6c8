package peer

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// keeps reports whether the session can serve the next case: nothing of this one may be left in it.
func (p *Peer) keeps(s *session) bool {
	return p.Reuse && p.Profile.Transport == profile.Stdio && s.Probe.Passed() && !s.Over() && s.unsafe == "" &&
		!s.Disrupted().Happened() && !p.flooded() && !p.run.Case.Uses(testcase.Handshake) &&
		s.latest(func(m *message) bool {
			return m.Kind == transcript.Request && m.Answer() == nil ||
				m.From == self && m.Flaw != transcript.Intact && m.Kind != transcript.Request ||
				m.From == self && m.Result.Get("task") != nil || m.Params.Get("task") != nil
		}) == nil
}

// keptFor returns the session left by the last case if c can use it, and otherwise ends it.
func (p *Peer) keptFor(c *testcase.Case) *session {
	s := p.main
	if s != nil && !s.Teardown.Happened() && s.asClient() {
		p.sleep(0)
		usesIDs := slices.ContainsFunc(c.Steps, func(step testcase.Step) bool { return step.Has(testcase.ID) })
		if !s.Over() && s.Revision == p.Profile.Nearest(c.Revision) && !c.Uses(testcase.Handshake) && !usesIDs {
			return s
		}
	}
	for _, s := range p.sessions {
		s.link.release()
	}
	p.sessions = nil
	return nil
}
