package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

// An event is one line of output, in the protocol by which mcpfuzz drives a client.
type event map[string]any

func emit(e event) {
	line, err := json.Marshal(e)
	if err != nil {
		delete(e, "result")
		e["error"] = err.Error()
		line, _ = json.Marshal(e)
	}
	fmt.Printf("%s\n", line)
}

func main() {
	flag.Parse()
	s, err := connectInTime(flag.Arg(0))
	switch {
	case err != nil && *once:
		log.Fatal(err)
	case err != nil:
		emit(event{"connected": false, "error": err.Error()})
		os.Exit(1)
	case *once:
		emit(perform(context.Background(), s, event{"method": "tools/list"}, order{Method: "tools/list"}))
		call := order{Method: "tools/call", Params: json.RawMessage(`{"name":"echo","arguments":{"text":"hello"}}`)}
		emit(perform(context.Background(), s, event{"method": call.Method}, call))
	default:
		emit(event{"connected": true})
		obey(s)
	}
	_ = s.Close()
	emit(event{"closed": true})
}

// connectInTime sets no deadline on the context, since some connections live on it.
func connectInTime(address string) (*session, error) {
	ctx, stop := context.WithCancel(context.Background())
	millis, _ := strconv.Atoi(os.Getenv("MCPFUZZ_TIMEOUT_MS"))
	defer time.AfterFunc(time.Duration(millis)*time.Millisecond, stop).Stop()
	if *transportName == "stdio" {
		return connectCommand(ctx, address)
	}
	return connectURL(ctx, &http.Client{}, address)
}

// An order starts a call or cancels one.
type order struct {
	Call, Cancel, TimeoutMs int
	Method                  string
	Params                  json.RawMessage
}

func obey(s *session) {
	cancels := map[int]context.CancelFunc{}
	for orders := json.NewDecoder(os.Stdin); ; {
		var o order
		if orders.Decode(&o) != nil {
			return
		}
		if cancel := cancels[o.Cancel]; cancel != nil {
			cancel()
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		cancels[o.Call] = cancel
		go func() { emit(perform(ctx, s, event{"call": o.Call}, o)) }()
	}
}

// perform makes a call, and adds its outcome to e.
func perform(ctx context.Context, s *session, e event, o order) event {
	if o.TimeoutMs > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(o.TimeoutMs)*time.Millisecond)
		defer cancel()
	}
	if result, err := s.Call(ctx, o.Method, o.Params); err != nil {
		e["error"], e["unsupported"] = err.Error(), errors.Is(err, errors.ErrUnsupported)
	} else {
		e["result"] = result
	}
	return e
}
