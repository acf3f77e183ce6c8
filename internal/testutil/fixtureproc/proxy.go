package fixtureproc

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// proxy passes tool calls on. With a port it serves HTTP, and otherwise stdio.
func proxy(fault string, args []string) {
	dial := func() *fixture.Session {
		session, err := connect(fixture.Client{}, args[0], args[len(args)-1])
		check(err)
		return session
	}
	upstream := make(chan *fixture.Session, 1)
	upstream <- dial()
	s := fixture.Server{Revisions: []schema.Revision{schema.Rev20251125}}
	s.Methods = fixture.Methods{"tools/call": func(r *fixture.Request) (string, error) {
		session := <-upstream
		defer func() { upstream <- session }()
		result, err := session.Call(r.Context, r.Method, json.RawMessage(`{"name":"echo"}`))
		var refusal *fixture.Error
		switch lost := err != nil && !errors.As(err, &refusal) && r.Context.Err() == nil; {
		case lost && fault == "exits":
			check(err)
		case lost && fault == "restarts":
			session = dial()
		}
		if err != nil {
			return "", err
		}
		return string(result.(json.RawMessage)), nil
	}}
	if fault == "garbles" {
		s.Rewrite = fixture.Set("tools/call", "result/content", `"text"`)
	}
	if len(args) == 3 {
		listen(s, "http", args[1])
	}
	check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
}
