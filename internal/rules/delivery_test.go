package rules_test

import (
	"context"
	"net/http"
	"strings"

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
