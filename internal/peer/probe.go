package peer

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file finds out whether a server still works: in the same session, and in a new one.

// greet makes an ordinary handshake, records how it went, and reports whether it got through.
func (s *session) greet(step testcase.Step) bool {
	greeting := &transcript.Probe{Began: s.Mark(), Outcome: transcript.Answered}
	s.handshake(step)
	if !s.Ready.Happened() {
		s.noteFailure(greeting, s.latest(func(m *message) bool { return m.From == self && m.Kind == transcript.Request }))
	}
	s.Greeting = s.conclude(greeting, "the handshake")
	return s.Ready.Happened()
}

// expectsService reports whether the target is known to get through the handshake of this case's revision.
func (p *Peer) expectsService() bool {
	return len(p.Profile.Revisions) > 0 && !p.Untried && !p.run.Reconfigured
}

// mayHaveHarmedOthers reports whether a session went so badly that even a quick case has to try a new one.
func (s *session) mayHaveHarmedOthers() bool {
	if s.Probe.Passed() || s.Left.Happened() {
		return false
	}
	if s.p.Profile.Transport == profile.Stdio { // a new session is a new server
		return len(s.p.steps) > 0 && !s.Spoiled().Happened()
	}
	return len(s.p.steps) > 0 || s.Probe.Failed()
}

// canFollow reports whether another session may be opened after s. One stdio server must be gone before the next is started.
func (p *Peer) canFollow(s *session) bool {
	return !p.flooded() && (p.Profile.Transport != profile.Stdio || s.Closed.Happened())
}

// openFresh plays a session that has only a handshake and a probe.
func (p *Peer) openFresh(secondTry bool) *session {
	fresh := p.dial(transcript.Fresh)
	if fresh != nil {
		fresh.SecondTry = secondTry
		fresh.greet(quietHandshake)
		fresh.probeServer()
		fresh.leave()
	}
	return fresh
}

// tryAgain waits a while after a failed handshake, and then gives it a second chance.
func (p *Peer) tryAgain(failed *session) {
	if !p.canFollow(failed) {
		return
	}
	p.run.Routine = false
	failed.Remark("mcpfuzz waits %v before it tries again", p.Pace.Respite)
	p.sleep(max(p.Pace.Respite, time.Until(failed.notBefore)))
	p.openFresh(true)
}

// probeServer asks whether the session still works.
func (s *session) probeServer() {
	p := s.p
	if s.Left.Happened() || p.flooded() || !s.Ready.Happened() && s.Role == transcript.Main && !s.Closed.Happened() {
		return
	}
	if s.Greeting.Failed() {
		s.Probe = s.Greeting
		return
	}
	p.run.Routine = true
	probe := &transcript.Probe{Began: s.Mark()}
	if s.sendProbe(probe); probe.Outcome == transcript.Refused && !probe.Exchange.Throttled() { // a refusal may be a passing one
		p.sleep(p.Pace.Grace)
		s.sendProbe(probe)
	}
	s.Probe = s.conclude(probe, s.probeMethod())
}

func (s *session) sendProbe(probe *transcript.Probe) {
	p := s.p
	// Half a frame swallows the next, and a streaming parser needs one more to notice.
	limits := []time.Duration{p.Pace.Patience}
	if s.unsafe != "" || s.Spoiled().Happened() && p.Profile.Transport == profile.Stdio {
		limits = []time.Duration{p.Pace.Grace, p.Pace.Grace, p.Pace.Patience}
	}
	var m *message
	for _, limit := range limits {
		if s.Closed.Happened() || !s.Ready.Happened() {
			break
		}
		if m = s.request(s.probeMethod(), nil); m == nil || p.await(limit, s.allSettled([]*message{m})) {
			break
		}
	}
	if probe.Outcome = transcript.Answered; m.Outcome() == nil {
		s.noteFailure(probe, m)
	}
}

// noteFailure says what came in place of the result of m, which is nil if it could not be sent.
func (s *session) noteFailure(probe *transcript.Probe, m *message) {
	var st *transcript.Stream
	if m != nil {
		st = m.Stream
	} else if len(s.Streams) > 0 && !s.Ready.Happened() {
		st = s.Streams[0] // the legacy stream
	}
	probe.Exchange, probe.Outcome = st, transcript.Refused
	switch {
	case s.Closed.Happened():
		probe.Outcome, probe.Detail = transcript.Ended, "no answer: the target "+s.ClosedHow
		if st != nil && st.Status >= 300 {
			probe.Detail = describeStatus(st)
		}
	case m.Outcome() != nil:
		probe.Detail = "a result that does not offer the revision " + string(s.Revision)
	case m.Answer() != nil:
		probe.Detail = "the error " + m.Answer().Error.Source()
	case st != nil && st.Done() && !st.Answered.Happened():
		probe.Detail = "no answer: the connection broke"
	case st != nil && st.Done() && !st.Accepted():
		probe.Detail = describeStatus(st)
	default:
		probe.Outcome, probe.Detail = transcript.Silent, "no answer"
	}
}

func describeStatus(st *transcript.Stream) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", st.Status, st.Body))
}

// conclude records when a probe ended, and how if it failed. It returns nil for one that failed after the peer had stopped listening.
func (s *session) conclude(probe *transcript.Probe, what string) *transcript.Probe {
	if probe.Passed() {
		probe.Moment = s.Mark()
		return probe
	}
	if s.p.flooded() {
		return nil
	}
	s.p.run.Routine = false
	probe.Moment = s.Remark("%s gets %s", what, probe.Detail)
	s.p.run.Routine = true
	return probe
}
