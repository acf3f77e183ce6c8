package peer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Caller is a peer that plays a correct client on a goroutine of its own, and makes the calls
// that it is told to. With a Caller in front of it, a proxy can be tested as a [Client].
type Caller struct {
	p       *Peer
	s       *session
	orders  chan func()
	stopped chan struct{}
	// watches are run after each piece of news, until they return true.
	watches []func() bool
}

// NewCaller returns a caller. Call Finish when done with it.
func NewCaller(cfg Config, rev schema.Revision) *Caller {
	c := &Caller{p: New(cfg), orders: make(chan func()), stopped: make(chan struct{})}
	c.p.idle(rev)
	go func() {
		defer close(c.stopped)
		for {
			select {
			case news := <-c.p.inbox:
				news()
			case order := <-c.orders:
				order()
			case <-c.p.ctx.Done():
				return
			}
			c.watches = slices.DeleteFunc(c.watches, func(watch func() bool) bool { return watch() })
		}
	}()
	return c
}

// idle readies the peer for a case without steps.
func (p *Peer) idle(rev schema.Revision) {
	p.run = &Run{Transcript: transcript.New(p.Profile), Case: &testcase.Case{Target: p.Profile.Side, Revision: rev}}
	p.run.Schema = p.Schema
	p.setRoom(ampleFrames, transcript.MaxBulk)
}

// do runs an order on the caller's goroutine, and waits for it.
func (c *Caller) do(order func() error) error {
	result := make(chan error, 1)
	select {
	case c.orders <- func() { result <- order() }:
		return <-result
	case <-c.stopped:
		return context.Canceled
	}
}

// Connect opens the session.
func (c *Caller) Connect(context.Context) error {
	return c.do(func() error {
		if c.s = c.p.dial(transcript.Main); c.s == nil {
			return c.p.run.Err
		}
		c.p.main = c.s
		if c.s.handshake(testcase.Step{}); c.s.Ready.Happened() {
			return nil
		}
		_, err := c.s.outcome(c.s.latest(func(m *message) bool { return m.From == self && m.Kind == transcript.Request }))
		return errors.Join(errors.New("the handshake failed"), err)
	})
}

// Call sends a request and returns its result. When ctx ends, it cancels the request.
func (c *Caller) Call(ctx context.Context, method, params string) (result string, err error) {
	s, settled := c.s, make(chan struct{})
	var m *message
	err = c.do(func() error {
		v, _ := jsontree.Parse(params) // nil for none
		if s.Method(self, method) == nil {
			return errors.ErrUnsupported
		}
		c.p.run.Routine = false
		if m = s.request(method, v); m == nil && s.Over() {
			return errors.New("the proxy " + s.ClosedHow)
		} else if m == nil {
			return errors.ErrUnsupported
		}
		c.watches = append(c.watches, func() bool {
			over := m.Answer() != nil || s.settled(m)
			if over {
				close(settled)
			}
			return over
		})
		return nil
	})
	if err != nil {
		return "", err
	}
	select {
	case <-settled:
	case <-ctx.Done():
	}
	err = c.do(func() (err error) {
		if m.Answer() != nil || s.settled(m) {
			result, err = s.outcome(m)
			return err
		}
		if m.Kind == transcript.Request && (!s.Modern() || !s.link.abandon(m)) {
			s.notify("notifications/cancelled", jsontree.MustParse(`{"requestId":`+m.ID.Text+"}"))
		}
		return ctx.Err()
	})
	return result, err
}

// outcome is what a strict client makes of a request that has run its course.
func (s *session) outcome(m *message) (string, error) {
	switch reply := m.Answer(); {
	case reply != nil && reply.Error != nil:
		return "", errors.New(reply.Error.Source())
	case reply != nil && reply.Flaw == transcript.BadVersion:
		return "", errors.New("the response is malformed: " + reply.Why)
	case reply != nil:
		return reply.Result.Source(), nil
	case m != nil && m.Stream != nil && m.Stream.Status >= 300:
		return "", fmt.Errorf("HTTP %d %s", m.Stream.Status, strings.TrimSpace(m.Stream.Body))
	case m != nil && m.Kind == transcript.Notification:
		return "{}", nil
	case s.Closed.Happened():
		return "", errors.New("the proxy " + s.ClosedHow)
	}
	return "", errors.New("no response came")
}

// Close ends the session politely.
func (c *Caller) Close() error {
	return c.do(func() error {
		if c.s != nil && !c.s.Teardown.Happened() {
			c.s.leave()
		}
		return nil
	})
}

// Finish disconnects from the target, and returns the record of the session.
func (c *Caller) Finish() *Run {
	c.p.stop()
	<-c.stopped
	c.p.Close()
	return c.p.run
}

// Attend plays a correct server on pipes until they close or ctx ends. It serves the
// extra connections that a client or a proxy opens during a case.
func Attend(ctx context.Context, cfg Config, rev schema.Revision, pipes *Pipes) {
	p := New(cfg)
	defer p.Close()
	p.idle(rev)
	s := p.newSession(transcript.Bystander)
	s.link, p.main, p.sessions = newStdio(s, pipes), s, []*session{s}
	for !s.Closed.Happened() && !p.flooded() {
		select {
		case news := <-p.inbox:
			news()
		case <-ctx.Done():
			return
		}
	}
}
