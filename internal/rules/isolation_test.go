package rules_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// eachRun is a server that is made anew for each case, with the state that its sessions share.
func eachRun(build func() server) *inproc.Code {
	return &inproc.Code{Transport: streamable, Path: "/mcp", Handler: func(ctx context.Context) (http.Handler, error) {
		return build().HTTPHandler(ctx)
	}}
}

func withTwoUsers(code *inproc.Code) *inproc.Code {
	code.Header, code.SecondHeader = http.Header{"Authorization": {"Bearer first"}}, http.Header{"Authorization": {"Bearer second"}}
	return code
}

// lookup is a server whose slow tool ends as finish says. latest is the call that began last, in any session.
func lookup(finish func(own, latest *request) (string, error)) *inproc.Code {
	return eachRun(func() server {
		var mu sync.Mutex
		var latest *request
		call := func(r *request) (string, error) {
			mu.Lock()
			latest = r
			mu.Unlock()
			if err := r.Sleep(time.Second); err != nil {
				return "", err
			}
			mu.Lock()
			last := latest
			mu.Unlock()
			return finish(r, last)
		}
		return server{Tools: []fixture.Tool{{Name: "lookup", Call: call}}}
	})
}

func textOf(requests ...*request) string {
	var texts []string
	for _, r := range requests {
		texts = append(texts, r.Params.Get("arguments", "text").Str())
	}
	return fixture.Text(strings.Join(texts, " "))
}

// remembersLatest is a server that hands each call to use, with a request of the session that began last.
func remembersLatest(use func(call, latest *request) (string, error)) *inproc.Code {
	return eachRun(func() server {
		var mu sync.Mutex
		var latest *request
		s := first("initialize", func(r *request) { mu.Lock(); latest = r; mu.Unlock() })
		s.Tools = []fixture.Tool{{Name: "lookup", Call: func(r *request) (string, error) {
			mu.Lock()
			last := latest
			mu.Unlock()
			return use(r, last)
		}}}
		return s
	})
}

// ownsSessions is a server that binds each session to its user, or does not.
func ownsSessions(binds bool) *inproc.Code {
	return withTwoUsers(eachRun(func() server {
		var owners sync.Map
		return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			id, user := r.Header.Get(sessionHeader), r.Header.Get("Authorization")
			if owner, _ := owners.LoadOrStore(id, user); id != "" && owner != user && binds {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		}}
	}))
}

// keepsTasks is a server with one store of tasks. Each session sees all of them, or its own.
func keepsTasks(shared bool) *inproc.Code {
	const task = `{"taskId":"4f1c0a7e9b2d4c68a3e5f7091b2d4c6e","status":"completed","createdAt":"2026-01-01T00:00:00Z",` +
		`"lastUpdatedAt":"2026-01-01T00:00:00Z","ttl":null}`
	return eachRun(func() server {
		var users sync.Map
		visible := func(r *request) bool { _, own := users.Load(r.Session()); return own || shared }
		return server{Hooks: fixture.Hooks{
			Rewrite: set("initialize", "result/capabilities/tasks", `{"list":{},"requests":{"tools":{"call":{}}}}`),
			Methods: fixture.Methods{
				"tools/call": func(r *request) (string, error) {
					if r.Params.Get("task") == nil {
						return r.Default()
					}
					users.Store(r.Session(), true)
					return `{"task":` + strings.Replace(task, "completed", "working", 1) + "}", nil
				},
				"tasks/get": func(r *request) (string, error) {
					if !visible(r) {
						return "", &fixture.Error{Code: -32602, Message: "no such task"}
					}
					return task, nil
				},
			},
		}}
	})
}

func isolationPairs() []pair {
	const mine, theirs = `{"name":"lookup","arguments":{"text":"mfaaaaaq"}}`, `{"name":"lookup","arguments":{"text":"mfbbbbbq"}}`
	overlap := "send tools/call hold " + mine + "; wait for=100ms; send tools/call from=2 " + theirs
	// The response goes to whoever last used its id.
	mixesUp := lookup(func(own, latest *request) (string, error) {
		if own != latest {
			latest.Send(fixture.Response(own.ID.Text, textOf(own), nil))
		}
		_ = own.Sleep(forever)
		return "", fixture.ErrNoReply
	})
	sharesData := lookup(func(own, latest *request) (string, error) { return textOf(own, latest), nil })
	showsLatest := lookup(func(_, latest *request) (string, error) { return textOf(latest), nil })
	tells := func(frame func(call *request) string) *inproc.Code {
		return remembersLatest(func(call, latest *request) (string, error) {
			latest.SendApart(frame(call))
			return textOf(call), nil
		})
	}
	progressOf := func(call *request) string {
		return fixture.Message("", progress, `{"progressToken":`+call.Params.Get("_meta", "progressToken").Text+`,"progress":1}`)
	}
	asksLatest := remembersLatest(func(call, latest *request) (string, error) {
		latest.SendApart(fixture.Message(`"q"`, sampling, `{"messages":[],"maxTokens":1}`))
		return textOf(call), call.Sleep(time.Second)
	})
	afterSecond := scenario{streamable, rev20251125, "handshake from=2; send tools/call " + mine}
	// The sessions are n1, the bystander, n2 and n3.
	oneEventStore := eachRun(func() server {
		return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("Last-Event-ID") != "" {
				r.Header.Set(sessionHeader, "n2")
			}
			next.ServeHTTP(w, r)
		}}
	})
	// The two clients take turns, so every other list is the second's.
	listsByClient := eachRun(func() server {
		var lists atomic.Int32
		return handles("tools/list", func(r *request) (string, error) {
			if lists.Add(1)%2 == 0 {
				return `{"tools":[]}`, nil
			}
			return r.Default()
		})
	})
	const taskOfFirst = `send tools/call {"name":"echo","task":{}}; send tasks/get from=2`
	return []pair{
		{"cross-session", scenario{streamable, rev20251125, overlap}, mixesUp, sharesData},
		{"cross-session", scenario{streamable, rev20260728, overlap}, mixesUp, showsLatest},
		{"cross-session", afterSecond, tells(progressOf), tells(func(*request) string { return logMessage })},
		{"cross-session", afterSecond, asksLatest, tells(func(*request) string { return fixture.Message(`"q"`, "ping", "") })},
		{"cross-session", scenario{streamable, rev20251125, "send tools/list; send prompts/list; listen from=2 borrow=event"}, oneEventStore, server{}},
		{"shared-call-state", scenario{streamable, rev20251125, overlap}, showsLatest, sharesData},
		{"session-of-other-user", scenario{streamable, rev20251125, "send ping from=2 borrow=session"}, ownsSessions(false), ownsSessions(true)},
		{"task-of-other-user", scenario{streamable, rev20251125, taskOfFirst}, withTwoUsers(keepsTasks(true)), withTwoUsers(keepsTasks(false))},
		{"list-per-connection", scenario{streamable, rev20260728, "send tools/list; send tools/list from=3; send tools/list"}, listsByClient, server{}},
	}
}

func TestClientsUseTheSameIDsAndTokens(t *testing.T) {
	o := scenario{streamable, rev20251125, "send ping; " + holdSlow + `; send tools/call from=2 {"name":"slow"}`}.play(t, server{})
	if got := strings.Count(lines(o.Dialogue), `"id":3,"method":"tools/call"`); got != 2 || len(o.Findings) > 0 {
		t.Errorf("want two calls with one id and no finding, got:\n%v", o)
	}
}

func TestAnotherClientsWritesAreNotBlamedOnAReadOnlyTool(t *testing.T) {
	counts := eachRun(func() server {
		n := 0
		return server{Tools: []fixture.Tool{
			{Name: "count", Call: func(*request) (string, error) { return fixture.Text(fmt.Sprint(n)), nil }},
			{Name: "store_more", Annotations: "{}", Call: func(*request) (string, error) { n++; return fixture.Text("done"), nil }},
		}}
	})
	const look = `send tools/call {"name":"count"}; `
	steps := look + look + `send tools/call {"name":"echo"}; send tools/call from=2 {"name":"store_more"}; ` + look + look + "send ping"
	if o := (scenario{streamable, rev20251125, steps}).play(t, counts); o.fails() {
		t.Error(o)
	}
}
