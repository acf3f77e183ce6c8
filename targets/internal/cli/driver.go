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

type connectFunc func(context.Context) (*session.Session, error)

// A command starts a call or cancels one.
type command struct {
	Call      int             `json:"call"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	TimeoutMs int             `json:"timeoutMs"`
	Cancel    *int            `json:"cancel"`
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

// drive connects a client, makes the calls that it reads from in, and reports
// to out. Limits reach the SDK as contexts and are not enforced on top of that,
// so an SDK that ignores one is seen to hang.
func drive(ctx context.Context, connect connectFunc, limit time.Duration, in io.Reader, out io.Writer) error {
	var mu sync.Mutex
	encoder := json.NewEncoder(out)
	emit := func(e event) {
		mu.Lock()
		defer mu.Unlock()
		_ = encoder.Encode(e) // if out is broken, nobody is left to tell
	}

	// Some connections live on the context that made them, so it must not
	// expire once they are up.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	timer := time.AfterFunc(limit, stop)
	client, err := connect(ctx)
	timer.Stop()
	if err != nil {
		emit(event{"connected": false, "error": err.Error()})
		return err
	}
	emit(event{"connected": true})

	cancels := map[int]context.CancelFunc{}
	decoder := json.NewDecoder(in)
	for {
		var c command
		if err = decoder.Decode(&c); err != nil {
			break
		}
		if c.Cancel == nil {
			callCtx, cancel := context.WithCancel(ctx)
			cancels[c.Call] = cancel
			go func() { emit(call(callCtx, client, c)) }()
		} else if cancel, ok := cancels[*c.Cancel]; ok {
			cancel()
		}
	}
	if err := client.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "closing:", err)
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading a command: %w", err)
	}
	emit(event{"closed": true})
	return nil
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
