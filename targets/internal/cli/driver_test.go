package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

func connectFake(connection context.Context, address string) (*session.Session, error) {
	if address == "nowhere" {
		return nil, io.EOF
	}
	return session.New(session.Methods{
		"echo": func(_ context.Context, params json.RawMessage) (any, error) { return params, connection.Err() },
		"hang": func(ctx context.Context, _ json.RawMessage) (any, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
	}, func() error { return nil }), nil
}

func TestDrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, commands := io.Pipe()
		events, out := io.Pipe()
		d := newDriver(connectFake, in, out)
		d.reuse = true
		go func() { out.CloseWithError(d.run(t.Context(), "first", time.Second)) }()
		lines := bufio.NewScanner(events)
		expect := func(want string) {
			t.Helper()
			if lines.Scan(); lines.Text() != want {
				t.Errorf("got %s (%v), want %s", lines.Text(), lines.Err(), want)
			}
		}

		expect(`{"connected":true,"reusable":true}`)
		for _, step := range []struct{ send, want string }{
			{`{"call":1,"method":"hang"} {"call":2,"method":"hang","timeoutMs":5000}`, `{"call":2,"error":"context deadline exceeded"}`},
			{`{"call":3,"method":"echo","params":{"a":1}}`, `{"call":3,"result":{"a":1}}`}, // after the connect limit
			{`{"cancel":9} {"cancel":1}`, `{"call":1,"error":"context canceled"}`},
			{`{"call":4,"method":"x"}`, `{"call":4,"error":"x: unsupported operation","unsupported":true}`},
			{`{"close":true}`, `{"closed":true}`},
			{`{"connect":"nowhere","timeoutMs":100}`, `{"connected":false,"error":"EOF","reusable":true}` + "\n" + `{"closed":true}`},
			{`{"cancel":4} {"connect":"second","timeoutMs":100}`, `{"connected":true,"reusable":true}`},
			{`{"call":5,"method":"echo","params":{}}`, `{"call":5,"result":{}}`},
		} {
			if _, err := fmt.Fprintln(commands, step.send); err != nil {
				t.Fatal(err)
			}
			for want := range strings.SplitSeq(step.want, "\n") {
				expect(want)
			}
		}
		commands.CloseWithError(io.EOF)
		expect(`{"closed":true}`)
	})
}

func TestDriveGivesUpConnecting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stall := func(ctx context.Context, _ string) (*session.Session, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		var out strings.Builder
		err := newDriver(stall, strings.NewReader(""), &out).run(t.Context(), "first", time.Second)
		if want := `{"connected":false,"error":"context canceled","reusable":true}` + "\n"; err == nil || out.String() != want {
			t.Errorf("got %q, %v; want %q and an error", out.String(), err, want)
		}
	})
}

func TestServeRefusesOtherInterfaces(t *testing.T) {
	if err := serve(t.Context(), ":0", "/mcp", nil); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal", err)
	}
}
