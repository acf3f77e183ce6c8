package rules_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func survivalPairs() []pair {
	sends := func(n int, frame string) server {
		return first("prompts/get", func(r *request) {
			for range n {
				r.Send(frame)
			}
		})
	}
	chatters := func(n int) server { return sends(n, logMessage) }
	logs := func(n int, data string) server {
		return sends(n, `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":`+data+`}}`)
	}
	// As a list, these take thirty times the memory that they do as a string.
	zeros := func(n int) string { return strings.Repeat("0,", n) + "0" }
	answers := func(data string) server {
		return handles("prompts/get", func(*request) (string, error) { return `{"messages":[],"_meta":{"x":` + data + `}}`, nil })
	}
	megabyte := `"` + strings.Repeat("x", 1<<20) + `"`
	takes := func(d time.Duration) server { return first("prompts/get", func(r *request) { _ = r.Sleep(d) }) }
	starts := func(work func()) server { return first("prompts/get", func(*request) { go work() }) }
	exitsAfter := func(wait func(context.Context)) subject {
		return stdioServer(func(ctx context.Context, serve func() error) error {
			defer wait(ctx)
			return serve()
		})
	}
	failsWithText := func(text string) server {
		return handles("prompts/get", func(*request) (string, error) { return "", errors.New(text) })
	}
	noBatches := receives(func(frame string) string { return strings.TrimPrefix(frame, "[") })
	return []pair{
		{"crash", scenario{stdio, rev20251125, ""}, exitsAfter(func(context.Context) { panic("boom") }), server{}},
		{"crash", scenario{streamable, rev20251125, "send ping header=X-Boom:1"}, refuses(400, func(r *http.Request) bool {
			return r.Header.Get("X-Boom") != "" && r.Header["X-Boom"][1] != ""
		}), refuses(400, hasHeader("X-Boom", "1"))},
		{"crash", scenario{stdio, rev20251125, "send prompts/get"}, failsWithText("internal panic: nil map"), failsWithText("don't panic")},
		{"endless-traffic", scenario{stdio, rev20251125, "send prompts/get"}, chatters(4000), chatters(100)},
		{"endless-traffic", scenario{stdio, rev20251125, "send prompts/get"}, logs(100, "["+zeros(20_000)+"]"), logs(100, `"`+zeros(20_000)+`"`)},
		{"endless-traffic", scenario{stdio, rev20251125, "send prompts/get"}, sends(1, "["+strings.Repeat("{},", 200_000)+"{}]"), server{}},
		{"endless-traffic", scenario{streamable, rev20251125, "send prompts/get repeat=100"}, chatters(8000), answers(megabyte)},
		{"endless-traffic", scenario{stdio, rev20251125, strings.Repeat("send prompts/get; ", 5)}, logs(100, megabyte), answers("[" + zeros(400_000) + `],"y":` + megabyte)},
		{"endless-traffic", scenario{stdio, rev20251125, `reply tools/call forever set=result/nextCursor="more"`}, pages(5000), pages(20)},
		{"both-reply-types", scenario{streamable, rev20251125, "reply tools/call sse=crlf"}, readsAs("\r", "?"), readsAs("\r\n", "\n")},
		{"same-meaning", scenario{stdio, rev20251125, "send prompts/get enc=escapes"}, receives(swapping(`\u`, `\\u`)), receives(strings.TrimSpace)},
		{"batch-received", scenario{stdio, rev20250326, "send ping batch; send tools/list batch"}, noBatches, server{}},
		{"batch-received", scenario{streamable, rev20250326, "send ping batch; send ping batch"}, noBatches, server{JSON: true}},
		{"request-answered", scenario{stdio, rev20251125, "send prompts/get"}, says(omit("prompts/get")), takes(time.Hour)},
		{"request-answered", scenario{stdio, rev20251125, "send roots/list"}, clientSays(omit("roots/list")), client{}},
		{"exchange-hang", scenario{streamable, rev20250618, holdSlow + "; cancel"}, waitsForResponse(), server{JSON: true}},
		{"exchange-broken", scenario{streamable, rev20260728, "send prompts/get"}, refuses(500, func(r *http.Request) bool {
			if r.Header.Get("Mcp-Method") == "prompts/get" {
				panic(http.ErrAbortHandler)
			}
			return false
		}), refuses(500, hasHeader("Mcp-Method", "prompts/get"))},
		{"session-dead", scenario{stdio, rev20251125, `raw "junk"`}, quitsOn("junk", true), receives(dropping("junk"))},
		{"session-lost", scenario{stdio, rev20251125, "send notifications/unknown"}, quitsOn("unknown", false), server{}},
		{"session-closed", scenario{stdio, rev20251125, `raw "junk"`}, quitsOn("junk", false), server{}},
		{"other-session", scenario{streamable, rev20251125, "cut how=delete"}, failsAfterDelete(func(string, string) bool { return true }),
			failsAfterDelete(func(deleted, id string) bool { return id == deleted })},
		{"shutdown-hang", scenario{stdio, rev20251125, ""}, exitsAfter(func(ctx context.Context) { <-ctx.Done() }),
			exitsAfter(func(context.Context) { time.Sleep(time.Minute) })},
		{"goroutine-leak", scenario{stdio, rev20251125, "send prompts/get"}, starts(func() { <-make(chan int) }), starts(func() { time.Sleep(time.Hour) })},
		{"file-leak", scenario{stdio, rev20251125, "send prompts/get"}, opensFile(false), opensFile(true)},
		{"body-leak", scenario{legacy, rev20241105, "call ping"}, keepsAcceptedBodies(), responses(func(resp *http.Response) {
			if resp.StatusCode == http.StatusAccepted { // read to the end, and never closed
				resp.Body = io.NopCloser(resp.Body)
			}
		})},
		{"connection-leak", scenario{streamable, rev20251125, strings.Repeat("call ping; wait; ", 12)}, poolPerRequest(false), poolPerRequest(true)},
	}
}

// opensFile is a server that opens a file for each prompt. It keeps the last one open, and the others too unless it is tidy.
func opensFile(tidy bool) server {
	var files []*os.File
	return handles("prompts/get", func(*request) (string, error) {
		if tidy && len(files) > 0 {
			_ = files[len(files)-1].Close()
		}
		f, err := os.Open(os.DevNull)
		files = append(files, f)
		return `{"messages":[]}`, err
	})
}

// waitsForResponse is a server that replies with JSON only, and so has nothing to say when a request ends without a response.
func waitsForResponse() server {
	s := handles("tools/call", func(r *request) (string, error) { return fixture.Text("done"), r.Sleep(time.Second) })
	s.JSON, s.Revisions = true, []schema.Revision{rev20250326, rev20250618, rev20251125}
	s.Respond = func(r *http.Request, status int, header http.Header) int {
		if r.Method == http.MethodPost && header.Get("Content-Type") == "text/event-stream" {
			<-r.Context().Done()
		}
		return status
	}
	return s
}

// pages is a client that repeats a call while its result has a cursor, at most n times.
func pages(n int) client {
	return calls(func(ctx context.Context, call func(context.Context) (string, error)) (string, error) {
		for page := 1; ; page++ {
			if result, err := call(ctx); page == n || !strings.Contains(result, "nextCursor") {
				return result, err
			}
		}
	})
}

// failsAfterDelete is a server that answers 404 to the sessions that it takes for the one deleted first.
func failsAfterDelete(same func(deleted, id string) bool) subject {
	return &inproc.Code{Transport: streamable, Path: "/mcp", Handler: func(ctx context.Context) (http.Handler, error) {
		var deleted atomic.Pointer[string]
		return refuses(http.StatusNotFound, func(r *http.Request) bool {
			id := r.Header.Get(sessionHeader)
			if r.Method == http.MethodDelete {
				deleted.CompareAndSwap(nil, &id)
				return false
			}
			return deleted.Load() != nil && same(*deleted.Load(), id)
		}).HTTPHandler(ctx)
	}}
}

// keepsAcceptedBodies is a client that looks at the status of a 202 and at nothing else.
func keepsAcceptedBodies() client {
	return responses(func(resp *http.Response) {
		if resp.StatusCode == http.StatusAccepted {
			resp.Body = http.NoBody
		}
	})
}

// poolPerRequest is a client that makes a new transport for each request.
func poolPerRequest(closes bool) client {
	return client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		pool := next.(interface{ Clone() *http.Transport }).Clone()
		pool.DisableKeepAlives = closes
		return pool.RoundTrip(r)
	}}
}

const strayError = `{"code":1,"message":"x"}`

var (
	resultWithError = scenario{stdio, rev20251125, "reply tools/call set=error=" + strayError}
	overlooksError  = clientReceives(swapping(`,"error":`+strayError, ""))
)

func callPairs() []pair {
	type call = func(context.Context) (string, error)
	overruns := func(d time.Duration) client {
		return calls(func(ctx context.Context, call call) (string, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d)
			defer cancel()
			return call(ctx)
		})
	}
	swallows := calls(func(ctx context.Context, call call) (string, error) {
		_, _ = call(ctx)
		return "{}", nil
	})
	// The first call has the id 2, after initialize.
	takesAnyID := plainHandshake(clientReceives(swapping(`"id":4096`, `"id":2`)))
	return []pair{
		{"call-hang", scenario{stdio, rev20251125, "reply tools/call never"}, overruns(forever), overruns(30 * time.Second)},
		{"own-result", scenario{stdio, rev20251125, "reply tools/call id=4096"}, takesAnyID, client{}},
		{"reply-delivered", scenario{stdio, rev20251125, "call prompts/list"}, clientReceives(dropping(`"prompts":[`)), client{}},
		{"id-spaces", scenario{stdio, rev20251125, "call tools/call hold; send roots/list id=theirs"}, clientReceives(swapping(`"method":"roots/list"`, `"result":{}`)), client{}},
		{"call-waits", scenario{streamable, rev20251125, "call tools/call hold; cut"}, client{WaitOutTimeout: true}, client{}},
		{"error-as-success", scenario{stdio, rev20251125, "reply tools/call error=-32603"}, swallows, client{}},
		{"error-as-success", scenario{streamable, rev20251125, "reply tools/call status=500"}, swallows, client{}},
		{"lax-client", resultWithError, overlooksError, client{}},
	}
}
