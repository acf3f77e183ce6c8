package process

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// A driver gives orders to a client process and reads its events, one JSON object a line.
type driver struct {
	process *child.Process
	orders  *wire.Outbox
	// silent is closed at the end of the output.
	silent   chan struct{}
	outcomes chan transcript.Call
	// keep says that the process is to outlive its sessions, if it can.
	keep bool

	mu      sync.Mutex
	session *drivenSession
	// reusable is set once the client has said that it can close a session and open another.
	greeted, reusable bool
	// uncaught is the traceback of an error that would have ended the process, had it not been kept.
	uncaught string
	// calls holds those in flight. Their numbers go on from session to session, so that a late event matches no new call.
	calls    map[int]chan event
	lastCall int
}

// A drivenSession is one connection of a client.
type drivenSession struct {
	*driver
	// connected has the first event of that name, and closed is closed at the first of that one.
	connected chan event
	closed    chan struct{}
	setClosed func()
}

type event struct {
	Connected   *bool
	Reusable    bool
	Closed      bool
	Uncaught    string
	Call        int
	Method      string
	Result      json.RawMessage
	Error       json.RawMessage
	Unsupported bool
}

func (e event) failure() error {
	var text string
	switch {
	case e.Unsupported:
		return errors.ErrUnsupported
	case e.Error == nil || string(e.Error) == "null":
		return nil
	case json.Unmarshal(e.Error, &text) != nil:
		text = string(e.Error)
	}
	return errors.New(text)
}

// newDriver takes over a new process, and fills in the functions of its first client.
func newDriver(ctx context.Context, client *peer.Client, p *child.Process, undriven, keep bool) *driver {
	d := &driver{process: p, orders: wire.NewOutbox(p.In), silent: make(chan struct{}), keep: keep, calls: map[int]chan event{}}
	if d.open(client); undriven {
		// The peer sees on the wire when such a client has connected.
		client.Connect = func(context.Context) error { <-d.silent; p.Wait(); return nil }
		d.outcomes = make(chan transcript.Call)
		client.Outcomes = d.outcomes
	}
	go d.read(ctx)
	return d
}

func (d *driver) open(client *peer.Client) {
	s := &drivenSession{driver: d, connected: make(chan event, 1), closed: make(chan struct{})}
	s.setClosed = sync.OnceFunc(func() { close(s.closed) })
	client.Connect, client.Call, client.Close = s.connect, s.call, s.close
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = s
	clear(d.calls)
}

// reconnect has an idle process connect a new client, within a time limit.
func (d *driver) reconnect(client *peer.Client, address string, limit time.Duration) {
	d.open(client)
	quoted, _ := json.Marshal(address) // a string always encodes
	d.orders.Write(fmt.Sprintf("{\"connect\":%s,\"timeoutMs\":%d}\n", quoted, limit.Milliseconds()))
}

// latest returns the newest session, and whether the process is to outlive it.
func (d *driver) latest() (s *drivenSession, kept bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.session, d.reusable && d.keep
}

// awaitIdle reports whether the process has closed its session within a time limit, and can take another.
func (d *driver) awaitIdle(ctx context.Context, limit time.Duration) bool {
	s, kept := d.latest()
	if !kept {
		return false
	}
	select {
	case <-s.closed:
		return !d.process.Ended()
	case <-d.silent:
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

func (d *driver) read(ctx context.Context) {
	defer close(d.silent)
	lines := bufio.NewScanner(d.process.Out)
	lines.Buffer(nil, 2*peer.MaxFrame)
	for lines.Scan() {
		var e event
		if line := lines.Bytes(); len(line) == 0 || line[0] != '{' || json.Unmarshal(line, &e) != nil {
			continue
		}
		if d.deliver(e); d.outcomes == nil || e.Method == "" || e.Result == nil && e.failure() == nil {
			continue
		}
		outcome := transcript.Call{Method: e.Method, Result: string(e.Result)}
		if err := e.failure(); err != nil {
			outcome.Failed, outcome.Err = true, err.Error()
		}
		select {
		case d.outcomes <- outcome:
		case <-d.process.Done():
		case <-ctx.Done():
		}
	}
	_, _ = io.Copy(io.Discard, d.process.Out) // after a line without end, the process must still not block
}

func (d *driver) deliver(e event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.Connected != nil {
		d.greeted, d.reusable = true, e.Reusable
		select {
		case d.session.connected <- e:
		default:
		}
	}
	if e.Closed && d.reusable && d.keep {
		d.uncaught = cmp.Or(d.uncaught, e.Uncaught)
		d.session.setClosed()
	}
	if events := d.calls[e.Call]; events != nil {
		events <- e
		delete(d.calls, e.Call)
	}
}

func (d *driver) takeUncaught() (text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text, d.uncaught = d.uncaught, ""
	return text
}

// abilities reports whether the process has spoken the protocol, and whether it can take further sessions.
func (d *driver) abilities() (driven, reusable bool) {
	select {
	case <-d.process.Done():
		<-d.silent // its last lines count too
	default:
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.greeted, d.reusable
}

// await returns an event, or an error once the session or the process is gone.
func (s *drivenSession) await(events <-chan event) (event, error) {
	var err error
	select {
	case e := <-events:
		return e, e.failure()
	case <-s.closed:
		err = errors.New("the client is closed")
	case <-s.silent:
		if len(events) == 0 {
			err = fmt.Errorf("the process has ended with %v", s.process.Wait())
		}
	}
	if len(events) > 0 {
		e := <-events
		return e, e.failure()
	}
	return event{}, err
}

// connect leaves the deadline to the process, which has it in its environment.
func (s *drivenSession) connect(context.Context) error {
	e, err := s.await(s.connected)
	if err == nil && !*e.Connected {
		return errors.New("not connected")
	}
	return err
}

// call leaves the deadline to the process too, so that one which ignores it is seen to hang.
func (s *drivenSession) call(ctx context.Context, method, params string) (string, error) {
	events := make(chan event, 1)
	s.mu.Lock()
	s.lastCall++
	number := s.lastCall
	s.calls[number] = events
	s.mu.Unlock()

	name, _ := json.Marshal(method) // a string always encodes
	order := fmt.Sprintf(`{"call":%d,"method":%s`, number, name)
	if params != "" {
		order += `,"params":` + params
	}
	if deadline, ok := ctx.Deadline(); ok {
		const early = 2 // milliseconds by which a timer may fire too soon
		order += fmt.Sprintf(`,"timeoutMs":%d`, max(time.Until(deadline).Milliseconds(), 0)+1+early)
	}
	s.orders.Write(order + "}\n")
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			s.orders.Write(fmt.Sprintf("{\"cancel\":%d}\n", number))
		}
	})()
	e, err := s.await(events)
	return string(e.Result), err
}

func (s *drivenSession) close() error {
	if _, kept := s.latest(); !kept {
		s.dismiss()
		s.process.Wait()
		return nil
	}
	s.orders.Write("{\"close\":true}\n")
	select {
	case <-s.closed:
	case <-s.process.Done():
	}
	return nil
}

// dismiss tells the process to end.
func (d *driver) dismiss() { d.orders.Then(func() { _ = d.process.In.Close() }) }
