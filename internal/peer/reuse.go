package peer

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// keeps reports whether the session can serve the next case: nothing of this one may be left in it.
func (p *Peer) keeps(s *session) bool {
	return p.Reuse && p.Profile.Transport == profile.Stdio && s.Probe.Passed() && !s.Over() && s.unsafe == "" &&
		!s.Disrupted().Happened() && !p.flooded() && !p.run.Case.Uses(testcase.Handshake) && s.tasksEnded() &&
		s.latest(func(m *message) bool {
			return m.Kind == transcript.Request && m.Answer() == nil && !s.overlooked(m) ||
				m.From == self && m.Flaw != transcript.Intact && m.Kind != transcript.Request
		}) == nil
}

// overlooked reports whether m is an invalid request that has got no answer, and that no handler can be at work on.
// Some SDKs drop those in silence, and a new process after each would take most of a run.
func (s *session) overlooked(m *message) bool {
	return m.From == self && m.Kind == transcript.Request && m.Answer() == nil && m.Flaw != transcript.Intact &&
		transcript.IsID(m.ID) && !ledger.RunsHandler(m) && m.Method != "completion/complete" && !s.p.run.Case.Uses(testcase.Raw) &&
		!slices.ContainsFunc(s.p.steps, func(step testcase.Step) bool { return step.Has(testcase.ID) })
}

// rememberOverlooked notes the requests that a later case may yet get an answer to.
func (s *session) rememberOverlooked() {
	if s.overlookedIDs == nil {
		s.overlookedIDs = map[string]bool{}
	}
	for _, m := range s.Messages {
		if s.overlooked(m) {
			s.overlookedIDs[transcript.IDKey(m.ID)] = true
		}
	}
}

// answersEarlierCase reports whether a line is such an answer, which would look like one to nothing.
func (s *session) answersEarlierCase(line string) bool {
	if len(s.overlookedIDs) == 0 {
		return false
	}
	v, _ := jsontree.Parse(line) // nil if it is no JSON
	return v.Get("method") == nil && v.Get("id") != nil && s.overlookedIDs[transcript.IDKey(v.Get("id"))]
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
