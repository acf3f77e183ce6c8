package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

type connectFunc func(ctx context.Context, address string) (*session.Session, error)

// A command starts or cancels a call, or closes or opens a session.
type command struct {
	Call      int             `json:"call"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	TimeoutMs int             `json:"timeoutMs"`
	Cancel    *int            `json:"cancel"`
	Close     bool            `json:"close"`
	Connect   string          `json:"connect"`
}

// An event is one line of the driver's output.
type event map[string]any

func connectLimit() (time.Duration, error) {
	millis, err := strconv.Atoi(cmp.Or(os.Getenv("MCPFUZZ_TIMEOUT_MS"), "5000"))
	if err != nil {
		return 0, fmt.Errorf("MCPFUZZ_TIMEOUT_MS: %w", err)
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// A driver connects clients, makes the calls that it reads, and reports on them. Limits reach the
// SDK as contexts and are not enforced on top of that, so an SDK that ignores one is seen to hang.
type driver struct {
	connect connectFunc
	// reuse has it wait for another session after one that could not connect.
	reuse    bool
	commands *json.Decoder

	mu     sync.Mutex
	events *json.Encoder
}

func newDriver(connect connectFunc, in io.Reader, out io.Writer) *driver {
	return &driver{connect: connect, commands: json.NewDecoder(in), events: json.NewEncoder(out)}
}

func (d *driver) emit(e event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.events.Encode(e) // if the output is broken, nobody is left to tell
}

// run plays a session with the first server, and then one for each connect command.
func (d *driver) run(ctx context.Context, address string, limit time.Duration) error {
	for {
		if address != "" {
			if err := d.session(ctx, address, limit); err != nil {
				return err
			}
			d.emit(event{"closed": true})
		}
		var c command
		if err := d.commands.Decode(&c); err != nil {
			return unlessEnd(err)
		}
		address, limit = c.Connect, time.Duration(c.TimeoutMs)*time.Millisecond
	}
}

func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("reading a command: %w", err)
}

func (d *driver) session(ctx context.Context, address string, limit time.Duration) error {
	// Some connections live on the context that made them, so it must not expire once they are up.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	timer := time.AfterFunc(limit, stop)
	client, err := d.connect(ctx, address)
	timer.Stop()
	if err != nil {
		if d.emit(event{"connected": false, "reusable": true, "error": err.Error()}); d.reuse {
			return nil
		}
		return err
	}
	d.emit(event{"connected": true, "reusable": true})
	defer func() {
		if err := client.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "closing:", err)
		}
	}()
	return d.obey(ctx, client)
}

// obey starts and cancels calls until the session is to be closed.
func (d *driver) obey(ctx context.Context, client *session.Session) error {
	cancels := map[int]context.CancelFunc{}
	for {
		var c command
		switch err := d.commands.Decode(&c); {
		case err != nil:
			return unlessEnd(err)
		case c.Close:
			return nil
		case c.Cancel == nil:
			callCtx, cancel := context.WithCancel(ctx)
			cancels[c.Call] = cancel
			go func() { d.emit(call(callCtx, client, c)) }()
		case cancels[*c.Cancel] != nil:
			cancels[*c.Cancel]()
		}
	}
}

func call(ctx context.Context, client *session.Session, c command) event {
	if c.TimeoutMs > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.TimeoutMs)*time.Millisecond)
		defer cancel()
	}
	result, err := client.Call(ctx, c.Method, c.Params)
	var encoded json.RawMessage
	if err == nil {
		encoded, err = json.Marshal(result)
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return event{"call": c.Call, "error": err.Error(), "unsupported": true}
	case err != nil:
		return event{"call": c.Call, "error": err.Error()}
	}
	return event{"call": c.Call, "result": encoded}
}
