package peer

import (
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file plays the further clients of a case: the steps that have the option from.

// clientOf returns the number of the client that plays a step. A stdio server has only one.
func (p *Peer) clientOf(step testcase.Step) int {
	if p.Profile.Transport == profile.Stdio {
		return 1
	}
	return step.Client()
}

// hasHandshakeStep reports whether a step says when a client shakes hands.
func (p *Peer) hasHandshakeStep(client int) bool {
	return slices.ContainsFunc(p.steps, func(s testcase.Step) bool { return s.Verb == testcase.Handshake && p.clientOf(s) == client })
}

// openOthers opens a session for each further client that the steps name. The second is another user's, if there is one.
func (p *Peer) openOthers() {
	for i, role := range []transcript.Role{transcript.Second, transcript.Third} {
		client := i + 2
		if !slices.ContainsFunc(p.steps, func(s testcase.Step) bool { return p.clientOf(s) == client }) {
			continue
		}
		s := p.dial(role)
		if role == transcript.Second && p.Profile.SecondUser {
			s.User = 1
		}
		if p.others[i] = s; !p.hasHandshakeStep(client) {
			s.greet(testcase.Step{})
		}
	}
}

// playing returns the sessions that have steps, the main one first.
func (p *Peer) playing() []*session {
	return slices.DeleteFunc([]*session{p.main, p.others[0], p.others[1]}, func(s *session) bool { return s == nil })
}

// sessionFor returns the session that plays a step, ready for it, or nil if the server has refused that client.
func (p *Peer) sessionFor(step testcase.Step) *session {
	s := p.main
	if client := p.clientOf(step); client > 1 {
		s = p.others[client-2]
	}
	if s != p.main && s.Greeting.Failed() {
		return nil
	}
	for _, other := range p.playing() {
		if other != s {
			s.imitate(other)
		}
	}
	return s
}

// imitate has s use the id, and with it the progress token, of the request that another client has in flight.
// Where s has no task, cursor or state of its own, it names the other's.
func (s *session) imitate(other *session) {
	if m := other.pending(self); m != nil {
		if id, err := strconv.Atoi(m.ID.Text); err == nil && id <= other.lastID {
			s.lastID = max(s.lastID, id-1)
		}
	}
	for _, name := range []string{"$task", "$cursor", "$state"} {
		if s.said[name] == "" {
			s.said[name] = other.said[name]
		}
	}
}

// overlapsNext reports whether step i is a request that another client's follows at once, so that even quick handlers overlap.
func (p *Peer) overlapsNext(i int) bool {
	step := p.steps[i]
	if !step.Has(testcase.Hold) || i+1 == len(p.steps) {
		return false
	}
	next := p.steps[i+1]
	return next.Verb == testcase.Send && next.Method == step.Method && p.clientOf(next) != p.clientOf(step)
}

// borrow returns a step with the header that its option borrow stands for, if another session has such a value.
func (s *session) borrow(step testcase.Step) testcase.Step {
	if !step.Has(testcase.Borrow) {
		return step
	}
	for _, other := range s.p.playing() {
		header := ""
		switch {
		case other == s || !s.Distinct(other.Session):
		case step.Is(testcase.Borrow, "session") && other.ID != "" && other.User != s.User:
			// With one user a session id is all that names a client, and whoever has it is that client.
			header = transcript.SessionHeader + ":" + other.ID
			other.Disrupt(transcript.Borrowed)
		case step.Is(testcase.Borrow, "event") && other.firstEventID() != "":
			header = "Last-Event-ID:" + other.firstEventID()
		}
		if header != "" {
			step.Options = append(slices.Clip(step.Options), testcase.Option{Key: testcase.Header, Value: header})
			break
		}
	}
	return step
}

// firstEventID returns the first id on the latest stream that has more events after it, or else any id.
func (s *session) firstEventID() string {
	for _, st := range slices.Backward(s.Streams) {
		if len(st.Events) > 1 && st.Events[0].ID != "" {
			return st.Events[0].ID
		}
	}
	return s.lastEventID()
}

// awaitAllAnswers waits for what each client is owed. One client's handler may hold up another's request,
// so no wait is recorded before all have had some time.
func (p *Peer) awaitAllAnswers() {
	playing := p.playing()
	if len(playing) > 1 {
		p.await(p.Pace.Patience, func() bool {
			return !slices.ContainsFunc(playing, func(s *session) bool { return !s.blocked() && len(s.unsettled()) > 0 })
		})
		// A response that has gone to another client will not come, however long the wait.
		if slices.ContainsFunc(playing, func(s *session) bool { return ledger.Of(p.run.Transcript, s.Session).TookResponse() }) {
			p.run.Busy = true
			return
		}
	}
	for _, s := range playing {
		s.awaitAnswers()
		s.awaitPromised()
	}
}
