package process

import (
	"bufio"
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
	// connected has the first event of that name, and silent is closed at the end of the output.
	connected chan event
	silent    chan struct{}
	outcomes  chan transcript.Call

	mu      sync.Mutex
	greeted bool
	calls   []chan event
}

type event struct {
	Connected   *bool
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

// newDriver fills in the client's functions.
func newDriver(ctx context.Context, client *peer.Client, p *child.Process, undriven bool) *driver {
	d := &driver{process: p, orders: wire.NewOutbox(p.In), connected: make(chan event, 1), silent: make(chan struct{})}
	client.Connect, client.Call, client.Close = d.connect, d.call, d.close
	if undriven {
		// The peer sees on the wire when such a client has connected.
		client.Connect = func(context.Context) error { <-d.silent; p.Wait(); return nil }
		d.outcomes = make(chan transcript.Call)
		client.Outcomes = d.outcomes
	}
	go d.read(ctx)
	return d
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
	if e.Connected != nil && !d.greeted {
		d.greeted = true
		d.connected <- e
	}
	if e.Call > 0 && e.Call <= len(d.calls) && d.calls[e.Call-1] != nil {
		d.calls[e.Call-1] <- e
		d.calls[e.Call-1] = nil
	}
}

// spoke reports whether a process that has ended spoke the protocol.
func (d *driver) spoke() bool {
	<-d.silent
	return d.greeted
}

// await returns an event, or an error once the process is gone.
func (d *driver) await(events <-chan event) (event, error) {
	select {
	case e := <-events:
		return e, e.failure()
	case <-d.silent:
		if len(events) > 0 {
			return d.await(events)
		}
		return event{}, fmt.Errorf("the process has ended with %v", d.process.Wait())
	}
}

// connect leaves the deadline to the process, which has it in its environment.
func (d *driver) connect(context.Context) error {
	e, err := d.await(d.connected)
	if err == nil && !*e.Connected {
		return errors.New("not connected")
	}
	return err
}

// call leaves the deadline to the process too, so that one which ignores it is seen to hang.
func (d *driver) call(ctx context.Context, method, params string) (string, error) {
	events := make(chan event, 1)
	d.mu.Lock()
	d.calls = append(d.calls, events)
	number := len(d.calls)
	d.mu.Unlock()

	name, _ := json.Marshal(method) // a string always encodes
	order := fmt.Sprintf(`{"call":%d,"method":%s`, number, name)
	if params != "" {
		order += `,"params":` + params
	}
	if deadline, ok := ctx.Deadline(); ok {
		const early = 2 // milliseconds by which a timer may fire too soon
		order += fmt.Sprintf(`,"timeoutMs":%d`, max(time.Until(deadline).Milliseconds(), 0)+1+early)
	}
	d.orders.Write(order + "}\n")
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			d.orders.Write(fmt.Sprintf("{\"cancel\":%d}\n", number))
		}
	})()
	e, err := d.await(events)
	return string(e.Result), err
}

func (d *driver) close() error {
	d.orders.Then(func() { _ = d.process.In.Close() })
	d.process.Wait()
	return nil
}
