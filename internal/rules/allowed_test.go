package rules_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An allowance is behaviour that looks like a fault and is none.
type allowance struct {
	name string
	scenario
	subject subject
	// shows is text of the dialogue, to prove that the behaviour took place.
	shows string
	// remark is the rule that reports it without failing the run, if any does.
	remark string
}

func TestAllowedBehaviour(t *testing.T) {
	for _, a := range slices.Concat(allowedAfterInvalidInput(), allowedMessages(), allowedRaces(), allowedHTTP(), allowedInModern()) {
		t.Run(a.name, func(t *testing.T) {
			o := a.play(t, a.subject)
			var got []string
			for _, f := range o.Findings {
				got = append(got, f.Rule)
			}
			if o.fails() || strings.Join(slices.Compact(got), " ") != a.remark {
				t.Errorf("want no failure and the remark %q, got:\n%v", a.remark, o)
			} else if !strings.Contains(lines(o.Dialogue), a.shows) {
				t.Errorf("the dialogue lacks %q:\n%v", a.shows, o)
			}
		})
	}
}

func allowedAfterInvalidInput() []allowance {
	junk := scenario{stdio, rev20251125, `raw "junk"`}
	refusesJunk := func(response string) subject { return writes(swapping(`"id":null,"error":{"code":-32700`, response)) }
	lax := receives(swapping(`"1.0"`, `"2.0"`))
	return []allowance{
		{"exit", junk, quitsOn("junk", false), "target returns", "session-closed"},
		{"silence", junk, receives(dropping("junk")), "junk", ""},
		{"tolerating a bad version", scenario{stdio, rev20251125, `send ping id=7 set=jsonrpc="1.0"`}, lax, `"id":7,"result"`, ""},
		{"tolerating result with error", resultWithError, overlooksError, "tools/call returns", "lax-client"},
		{"a request without end, each answered", scenario{stdio, rev20251125, `raw forever "{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"ping\"}"; call ping`}, client{}, `"id":9,"result"`, ""},
		{"a cut that a re-encoding moves", scenario{streamable, rev20251125, "send ping cut=45 enc=spaces"}, server{}, "POST", ""},
		{"silence on a token beyond 2^53", scenario{stdio, rev20251125, `send prompts/list {"_meta":{"progressToken":36028797018963968}}`},
			receives(dropping("progressToken")), "progressToken", ""},
		{"silence on an id with an exponent", scenario{stdio, rev20251125, "send ping id=1e2"}, receives(dropping("1e2")), "1e2", ""},
		{"a call that fails as its stream ends after a request", scenario{streamable, rev20251125, `reply ping drop=result set=method="ping"`}, client{}, "ping fails", ""},
		{"an error for each of many lines", scenario{stdio, rev20251125, `raw size=9000 "x\n"`}, server{}, "-32700", ""},
		{"null id", junk, server{}, `"id":null`, ""},
		{"absent id", junk, refusesJunk(`"error":{"code":-32700`), `"2.0","error"`, ""},
		{"another code for junk", junk, refusesJunk(`"id":null,"error":{"code":-32603`), "-32603", ""},
		{"another code for an unknown method", scenario{stdio, rev20251125, "send unknown/method"}, failsWith("unknown/method", -32600), "-32600", ""},
		{"another code for a repeated member", scenario{stdio, rev20251125, `send logging/setLevel {"level":"a","level":"a"}`}, failsWith("logging/setLevel", -32600), "-32600", ""},
		{"null id in an HTTP error", scenario{streamable, rev20250618, `raw "junk"`}, server{}, `"id":null`, ""},
		{"batch refused", scenario{stdio, rev20250618, "send ping batch"}, server{}, "-32600", ""},
		{"batch refused in the first revision", scenario{stdio, rev20241105, "send ping batch"}, server{}, "-32600", ""},
		{"batch ignored before a revision is agreed", scenario{stdio, rev20250326, "reply initialize batch"}, client{}, "in a batch", ""},
		{"batch accepted", scenario{stdio, rev20251125, "send ping batch id=7"}, receives(func(frame string) string { return strings.Trim(frame, "[]") }), `"id":7,"result"`, ""},
	}
}

type rewritingWriter struct {
	io.WriteCloser
	change func(string) string
}

func (w rewritingWriter) Write(b []byte) (int, error) {
	_, err := io.WriteString(w.WriteCloser, w.change(string(b)))
	return len(b), err
}

// writes is a stdio server whose bytes are changed.
func writes(change func(string) string) subject {
	return &inproc.Code{Transport: stdio, Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		return server{}.ServeStdio(ctx, in, rewritingWriter{out, change})
	}}
}

func allowedMessages() []allowance {
	get := scenario{stdio, rev20251125, "send prompts/get"}
	unknownVersion := scenario{stdio, rev20251125, `handshake set=params/protocolVersion="2001-01-01"`}
	refusesVersion := handles("initialize", func(r *request) (string, error) {
		if r.Params.Get("protocolVersion").Str() == "2001-01-01" {
			return "", &fixture.Error{Code: -32602, Message: "unsupported version"}
		}
		return r.Default()
	})
	asks := func(id, method string) server {
		return says(prepend("prompts/get", fixture.Message(id, method, "")))
	}
	const noTool, toolError = `send tools/call {"name":"no-such-tool"}`, `{"content":[],"isError":true}`
	return []allowance{
		{"another version", unknownVersion, server{}, `"result":{"protocolVersion":"2025-11-25"`, ""},
		{"an older version", scenario{stdio, rev20250618, `handshake set=params/protocolVersion="2025-11-25"`},
			server{Revisions: []schema.Revision{rev20250618}}, `"result":{"protocolVersion":"2025-06-18"`, ""},
		{"an error for an unsupported version", unknownVersion, refusesVersion, "unsupported version", ""},
		{"a question before a second initialize", scenario{stdio, rev20251125, callAsk + `; send initialize set=params/capabilities={}`}, server{}, "sampling/createMessage", ""},
		{"discover before initialize", scenario{stdio, rev20251125, "call ping"}, client{}, "server/discover", ""},
		{"a notification before initialized", get, says(follow("initialize", logMessage)), "notifications/message", ""},
		{"a request served before initialized", scenario{stdio, rev20251125, "handshake skip=initialized; send prompts/get"}, server{}, "hello", ""},
		{"a request served before the handshake", scenario{stdio, rev20251125, "handshake skip=all; send prompts/get id=7"},
			receives(swapping("prompts/get", "ping")), `"id":7,"result"`, ""},
		{"an unknown member of a result", get, says(set("prompts/get", "result/other", "1")), "other", ""},
		{"an unknown member of the envelope", get, says(set("prompts/get", "other", "1")), "other", ""},
		{"an unknown capability", get, says(set("initialize", "result/capabilities", `{"other":{},"prompts":{}}`)), "other", ""},
		{"an unknown notification", get, asks("", "notifications/other"), "notifications/other", ""},
		{"an unknown request", get, asks("9", "other/method"), "other/method", ""},
		{"responses in another order", scenario{stdio, rev20251125, holdSlow + "; send ping"}, server{}, "done", ""},
		{"ids 0 and empty", scenario{stdio, rev20251125, `send ping id=0; send ping id=""`}, server{}, `"id":"","result"`, ""},
		{"one id on both sides", get, asks("2", "ping"), `target {"jsonrpc":"2.0","id":2,"method"`, ""},
		{"an id as number and as string", scenario{stdio, rev20251125, `send tools/call hold id=7 {"name":"slow"}; send ping id="7"`}, server{}, `"id":7,"result"`, ""},
		{"an unknown tool as an error", scenario{stdio, rev20251125, noTool}, server{}, "-32602", ""},
		{"an unknown tool as a tool error", scenario{stdio, rev20251125, noTool}, returns("tools/call", toolError), "isError", ""},
		{"bad arguments as a tool error", scenario{stdio, rev20251125, `send tools/call {"name":"measure","arguments":{"text":1}}`}, returns("tools/call", toolError), "isError", ""},
		{"no progress", scenario{stdio, rev20251125, callSlow}, says(omit(progress)), "done", ""},
		{"fractional progress", scenario{stdio, rev20251125, callSlow}, says(replace(progress, `"progress":`, `"progress":0.`)), "0.2", ""},
		{"CRLF", get, writes(swapping("\n", "\r\n")), "hello", ""},
		{"blank lines", get, writes(swapping("\n", "\n\n")), "hello", ""},
		{"a cut last line", scenario{stdio, rev20251125, "send prompts/get hold; cut how=half"},
			writes(swapping(`"hello"}}]}}`+"\n", `"hel`)), "prompts/get", ""},
		{"a slow exit", get, stdioServer(func(_ context.Context, serve func() error) error {
			defer time.Sleep(time.Hour)
			return serve()
		}), "target returns", ""},
	}
}

func allowedRaces() []allowance {
	const cancelSlow = holdSlow + "; cancel; wait"
	// It sends the rest of its messages itself, since the fixture would hold them back.
	declines := handles("tools/call", func(r *request) (string, error) {
		time.Sleep(100 * time.Millisecond)
		r.Send(fixture.Message("", progress, `{"progress":1,"progressToken":`+r.Params.Get("_meta", "progressToken").Text+"}"))
		r.Send(fixture.Response(r.ID.Text, `{"resultType":"complete","content":[],"structuredContent":{"length":0},"late":true}`, nil))
		return "", fixture.ErrNoReply
	})
	expires := refuses(http.StatusNotFound, func(r *http.Request) bool { return r.Header.Get("X-Expired") != "" })
	return []allowance{
		{"no response after a cancellation", scenario{stdio, rev20251125, cancelSlow}, server{}, cancelled, ""},
		{"progress and a response after a cancellation", scenario{stdio, rev20251125, cancelSlow}, declines, "late", ""},
		{"the same in 2026-07-28", scenario{stdio, rev20260728, cancelSlow}, declines, "late", "silent-after-cancel"},
		{"a cancellation after the response", scenario{stdio, rev20251125, "call ping"},
			plainHandshake(clientSays(prepend("ping", fixture.Message("", cancelled, `{"requestId":2}`)))), cancelled, ""},
		{"an empty stream after a cancellation", scenario{streamable, rev20250618, cancelSlow}, server{}, "target ends POST #4", ""},
		{"an empty stream after DELETE", scenario{streamable, rev20250618, holdSlow + "; cut how=delete"}, server{}, "target ends POST #4", ""},
		{"work goes on after a disconnect", scenario{streamable, rev20251125, holdSlow + "; cut; wait; listen resume=last"}, server{}, "done", ""},
		{"a deadline that passes while the reply is written", scenario{stdio, rev20251125, "call tools/call timeout=1ms; reply * split=0"}, client{}, "deadline exceeded", ""},
		{"an ended session", scenario{streamable, rev20251125, "wait for=25s; send ping header=X-Expired:1"}, expires, "HTTP 404", ""},
		{"giving up after 404, and DELETE with the old id", scenario{streamable, rev20251125, "cut how=lose; call ping"}, client{}, "HTTP 404 to DELETE", ""},
		{"the old id on requests in flight", scenario{streamable, rev20251125, "call tools/call hold repeat=2; cut how=lose"}, client{}, "HTTP 404 to POST", ""},
	}
}

func allowedHTTP() []allowance {
	ping := scenario{streamable, rev20251125, "send ping"}
	list := scenario{streamable, rev20250618, "send tools/list"}
	// A long request is one that a limit on size or rate might refuse.
	turnsAway := func(status int, body string) allowance {
		s := server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.ContentLength < 2000 {
				next.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}}
		return allowance{http.StatusText(status), scenario{streamable, rev20251125, "send tools/list grow=long:3000:params/x"}, s, "HTTP 4", ""}
	}
	noise := server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if w.Header().Get("Content-Type") == "text/event-stream" {
			_, _ = io.WriteString(w, ": comment\n\ndata:\n\nevent: other\ndata: text\n\n")
		}
	}}
	closesGet := server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isGet(r) {
			w.Header().Set("Content-Type", "text/event-stream")
			return
		}
		next.ServeHTTP(w, r)
	}}
	stateless := server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(versionHeader) != "" { // the bystander, the main and the fresh session all share the first
			r.Header.Set(sessionHeader, "n1")
		}
		next.ServeHTTP(w, r)
	}, Respond: func(_ *http.Request, status int, header http.Header) int {
		header.Del(sessionHeader)
		return status
	}, Revisions: []schema.Revision{rev20250618}}
	lowerCase := server{Respond: func(_ *http.Request, status int, header http.Header) int {
		if id := header.Get(sessionHeader); id != "" {
			header.Del(sessionHeader)
			header[strings.ToLower(sessionHeader)] = []string{id}
		}
		return status
	}}
	onBoth := first("ping", func(r *request) {
		r.Send(logMessage)
		r.SendApart(logMessage)
	})
	probesFirst := client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Header.Get(sessionHeader) == "" {
			probe, _ := http.NewRequestWithContext(r.Context(), "GET", r.URL.String(), nil)
			probe.Header.Set("Accept", "text/event-stream")
			if resp, err := next.RoundTrip(probe); err == nil {
				_ = resp.Body.Close()
			}
		}
		return next.RoundTrip(r)
	}}
	endpoint := func(change func(string) string) server {
		return events(func(e *sse.Event) {
			if e.Type == "endpoint" {
				e.Data = change(e.Data)
			}
		})
	}
	return []allowance{
		turnsAway(401, ""), turnsAway(403, "<html>"), turnsAway(406, "no"), turnsAway(413, ""), turnsAway(415, `{"error":"no"}`),
		turnsAway(429, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"slow down"}}`),
		{"comments, empty events and other types", list, noise, "tools", ""},
		{"events without a type", list, events(func(e *sse.Event) { e.Type = "" }), "tools", ""},
		{"a notification under another type", scenario{streamable, rev20250618, callSlow}, events(func(e *sse.Event) {
			if strings.Contains(e.Data, progress) {
				e.Type = "other"
			}
		}), "done", ""},
		{"initialize without Accept is served", scenario{streamable, rev20251125, "handshake noheader=Accept"}, server{}, "no Accept", ""},
		{"a result on the legacy stream after its POST failed", scenario{legacy, rev20251125, "reply tools/call id=4096 status=503"}, client{}, "HTTP 503", ""},
		{"an unended event on the legacy stream", scenario{legacy, rev20251125, "send notifications/message sse=unended"}, client{}, "event on #1", ""},
		{"polling", ping, polling("100"), "Last-Event-Id", ""},
		{"a GET stream that is closed at once", ping, closesGet, "target ends GET", ""},
		{"a subscription in an older revision", scenario{streamable, rev20251125, "send subscriptions/listen"},
			handles("subscriptions/listen", func(r *request) (string, error) { return "{}", r.Sleep(10000 * 24 * time.Hour) }), "subscriptions/listen", ""},
		{"a session that starts after a DELETE without one", scenario{streamable, rev20250618, "cut how=delete; send ping; handshake"}, status("DELETE", 405, 200), "HTTP 200 to DELETE", ""},
		{"no replay", scenario{streamable, rev20251125, "send ping; listen resume=first"},
			refuses(405, func(r *http.Request) bool { return r.Header.Get("Last-Event-ID") != "" }), "HTTP 405", ""},
		{"400 for a GET without a session", scenario{streamable, rev20251125, "listen noheader=Mcp-Session-Id"}, refuses(400, lacksSession("GET")), "HTTP 400", "get-without-session"},
		{"no session id", list, stateless, "tools", ""},
		{"405 for DELETE", scenario{streamable, rev20251125, "cut how=delete"}, refuses(405, func(r *http.Request) bool { return r.Method == "DELETE" }), "HTTP 405", ""},
		{"202 for DELETE", scenario{streamable, rev20251125, "cut how=delete"}, status("DELETE", 204, 202), "HTTP 202 to DELETE", ""},
		{"400 for an invented session id", scenario{streamable, rev20251125, "send ping header=Mcp-Session-Id:unknown"}, status("POST", 404, 400), "HTTP 400", ""},
		{"409 for a second GET", scenario{streamable, rev20251125, "listen"}, oneGetOnly(), "HTTP 409", ""},
		{"a missing version header is served", scenario{streamable, rev20251125, "send ping id=7 noheader=Mcp-Protocol-Version"}, server{}, `"id":7,"result"`, ""},
		{"a failed POST before initialize", scenario{streamable, rev20251125, "reply server/discover status=400; call ping"}, client{}, "ping returns", ""},
		{"a GET before initialize", scenario{streamable, rev20251125, "call ping"}, plainHandshake(probesFirst), "target GET #1", ""},
		{"equal notifications on two streams", ping, onBoth, "notifications/message", ""},
		{"header names in lower case", ping, lowerCase, "HTTP 204 to DELETE", ""},
		{"media type parameters", ping, responseHeader("Content-Type", func(media string) string { return media + "; charset=utf-8" }), `"result":{}`, ""},
		{"a wildcard Accept", scenario{streamable, rev20251125, "call ping"}, requestHeader("Accept", "*/*"), "ping returns", ""},
		{"a relative endpoint", scenario{legacy, rev20241105, "send ping"}, endpoint(swapping("/mcp", "mcp")), "endpoint mcp?", ""},
		{"an absolute endpoint", scenario{legacy, rev20241105, "send ping"}, endpoint(swapping("/mcp", "http://127.0.0.1:8080/mcp")), "endpoint http:", ""},
		{"200 for a legacy POST", scenario{legacy, rev20241105, "send ping"}, status("POST", 202, 200), "HTTP 200 to POST", ""},
		{"a later revision over the legacy transport", scenario{legacy, rev20251125, callSlow}, server{}, "done", ""},
		{"the same for a client", scenario{legacy, rev20251125, "call ping"}, client{}, "ping returns", ""},
	}
}

// oneGetOnly is a server that refuses a GET while another is open.
func oneGetOnly() server {
	open := make(chan struct{}, 1)
	return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isGet(r) {
			select {
			case open <- struct{}{}:
				defer func() { <-open }()
			default:
				w.WriteHeader(http.StatusConflict)
				return
			}
		}
		next.ServeHTTP(w, r)
	}}
}

func allowedInModern() []allowance {
	const noVersion = "send tools/list drop=" + metaPath + "protocolVersion"
	const noCapabilities = "drop=" + metaPath + "clientCapabilities"
	const ended = `{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}`
	listen := scenario{stdio, rev20260728, listenForTools}
	// ends is a server that acknowledges a subscription, sends some frames, and is done with it.
	ends := func(frames ...string) server {
		return handles("subscriptions/listen", func(r *request) (string, error) {
			r.Notify(acknowledged, `{"notifications":{},`+ended[1:])
			for _, frame := range frames {
				r.Send(frame)
			}
			return "", fixture.ErrNoReply
		})
	}
	result, cancel := fixture.Response("7", `{"resultType":"complete",`+ended[1:], nil), fixture.Message("", cancelled, `{"requestId":7}`)
	update := fixture.Message("", "notifications/resources/updated", `{"uri":"test://fixture.invalid/doc/part",`+ended[1:])
	return []allowance{
		{"a retry beside another call", scenario{stdio, rev20260728, `reply tools/call ask=state forever; call tools/call hold; call tools/call hold {"name":"other"}`}, client{}, "requestState", ""},
		{"a retry that nothing was asked for", scenario{stdio, rev20260728, `call tools/call repeat=2 {}; reply tools/call {"resultType":"input_required"}`}, client{}, "input_required", ""},
		{"-32602 for an unknown method without _meta", scenario{streamable, rev20260728, "send unknown/method null=params/_meta"}, server{}, "HTTP 400", ""},
		{"ping is refused", scenario{stdio, rev20260728, "send ping"}, server{}, "-32601", ""},
		{"initialize is refused", scenario{streamable, rev20260728, "send initialize"}, server{Revisions: []schema.Revision{rev20260728}}, "HTTP 400", ""},
		{"-32602 for a missing version", scenario{streamable, rev20260728, noVersion}, server{}, "-32602", ""},
		{"-32020 for a missing version", scenario{streamable, rev20260728, noVersion}, says(replace("tools/list", "-32602", "-32020")), "-32020", ""},
		{"-32020 where the name is missing too", scenario{streamable, rev20260728, "send prompts/get " + noCapabilities + " {}"}, says(replace("prompts/get", "-32602", "-32020")), "-32020", ""},
		{"a request without _meta is served", scenario{stdio, rev20260728, "send ping id=7 drop=params"}, server{}, `"id":7,"result"`, ""},
		{"a missing version header is served in 2026-07-28", scenario{streamable, rev20260728, "send prompts/get noheader=Mcp-Protocol-Version"},
			mends(versionHeader, "", string(rev20260728)), "hello", ""},
		{"a notification without mirrored headers", scenario{streamable, rev20260728, "send notifications/unknown noheader=Mcp-Method"}, server{}, "HTTP 202", ""},
		{"no clientInfo", scenario{streamable, rev20260728, "call tools/list"}, client{}, "tools/list returns", ""},
		{"no serverInfo", scenario{streamable, rev20260728, "send server/discover"}, server{}, "supportedVersions", ""},
		{"listen ends with a result", listen, ends(result), `"id":7,"result"`, ""},
		{"listen ends with a cancellation", listen, ends(cancel), cancelled, ""},
		{"listen ends with both", listen, ends(cancel, result), cancelled, ""},
		{"listen ends with a drop", scenario{streamable, rev20260728, listenForTools}, ends(), "target ends POST #2", "listen-end-announced"},
		{"an update for a part of a resource", scenario{stdio, rev20260728, "send subscriptions/listen id=7"}, ends(update), "doc/part", ""},
	}
}
