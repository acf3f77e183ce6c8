package rules_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

func streamPairs() []pair {
	get, ping := scenario{streamable, rev20251125, "send prompts/get"}, scenario{streamable, rev20251125, "send ping"}
	mediaType := func(media string) server {
		return withJSON(responseHeader("Content-Type", swapping("application/json", media)))
	}
	// On the GET stream: the response to a request, or a notification.
	apart := func(frame func(*request) string) server {
		return first("prompts/get", func(r *request) { r.SendApart(frame(r)) })
	}
	onBothStreams := func(frame string) server {
		return first("prompts/get", func(r *request) {
			r.SendApart(frame)
			r.Send(frame)
			_ = r.Sleep(time.Second)
		})
	}
	progressOf := func(token string) server {
		return first("prompts/get", func(r *request) { r.Notify(progress, `{"progressToken":"`+token+`","progress":9}`) })
	}
	const twoTokens = `send tools/call hold set=params/_meta/progressToken="a" {"name":"slow"}; send prompts/get set=params/_meta/progressToken="b"`
	return []pair{
		{"non-request-status", ping, status("POST", 202, 204), server{}},
		{"reply-content-type", ping, mediaType("text/plain"), mediaType("application/json; charset=utf-8")},
		{"reply-content-type", get, says(prepend("prompts/get", "junk")), says(prepend("prompts/get", logMessage))},
		{"reply-content-type", get, withJSON(says(only("prompts/get", inArray))), server{JSON: true}},
		{"stream-has-response", get, withoutIDs(says(omit("prompts/get"))), withoutIDs(server{})},
		{"stream-ends", scenario{streamable, rev20250618, "send prompts/get"}, lingers("POST", forever), lingers("POST", time.Second)},
		{"stream-primed", ping, withoutIDs(server{}), server{}},
		{"retry-before-close", ping, polling(""), polling("100")},
		{"stream-related", scenario{streamable, rev20260728, twoTokens}, progressOf("a"), progressOf("b")},
		{"get-sse-or-405", ping, refuses(404, isGet), refuses(405, isGet)},
		{"get-no-response", get, apart(func(r *request) string { return fixture.Response(r.ID.Text, `{"messages":[]}`, nil) }),
			apart(func(*request) string { return logMessage })},
		{"one-stream-only", get, onBothStreams(fixture.Message("1", "ping", "")), onBothStreams(logMessage)},
		{"event-id-unique", ping, events(func(e *sse.Event) { _, e.ID, _ = strings.Cut(e.ID, "-") }), events(func(e *sse.Event) { e.ID += "x" })},
		// Stream n3 is that of the ping, and n4 that of the list.
		{"replay-same-stream", scenario{streamable, rev20251125, "send ping; send tools/list; listen resume=first"}, mends("Last-Event-ID", "n4-0", "n3-0"), server{}},
		{"server-error", scenario{streamable, rev20251125, `raw "junk"`}, status("POST", 400, 500), status("POST", 400, 422)},
		{"legacy-endpoint-event", scenario{legacy, rev20241105, ""}, events(func(e *sse.Event) { e.Type = "message"; e.Data = dropping("?session")(e.Data) }), server{}},
		{"legacy-message-event", scenario{legacy, rev20241105, "send ping"}, says(prepend("ping", "junk")), says(prepend("ping", logMessage))},
	}
}

func sessionPairs() []pair {
	idle, deleted := scenario{streamable, rev20251125, ""}, scenario{streamable, rev20251125, "cut how=delete"}
	// prefixed is a server whose session ids begin with some text.
	prefixed := func(text string) server {
		s := responseHeader(sessionHeader, func(id string) string { return text + id })
		s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Set(sessionHeader, strings.TrimPrefix(r.Header.Get(sessionHeader), text))
			next.ServeHTTP(w, r)
		}
		return s
	}
	alwaysIssues := server{Respond: func(r *http.Request, status int, header http.Header) int {
		if r.Header.Get(sessionHeader) == "" && header.Get(sessionHeader) == "" {
			header.Set(sessionHeader, "spare")
		}
		return status
	}}
	return []pair{
		{"session-id-chars", idle, prefixed("a b"), prefixed("!~")},
		{"session-missing-400", scenario{streamable, rev20251125, "send ping noheader=Mcp-Session-Id"}, status("POST", 400, 404), server{}},
		{"get-without-session", scenario{streamable, rev20251125, "listen noheader=Mcp-Session-Id"}, status("GET", 405, 400), server{}},
		{"session-ended-404", deleted, status("POST", 404, 400), server{}},
		// The main session is n2, after the bystander.
		{"unknown-session", scenario{streamable, rev20251125, "send ping header=Mcp-Session-Id:unknown"}, mends(sessionHeader, "unknown", "n2"), status("POST", 404, 400)},
		{"session-without-handshake", scenario{streamable, rev20251125, "handshake drop=params/protocolVersion"}, alwaysIssues, server{}},
		{"stream-outlives-session", deleted, lingers("GET", forever), server{}},
		{"version-header-400", scenario{streamable, rev20250618, "send ping header=Mcp-Protocol-Version:x"}, mends(versionHeader, "x", ""), server{}},
		{"wildcard-accept", scenario{streamable, rev20251125, "send ping header=Accept:*/*"}, refuses(406, hasHeader("Accept", "*/*")), server{}},
		{"origin-checked", scenario{streamable, rev20251125, "send ping header=Origin:https://other.invalid"}, mends("Origin", "https://other.invalid", ""), server{}},
		{"origin-checked", scenario{legacy, rev20241105, "send ping header=Origin:https://other.invalid"}, mends("Origin", "https://other.invalid", ""), server{}},
	}
}

func httpClientPairs() []pair {
	ping := scenario{streamable, rev20251125, "call ping"}
	batchesPing := clientSays(only("ping", inArray))
	losesQuery := requests(func(r *http.Request) {
		if r.GetBody == nil {
			return
		}
		body, _ := r.GetBody()
		if text, _ := io.ReadAll(body); strings.Contains(string(text), "prompts/list") {
			r.URL.RawQuery = ""
		}
	})
	return []pair{
		{"accept-header", ping, requestHeader("Accept", "application/json"), requestHeader("Accept", "text/event-stream;q=0.9,application/json")},
		{"post-body", ping, batchesPing, clientSays(replace("ping", "{", " {"))},
		{"resume-last-event-id", scenario{streamable, rev20251125, "reply tools/call sse=poll"}, requestHeader("Last-Event-ID", "other"), client{}},
		{"retry-respected", scenario{streamable, rev20251125, "reply tools/call sse=poll-retry"}, readsAs("retry: 300", "retry: 30"), readsAs("retry: 300", "retry: 290")},
		{"session-id-sent", ping, requestHeader(sessionHeader, ""), client{}},
		{"session-restart", scenario{streamable, rev20251125, "cut how=lose; call ping"}, restarts(true), restarts(false)},
		{"version-header-sent", ping, requestHeader(versionHeader, ""), requestHeader(versionHeader, string(rev20250618))},
		{"version-header-value", scenario{streamable, rev20250618, "call ping"}, plainHandshake(requestHeader(versionHeader, string(rev20251125))), client{}},
		{"legacy-post-target", scenario{legacy, rev20241105, "call prompts/list"}, losesQuery, client{}},
	}
}

// restarts is a client that sends initialize again after a 404, with or without its old session id.
func restarts(keepsID bool) client {
	const params = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"x","version":"1"}}`
	return client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(r)
		if err != nil || resp.StatusCode != http.StatusNotFound || r.Method != http.MethodPost {
			return resp, err
		}
		again := r.Clone(context.Background())
		again.Body, again.ContentLength = io.NopCloser(strings.NewReader(fixture.Message(`"again"`, "initialize", params))), -1
		if !keepsID {
			again.Header.Del(sessionHeader)
		}
		if second, err := next.RoundTrip(again); err == nil {
			_ = second.Body.Close()
		}
		return resp, nil
	}}
}
