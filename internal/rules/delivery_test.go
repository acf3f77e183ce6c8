package rules_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// announces is a server whose prompt logs on the GET stream. A resumed one may drop its events.
func announces(afterResuming bool) server {
	s := first("prompts/get", func(r *request) { r.SendApart(logMessage) })
	s.Event = func(r *http.Request, _ *sse.Event) bool { return afterResuming || r.Header.Get("Last-Event-ID") == "" }
	return s
}

// pagesWith is a client that gathers a list, and passes each cursor through change. It stops where that gives "".
func pagesWith(change func(cursor string) string) client {
	return client{Call: func(ctx context.Context, method, params string, next fixture.CallFunc) (string, error) {
		result, err := next(ctx, method, params)
		if err != nil || method != "tools/list" {
			return result, err
		}
		page := jsontree.MustParse(result)
		if cursor := change(page.Get("nextCursor").Str()); cursor != "" {
			return next(ctx, method, `{"cursor":`+jsontree.Quote(cursor)+"}")
		}
		return `{"tools":` + page.Get("tools").Text + "}", nil
	}}
}

func deliveryPairs() []pair {
	const aroundResuming = "send prompts/get; send prompts/get; listen resume=listening; send prompts/get"
	twoPages := scenario{streamable, rev20251125, `reply tools/list set=result/nextCursor="Page"`}
	firstOnly, follows := pagesWith(func(string) string { return "" }), pagesWith(func(cursor string) string { return cursor })
	return []pair{
		{"resumed-stream-silent", scenario{streamable, rev20251125, aroundResuming}, announces(false), announces(true)},
		{"listen-acknowledged", scenario{stdio, rev20260728, "send subscriptions/listen"}, says(omit(acknowledged)), server{}},
		{"listen-acknowledged", scenario{streamable, rev20260728, "send subscriptions/listen"}, says(omit(acknowledged)), server{}},
		{"next-page", twoPages, firstOnly, follows},
		{"next-page", twoPages, firstOnly, client{}}, // which hands the cursor on
		{"cursor-unchanged", twoPages, pagesWith(strings.ToLower), follows},
	}
}

func TestAClientMayRefuseWhatTheServerHasNotDeclared(t *testing.T) {
	noPingNorTools := client{Call: func(_ context.Context, method, _ string, _ fixture.CallFunc) (string, error) {
		if method == "ping" {
			return "", errors.ErrUnsupported
		}
		return "", errors.New("the server has no tools")
	}}
	if o := (scenario{streamable, rev20251125, "reply initialize set=result/capabilities={}"}).play(t, noPingNorTools); o.find("session-lost") != nil {
		t.Error(o)
	}
	if o := (scenario{streamable, rev20251125, "reply initialize set=result/extra=1"}).play(t, noPingNorTools); o.find("session-lost") == nil {
		t.Errorf("a client that refuses declared tools passes:\n%v", o)
	}
}

func TestAStreamThatAnsweredAnInvalidRequestIsNotResumed(t *testing.T) {
	// It reads the id as another, and would keep a resumed stream open.
	lax := receives(swapping("\xc3", "?"))
	lax.Intercept = lingers("GET", forever).Intercept
	o := scenario{streamable, rev20251125, `raw "{\"jsonrpc\":\"2.0\",\"method\":\"ping\",\"id\":\"\xc3(\"}"`}.play(t, lax)
	if o.fails() || !strings.Contains(lines(o.Dialogue), `"id":"?("`) {
		t.Error(o)
	}
}

func TestACallMayWaitForAFollowUpOfItsOwn(t *testing.T) {
	listsAfterError := client{Call: func(ctx context.Context, method, params string, next fixture.CallFunc) (string, error) {
		result, err := next(ctx, method, params)
		if err != nil && method == "tools/call" {
			_, _ = next(ctx, "tools/list", "")
		}
		return result, err
	}}
	if o := (scenario{streamable, rev20251125, "reply tools/call error=-32602; reply * never"}).play(t, listsAfterError); o.fails() {
		t.Error(o)
	}
}

func TestAListThatAsksForInputOwesNoRetry(t *testing.T) {
	ignoresIt := client{Hooks: fixture.Hooks{Receive: swapping(`"input_required"`, `"complete"`)}}
	ignoresIt.Call = pagesWith(func(cursor string) string { return cursor }).Call
	o := scenario{streamable, rev20260728, `reply tools/list ask=state set=result/nextCursor="2"`}.play(t, ignoresIt)
	if o.fails() || !strings.Contains(lines(o.Dialogue), `"cursor":"2"`) {
		t.Error(o)
	}
}
