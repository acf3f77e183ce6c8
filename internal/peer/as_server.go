package peer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// playServer plays a case against a client.
func (p *Peer) playServer() {
	p.redirectOAuth()
	if p.main = p.accept(transcript.Main); p.main == nil {
		return
	}
	s := p.main
	p.playSteps()

	p.run.Routine = false
	s.answerWithheld()
	s.awaitCalls()
	s.awaitAnswers()
	p.standing = nil
	s.probeClient()
	needFresh := !p.Quick || !s.Probe.Passed() && ledger.Of(p.run.Transcript, s.Session).Holds(ledger.Orderly)
	s.leave()
	if needFresh && len(p.steps) > 0 && !p.flooded() && !p.Profile.Undriven {
		if fresh := p.accept(transcript.Fresh); fresh != nil {
			fresh.awaitCalls()
			fresh.probeClient()
			fresh.leave()
		}
	}
}

// accept starts a client, and serves it until it has connected or needs a step.
func (p *Peer) accept(role transcript.Role) *session {
	client, err := p.Target.Start()
	if err != nil {
		p.run.Err = err
		return nil
	}
	s := p.newSession(role)
	s.client, s.cancels = client, map[*transcript.Call]func(){}
	p.run.Routine = true
	switch p.Profile.Transport {
	case profile.Stdio:
		s.link = newStdio(s, client.Pipes)
	case profile.SSE:
		s.link = newSSEServer(s, client.Listener)
	default:
		s.link = newStreamableServer(s, client.Listener)
	}
	p.sessions = append(p.sessions, s)
	if role == transcript.Main {
		p.main = s
		s.anticipate()
	}
	if client.Exited != nil {
		go s.watchProcess(client)
	}
	s.connected = s.begin(transcript.Connect, "", p.Pace.Call+p.Pace.Start, func(ctx context.Context) (string, error) {
		return "", client.Connect(ctx)
	})
	p.await(p.Pace.Step+p.Pace.Start, func() bool {
		return s.connected.Returned.Happened() || len(s.withheld) > 0 || p.Profile.Undriven && s.Ready.Happened()
	})
	p.settle()
	return s
}

// begin starts a call of the client on a goroutine of its own.
func (s *session) begin(method, params string, timeout time.Duration, do func(context.Context) (string, error)) *transcript.Call {
	p := s.p
	c := &transcript.Call{Method: method, Params: params, Step: p.run.Step, Timeout: timeout}
	c.Started = s.Remark("the application calls %s %s", method, params)
	s.Calls = append(s.Calls, c)
	var ctx context.Context
	var cancel func()
	if method == transcript.Connect {
		// A client may keep this context for its connection, so it ends only if connecting is overdue.
		ctx, cancel = context.WithCancel(p.ctx)
		p.later(timeout, func() {
			if !c.Returned.Happened() {
				cancel()
			}
		})
	} else {
		ctx, cancel = context.WithTimeout(p.ctx, timeout)
	}
	s.cancels[c] = cancel
	go func() {
		result, err := do(ctx)
		p.post(func() {
			if c.Result, c.Failed, c.Unsupported = result, err != nil, errors.Is(err, errors.ErrUnsupported); c.Failed {
				c.Err = err.Error()
				c.Returned = s.Say(target, "%s fails: %s", method, c.Err)
			} else {
				c.Returned = s.Say(target, "%s returns %s", method, textsafe.Clip(result, 150))
			}
		})
	}()
	return c
}

// usable reports whether the client can make calls. If its connecting waits for
// a later reply step, that step is played now.
func (s *session) usable() bool {
	p := s.p
	for !s.connected.Returned.Happened() && len(s.withheld) > 0 && !p.Profile.Undriven {
		if !s.playAhead(s.withheld[0]) {
			break
		}
	}
	return s.connected.Returned.Happened() && !s.connected.Failed && !p.Profile.Undriven && !s.Teardown.Happened() &&
		!slices.ContainsFunc(s.Calls, func(c *transcript.Call) bool { return c.Method == transcript.Close })
}

// playAhead plays the later step for which something is withheld, and reports whether there is one.
func (s *session) playAhead(in *inbound) bool {
	p := s.p
	for i, step := range p.steps {
		if step.Verb == testcase.Reply && !p.played[i] && i != p.run.Step && s.wants(step.Method, in) {
			p.playStep(i)
			return true
		}
	}
	return false
}

// start has the client call a method.
func (s *session) start(step testcase.Step) *transcript.Call {
	p, params := s.p, s.payload(step).String()
	return s.begin(step.Method, params, p.capped(step.Duration(testcase.Timeout, p.Pace.Call)), func(ctx context.Context) (string, error) {
		return s.client.Call(ctx, step.Method, params)
	})
}

// call is start, and waits until the call is on the wire.
func (s *session) call(step testcase.Step) *transcript.Call {
	p, c := s.p, s.start(step)
	if step.Has(testcase.Hold) {
		s.holding = append(s.holding, c)
	}
	p.await(p.Pace.Step, func() bool { return c.Returned.Happened() || len(c.Requests) > 0 })
	return c
}

func (s *session) plainCallOf(method string, options ...testcase.Option) *transcript.Call {
	step, _ := s.resolveParams(testcase.Step{Verb: testcase.Call, Method: method, Options: options})
	return s.call(step)
}

func (s *session) callStep(i int, step testcase.Step) {
	if s.p.Profile.Undriven && step.Has(testcase.Hold) && s.p.commit(i, step) {
		s.catch(step.Method)
	}
	if !s.usable() {
		return
	}
	if step, _ = s.resolveParams(step); !s.p.commit(i, step) {
		return
	}
	var calls []*transcript.Call
	held := len(s.withheld)
	for range min(step.Int(testcase.Repeat, 1), maxCalls) {
		calls = append(calls, s.call(step))
	}
	if !step.Has(testcase.Hold) {
		s.p.await(s.p.Pace.Step, func() bool { return len(s.withheld) > held || !slices.ContainsFunc(calls, running) })
	}
}

// maxCalls bounds the repeats of one call step.
const maxCalls = 150

func running(c *transcript.Call) bool { return !c.Returned.Happened() }

// attribute finds the call that a client's request belongs to: one of its method with nothing in flight. Of several,
// it prefers one that was given the request's state, or like the request has none, and marks them all as guessed.
func (s *session) attribute(m *message) *transcript.Call {
	var candidates []*transcript.Call
	for _, c := range slices.Backward(s.Calls) {
		last := c.LastRequest()
		idle := c.Method == m.Method && (last == nil || last.Answer() != nil)
		if running(c) && (idle || c == s.connected && !s.p.Profile.Undriven) {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	for _, c := range candidates {
		c.Guessed = c.Guessed || len(candidates) > 1
	}
	best := candidates[max(0, slices.IndexFunc(candidates, func(c *transcript.Call) bool {
		return c.LastRequest().Outcome().Get("requestState").Str() == m.Params.Get("requestState").Str()
	}))]
	best.Requests = append(best.Requests, m)
	return best
}

func (s *session) provokeClient(method string) {
	p := s.p
	switch {
	case p.Profile.Undriven:
		s.catch(method)
	case method == "GET" && s.usable():
		s.link.listen(testcase.Step{})
	case !s.usable() || s.hasWithheld(method)() || method == "initialize" || method == "notifications/initialized":
	case method == "notifications/cancelled":
		s.plainCallOf("tools/call", testcase.Option{Key: testcase.Hold})
		s.cancelCall()
		p.await(p.Pace.Step, s.hasWithheld(method))
	case strings.HasPrefix(method, "notifications/"):
		c := s.begin(method, "", p.Pace.Call, func(ctx context.Context) (string, error) { return s.client.Call(ctx, method, "") })
		p.await(p.Pace.Step, func() bool { return !running(c) || s.hasWithheld(method)() })
	case method == "DELETE":
		c := s.closeClient()
		p.await(p.Pace.Step, func() bool { return !running(c) || s.hasWithheld(method)() })
	case method == testcase.AnyMethod:
		s.plainCallOf("tools/call")
	default:
		s.plainCallOf(method)
	}
}

func (s *session) cancelCall() {
	for _, c := range slices.Backward(s.Calls) {
		if running(c) && c != s.connected && c.Method != transcript.Close && !c.Cancelled.Happened() {
			c.Cancelled = s.Remark("the application cancels %s", c.Method)
			s.cancels[c]()
			return
		}
	}
}

// awaitCalls waits until every call is well past its deadline, and marks those still running.
func (s *session) awaitCalls() {
	p := s.p
	if p.Profile.Undriven {
		s.awaitExit()
		return
	}
	for i := 0; i < len(s.Calls); i++ {
		c := s.Calls[i]
		if running(c) && !c.Late.Happened() && !p.await(c.Timeout+p.Pace.Patience, func() bool { return !running(c) }) && !p.flooded() {
			routine := p.run.Routine
			p.run.Routine = false
			p.noteWaiting()
			c.Late = s.Remark("%s has not returned, %v after its deadline", c.Method, p.Pace.Patience)
			p.run.Routine = routine
		}
	}
}

// probeClient has the client make a call. Only one that is seen on the wire counts,
// since a client may answer some from a cache, or not send them at all.
func (s *session) probeClient() {
	p := s.p
	if p.flooded() || s.Role == transcript.Main && !s.usable() {
		return
	}
	p.run.Routine = true
	probe := &transcript.Probe{Began: s.Mark(), Outcome: transcript.Refused, Detail: "the error " + s.connected.Err}
	for _, method := range []string{s.probeMethod(), "tools/call", "tools/list"} {
		if !s.usable() {
			break
		}
		c := s.plainCallOf(method)
		s.awaitCalls()
		feature := transcript.Capability(method)
		undeclared := feature != "" && !s.Declares(schema.Server, feature) // a client is right to refuse such a call
		if len(c.Requests) == 0 && (c.Unsupported || (undeclared || !c.Failed) && !running(c)) {
			continue
		}
		switch s.Probe, probe.Outcome, probe.Detail = probe, transcript.Refused, "the error "+c.Err; {
		case running(c) || c.TimedOut():
			probe.Outcome, probe.Detail = transcript.Silent, "no answer"
		case !c.Failed:
			probe.Outcome = transcript.Answered
		case len(c.Requests) == 0:
			probe.Outcome = transcript.Ended
		}
		// An error for one method may come of an earlier reply, such as a tool's schema,
		// and half a frame swallows the reply that follows it.
		swallowed := probe.Outcome == transcript.Silent && (s.Had(transcript.NotMessage) || s.Had(transcript.NotUTF8)) && !running(c)
		if probe.Outcome != transcript.Refused && !swallowed {
			break
		}
	}
	if !s.usable() {
		s.Probe = probe
	}
	if s.Probe != nil {
		s.Probe = s.conclude(probe, "the application's next call")
	}
}

// closeClient has the application close the client, once.
func (s *session) closeClient() *transcript.Call {
	if i := slices.IndexFunc(s.Calls, func(c *transcript.Call) bool { return c.Method == transcript.Close }); i >= 0 {
		return s.Calls[i]
	}
	if !s.Teardown.Happened() {
		s.Once(&s.Left)
	}
	return s.begin(transcript.Close, "", 0, func(context.Context) (string, error) { return "", s.client.Close() })
}

// dismissClient closes a client that is connected, and waits for that to end.
func (s *session) dismissClient() {
	if s.p.Profile.Undriven || !running(s.connected) && !s.connected.Failed {
		s.closeClient()
		s.awaitCalls()
	}
}
