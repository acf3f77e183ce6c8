package peer

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file waits for what a target may still have to do, and records how long. The ledger says
// how long is worth waiting, and later what the wait shows.

// unsettled returns the peer's messages that a correct target may still settle.
func (s *session) unsettled() []*message {
	var open []*message
	for _, m := range s.Messages {
		if m.From != self || m.Method == "subscriptions/listen" || s.settled(m) {
			continue
		}
		// An HTTP exchange has to end whatever it held; elsewhere silence may follow a flaw.
		exchange := m.Stream != nil && s.asClient() && s.p.Profile.Transport == profile.HTTP
		wanted := !m.Cancelled.Happened() && !s.Left.Happened()
		if exchange || wanted && (m.Flaw == transcript.Intact || ledger.MerelyDeep(s.Session, m)) {
			open = append(open, m)
		}
	}
	return open
}

// maxRestarts bounds how often progress restarts the wait for an answer.
const maxRestarts = 3

// awaitAnswers waits until each message is settled or has had its time.
func (s *session) awaitAnswers() {
	s.awaitTasks()
	p, open := s.p, s.unsettled()
	if len(open) == 0 {
		return
	}
	since := s.Mark()
	for left := s.timeLeft(open, since.At); left > 0 && !p.flooded(); left = s.timeLeft(open, since.At) {
		p.await(left, s.allSettled(open))
		open = s.unsettled()
	}
	worthYears := func(m *message) bool { return ledger.RunsHandler(m) && !s.silenceAllowed(m) }
	if slices.ContainsFunc(open, worthYears) && !s.blocked() {
		p.outlast(s.allSettled(open))
	}
	if open = s.unsettled(); len(open) == 0 || p.flooded() {
		return
	}
	wait := transcript.Wait{Since: since, Until: s.Remark("mcpfuzz waits %s", roughly(p.run.Now()-since.At))}
	p.noteWaiting()
	blocked := s.blocked()
	for _, m := range open {
		m.Wait = wait
		outOfTime := ledger.OutOfTime(p.run.Transcript, m)
		s.stuck = s.stuck || outOfTime
		p.run.Busy = p.run.Busy || !outOfTime && ledger.RunsHandler(m) && !blocked
	}
}

// timeLeft returns how much longer the most patient of the waits for some messages lasts.
func (s *session) timeLeft(open []*message, since time.Duration) (left time.Duration) {
	// longShot is for an answer that cannot be overdue, and is still worth seeing.
	const longShot = 3 * time.Second
	p, blocked := s.p, s.blocked()
	for _, m := range open {
		limit, known := ledger.Allowance(p.run.Transcript, m)
		switch {
		case blocked || s.silenceAllowed(m):
			limit = p.Pace.Step
		case p.Pace.Virtual: // outlast does the rest
			limit = p.Pace.Patience
		case !known && m.Task != nil: // awaitTasks has given it its time
			limit = 0
		case !known:
			limit = min(p.Pace.Patience, longShot)
		}
		end := min(ledger.QuietSince(m, since), max(since, m.At)+maxRestarts*limit) + limit
		left = max(left, end-p.run.Now())
	}
	return left
}

// silenceAllowed reports whether bad input has made a long wait for m pointless.
func (s *session) silenceAllowed(m *message) bool {
	return s.Spoiled().Happened() && s.p.Profile.Transport != profile.HTTP && !ledger.MerelyDeep(s.Session, m)
}

// blocked reports whether the target is waiting for an answer that the peer has kept back or garbled.
func (s *session) blocked() bool { return s.asClient() && ledger.AwaitsPeer(s.Session) }

func roughly(d time.Duration) string {
	if d > 48*time.Hour {
		return fmt.Sprintf("%d days of virtual time", d/(24*time.Hour))
	}
	return d.Round(time.Millisecond).String()
}

// outlast is Pace.Outlast for something that the peer awaits. It stops if the target keeps talking.
func (p *Peer) outlast(done func() bool) {
	heard := p.heard
	p.Pace.Outlast(func(d time.Duration) bool {
		return p.await(d, func() bool { return done() || p.heard > heard })
	})
}

// awaitEnd waits for a server to follow the peer's goodbye, and reports whether it did. One that is
// known to be at work, or to hang, gets little time: a second long wait would show nothing new.
func (s *session) awaitEnd(goodbye string, done func() bool) bool {
	p := s.p
	hangs := s.stuck || s.Greeting.Failed() || s.Probe != nil && s.Probe.Outcome == transcript.Silent
	if p.run.Busy || hangs && !p.Pace.Virtual {
		return p.await(p.Pace.Step, done)
	}
	since := s.Mark()
	if !p.await(max(p.Pace.Patience, p.Pace.Exit), done) {
		p.outlast(done)
	}
	if !done() {
		s.lingers(since, goodbye)
	}
	return done()
}

// lingers records that the target has still not finished with the session, long after it had nothing left to do.
func (s *session) lingers(since transcript.Moment, after string) {
	if run := s.p.run; !s.p.flooded() {
		defer func(routine bool) { run.Routine = routine }(run.Routine)
		run.Routine = false
		s.p.noteWaiting()
		s.Lingers = transcript.Wait{Since: since,
			Until: s.Remark("%s after %s, the target has still not finished with the session", roughly(run.Now()-since.At), after)}
	}
}
