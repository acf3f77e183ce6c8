package fixtureproc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func connect(c fixture.Client, transport, server string) (*fixture.Session, error) {
	ms, err := strconv.Atoi(os.Getenv("MCPFUZZ_TIMEOUT_MS"))
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(time.Duration(ms)*time.Millisecond, cancel).Stop()
	c.Revision = schema.Rev20251125
	switch transport {
	case "http":
		return c.ConnectHTTP(ctx, &http.Client{}, server)
	case "sse":
		return c.ConnectSSE(ctx, &http.Client{}, server)
	}
	cmd := command(server)
	cmd.Env = []string{"GORACE=" + os.Getenv("GORACE")} // as clients filter the environment
	out, outErr := cmd.StdinPipe()
	in, inErr := cmd.StdoutPipe()
	check(errors.Join(outErr, inErr, cmd.Start()))
	return c.ConnectStdio(ctx, in, out)
}

func faultyClient(fault string) (c fixture.Client) {
	switch fault {
	case "result-wins":
		c.Receive = func(frame string) string {
			if strings.Contains(frame, `"result"`) {
				return fixture.Set("", "error", "")("", frame)
			}
			return frame
		}
	case "kept-late", "kept-uncaught":
		c.Receive = func(frame string) string {
			triggered.CompareAndSwap(false, strings.Contains(frame, trigger))
			return frame
		}
	case "stays-down":
		var down atomic.Bool
		c.RoundTrip = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if down.Load() {
				return nil, errors.New("the transport is closed")
			}
			resp, err := next.RoundTrip(r)
			if err != nil && r.Context().Err() == nil {
				down.Store(true)
			}
			return resp, err
		}
	case "panic":
		c.Receive = func(frame string) string {
			if !strings.Contains(frame, `"jsonrpc"`) {
				// On this goroutine, deferred calls would end the session and might let main exit first.
				go func() { panic("no version") }()
				select {}
			}
			return frame
		}
	}
	return c
}

var printing sync.Mutex

func emit(event map[string]any, err error) {
	if err != nil {
		delete(event, "result")
		event["error"], event["unsupported"] = err.Error(), errors.Is(err, errors.ErrUnsupported)
	}
	printing.Lock()
	defer printing.Unlock()
	check(json.NewEncoder(os.Stdout).Encode(event))
}

// client is driven. Only with a fault that starts with "kept" does it take more than one session.
func client(fault string, args []string) {
	orders, kept := json.NewDecoder(os.Stdin), strings.HasPrefix(fault, "kept")
	for next := (order{Connect: args[1]}); next.Connect != "" || orders.Decode(&next) == nil; next = (order{}) {
		if next.Connect == "" {
			continue
		}
		session, err := connect(faultyClient(fault), args[0], next.Connect)
		emit(map[string]any{"connected": err == nil, "reusable": kept}, err)
		if err == nil {
			obey(session, orders)
			if fault == "slow-close" {
				time.Sleep(time.Second)
			}
			check(session.Close())
		} else if !kept || os.Getenv("MCPFUZZ_REUSE") == "" {
			check(err)
		}
		if !kept {
			return
		}
		closed := map[string]any{"closed": true}
		if fault == "kept-uncaught" && triggered.Swap(false) {
			closed["uncaught"] = "Traceback (most recent call last):\n  File \"app.py\", line 1, in read\nValueError: boom\n"
		}
		emit(closed, nil)
		if fault == "kept-late" && triggered.Load() { // it dies with the next session's order in its hands
			_ = orders.Decode(&next)
			os.Exit(9)
		}
	}
}

// triggered is set once a client has been sent the trigger.
var triggered atomic.Bool

type order struct {
	Call, Cancel, TimeoutMs int
	Method, Connect         string
	Params                  json.RawMessage
	Close                   bool
}

func obey(session *fixture.Session, orders *json.Decoder) {
	cancels := map[int]func(){}
	for {
		var o order
		if orders.Decode(&o) != nil || o.Close {
			return
		}
		if o.Cancel > 0 {
			cancels[o.Cancel]()
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(o.TimeoutMs)*time.Millisecond)
		cancels[o.Call] = cancel
		go func() {
			result, err := session.Call(ctx, o.Method, o.Params)
			emit(map[string]any{"call": o.Call, "result": result}, err)
		}()
	}
}

// script makes one call, prints its outcome and exits.
func script(fault string, args []string) {
	if fault == "idle" {
		fmt.Println("nothing to do")
		return
	}
	if fault == "no-start-later" && launches() > limit() {
		check(errors.New("the quota is used up"))
	}
	session, err := connect(faultyClient(fault), args[0], args[1])
	check(err)
	result, err := session.Call(context.Background(), "tools/call", json.RawMessage(`{"name":"echo"}`))
	emit(map[string]any{"method": "tools/call", "result": result}, err)
	check(errors.Join(err, session.Close()))
}
