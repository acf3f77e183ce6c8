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

func connectFake(connection context.Context) (*session.Session, error) {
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
		go func() { out.CloseWithError(drive(t.Context(), connectFake, time.Second, in, out)) }()
		lines := bufio.NewScanner(events)
		expect := func(want string) {
			t.Helper()
			if lines.Scan(); lines.Text() != want {
				t.Errorf("got %s (%v), want %s", lines.Text(), lines.Err(), want)
			}
		}

		expect(`{"connected":true}`)
		for _, step := range []struct{ send, want string }{
			{`{"call":1,"method":"hang"} {"call":2,"method":"hang","timeoutMs":5000}`, `{"call":2,"error":"context deadline exceeded"}`},
			{`{"call":3,"method":"echo","params":{"a":1}}`, `{"call":3,"result":{"a":1}}`}, // after the connect limit
			{`{"cancel":9} {"cancel":1}`, `{"call":1,"error":"context canceled"}`},
			{`{"call":4,"method":"x"}`, `{"call":4,"error":"x: unsupported operation","unsupported":true}`},
		} {
			if _, err := fmt.Fprintln(commands, step.send); err != nil {
				t.Fatal(err)
			}
			expect(step.want)
		}
		commands.CloseWithError(io.EOF)
		expect(`{"closed":true}`)
	})
}

func TestDriveGivesUpConnecting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stall := func(ctx context.Context) (*session.Session, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		var out strings.Builder
		err := drive(t.Context(), stall, time.Second, strings.NewReader(""), &out)
		if want := `{"connected":false,"error":"context canceled"}` + "\n"; err == nil || out.String() != want {
			t.Errorf("got %q, %v; want %q and an error", out.String(), err, want)
		}
	})
}

func TestServeRefusesOtherInterfaces(t *testing.T) {
	if err := serve(t.Context(), ":0", "/mcp", nil); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal", err)
	}
}
