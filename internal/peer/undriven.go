package peer

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func (s *session) watchProcess(client *Client) {
	for outcomes := client.Outcomes; ; {
		select {
		case outcome := <-outcomes:
			s.p.post(func() { s.noteOutcome(outcome) })
		case how := <-client.Exited:
			s.p.post(func() { s.closed(how) })
			return
		case <-s.p.ctx.Done():
			return
		}
	}
}

// noteOutcome records a call that a client made by itself, with the requests that it must have been.
func (s *session) noteOutcome(c transcript.Call) {
	c.Timeout = time.Hour
	for _, m := range s.Messages {
		if m.From == target && m.Kind == transcript.Request && m.Method == c.Method {
			c.Requests, c.Started = append(c.Requests, m), m.Moment
		}
	}
	c.Returned = s.Say(target, "%s returns %s%s", c.Method, c.Result, c.Err)
	s.Calls = append(s.Calls, &c)
}

// awaitExit gives a client that takes no orders time to end by itself. If it does so in a plain
// session, and has nothing left to wait for, it gets until the deadline.
func (s *session) awaitExit() {
	p, since := s.p, s.Mark()
	ended := func() bool { return s.Closed.Happened() }
	if p.await(p.Pace.Call, ended) || !p.Profile.Exits || s.Teardown.Happened() {
		return
	}
	idle := ledger.Of(p.run.Transcript, s.Session).Holds(ledger.ValidInput | ledger.Unhindered)
	if idle && !p.await(ledger.Deadline(p.run.Transcript)+p.Pace.Start, ended) {
		s.lingers(since, "the last step")
	}
}

// catch waits for a client that takes no orders to send a request by itself.
func (s *session) catch(method string) {
	s.catching = method
	s.p.await(s.p.Pace.Call+s.p.Profile.Startup, func() bool { return len(s.withheld) > 0 || s.Closed.Happened() })
	s.catching = ""
}

// anticipate has the first request held that a step will want to catch: such a client does not wait for the step.
func (s *session) anticipate() {
	for _, step := range s.p.steps {
		if s.p.Profile.Undriven && step.Verb == testcase.Call && step.Has(testcase.Hold) {
			s.catching = step.Method
			return
		}
	}
}
