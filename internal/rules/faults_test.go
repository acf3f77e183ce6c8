package rules_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// This file holds the ways in which the tables change a server or a client.

type request = fixture.Request

var set, replace, only = fixture.Set, fixture.Replace, fixture.Only

const (
	logMessage   = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}`
	toolsChanged = "notifications/tools/list_changed"
	acknowledged = "notifications/subscriptions/acknowledged"
	cancelled    = "notifications/cancelled"
	progress     = "notifications/progress"
	initialized  = "notifications/initialized"
	sampling     = "sampling/createMessage"

	sessionHeader, versionHeader = transcript.SessionHeader, transcript.VersionHeader

	// metaPath starts the path of a reserved member of _meta.
	metaPath = "params/_meta/io.modelcontextprotocol~1"

	callSlow = `send tools/call {"name":"slow"}`
	holdSlow = `send tools/call hold {"name":"slow"}`
	callAsk  = `send tools/call {"name":"ask"}`
)

func says(rewrite fixture.Rewrite) server { return server{Hooks: fixture.Hooks{Rewrite: rewrite}} }

func clientSays(rewrite fixture.Rewrite) client {
	return client{Hooks: fixture.Hooks{Rewrite: rewrite}}
}

func prepend(method, frames string) fixture.Rewrite {
	return only(method, func(frame string) string { return frames + "\n" + frame })
}

func follow(method, frames string) fixture.Rewrite {
	return only(method, func(frame string) string { return frame + "\n" + frames })
}

func omit(method string) fixture.Rewrite { return only(method, func(string) string { return "" }) }

func twice(method string) fixture.Rewrite {
	return only(method, func(frame string) string { return frame + "\n" + frame })
}

func inArray(frame string) string { return "[" + frame + "]" }

func handles(method string, handler fixture.Handler) server {
	return server{Hooks: fixture.Hooks{Methods: fixture.Methods{method: handler}}}
}

// first is a server that does something before it handles a method in the ordinary way.
func first(method string, do func(*request)) server {
	return handles(method, func(r *request) (string, error) {
		do(r)
		return r.Default()
	})
}

func returns(method, result string) server {
	return handles(method, func(*request) (string, error) { return result, nil })
}

func failsWith(method string, code int) server {
	return handles(method, func(*request) (string, error) { return "", &fixture.Error{Code: code, Message: "failed"} })
}

// receives is a server that changes what it reads.
func receives(change func(frame string) string) server {
	return server{Hooks: fixture.Hooks{Receive: change}}
}

// dropping loses the frames that contain text.
func dropping(text string) func(string) string {
	return func(frame string) string {
		if strings.Contains(frame, text) {
			return ""
		}
		return frame
	}
}

func swapping(oldNew ...string) func(string) string { return strings.NewReplacer(oldNew...).Replace }

func withJSON(s server) server {
	s.JSON = true
	return s
}

// status is a server that answers a verb with one status in place of another.
func status(verb string, from, to int) server {
	return server{Respond: func(r *http.Request, status int, _ http.Header) int {
		if r.Method == verb && status == from {
			return to
		}
		return status
	}}
}

// responseHeader is a server that changes the responses that have a header.
func responseHeader(name string, change func(string) string) server {
	return server{Respond: func(_ *http.Request, status int, header http.Header) int {
		if value := header.Get(name); value != "" {
			header.Set(name, change(value))
		}
		return status
	}}
}

// refuses is a server that answers the requests that match with a bare status.
func refuses(status int, match func(*http.Request) bool) server {
	return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if match(r) {
			w.WriteHeader(status)
			return
		}
		next.ServeHTTP(w, r)
	}}
}

func hasHeader(name, value string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Header.Get(name) == value }
}

func isGet(r *http.Request) bool { return r.Method == http.MethodGet }

func lacksSession(verb string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == verb && r.Header.Get(sessionHeader) == "" }
}

// mends is a server that reads one value of a header as another.
func mends(name, value, as string) server {
	return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(name) == value {
			r.Header.Set(name, as)
		}
		next.ServeHTTP(w, r)
	}}
}

// lingers is a server that keeps the streams of a verb open for a time after it is done with them.
func lingers(verb string, d time.Duration) server {
	return server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if r.Method == verb && transcript.MediaType(w.Header()) == "text/event-stream" && w.Header().Get(sessionHeader) == "" {
			select {
			case <-r.Context().Done():
			case <-time.After(d):
			}
		}
	}}
}

const forever = 100 * 365 * 24 * time.Hour

// events is a server that changes each event.
func events(change func(*sse.Event)) server {
	return server{Event: func(_ *http.Request, e *sse.Event) bool {
		change(e)
		return e.Data != "" || e.ID != ""
	}}
}

func withoutIDs(s server) server {
	s.Event = events(func(e *sse.Event) { e.ID = "" }).Event
	return s
}

// polling is a server that closes each POST stream of a session after its priming event.
func polling(retry string) server {
	type hangUp struct{}
	return server{
		Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, hangUp{}, cancel)))
		},
		Event: func(r *http.Request, e *sse.Event) bool {
			if r.Method == http.MethodGet || r.Header.Get(sessionHeader) == "" {
				return true
			}
			r.Context().Value(hangUp{}).(context.CancelFunc)()
			e.Retry = retry
			return e.Data == ""
		},
	}
}

// stdioServer is the correct server inside other code.
func stdioServer(around func(ctx context.Context, serve func() error) error) subject {
	return &inproc.Code{Transport: stdio, Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		return around(ctx, func() error { return server{}.ServeStdio(ctx, in, out) })
	}}
}

// quitsOn is a stdio server that ends a session when it reads text. If it is mute, it stays, and reads on in silence.
func quitsOn(text string, mute bool) subject {
	return &inproc.Code{Transport: stdio, Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		ctx, quit := context.WithCancel(ctx)
		defer quit()
		seen := false
		return receives(func(frame string) string {
			if seen = seen || strings.Contains(frame, text); !seen {
				return frame
			}
			if !mute {
				quit()
			}
			return ""
		}).ServeStdio(ctx, in, out)
	}}
}

// requests is a client that changes each HTTP request.
func requests(change func(*http.Request)) client {
	return client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		change(r)
		return next.RoundTrip(r)
	}}
}

// requestHeader is a client that sends another value, or for "" none, in the requests that have a header.
func requestHeader(name, value string) client {
	return requests(func(r *http.Request) {
		if r.Header.Get(name) != "" {
			r.Header.Set(name, value)
		}
		if value == "" {
			r.Header.Del(name)
		}
	})
}

// responses is a client that changes each HTTP response before it reads it.
func responses(change func(*http.Response)) client {
	return client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(r)
		if err == nil {
			change(resp)
		}
		return resp, err
	}}
}

// readsAs is a client that reads the reply to a POST whole, with some text replaced.
func readsAs(old, with string) client {
	return responses(func(resp *http.Response) {
		if resp.Request.Method == http.MethodPost {
			body, _ := io.ReadAll(resp.Body)
			resp.Body = io.NopCloser(strings.NewReader(swapping(old, with)(string(body))))
		}
	})
}

func clientReceives(change func(frame string) string) client {
	return client{Hooks: fixture.Hooks{Receive: change}}
}

// calls is a client whose tools/call goes through other code.
func calls(around func(ctx context.Context, call func(context.Context) (string, error)) (string, error)) client {
	return client{Call: func(ctx context.Context, method, params string, next fixture.CallFunc) (string, error) {
		if method != "tools/call" {
			return next(ctx, method, params)
		}
		return around(ctx, func(ctx context.Context) (string, error) { return next(ctx, method, params) })
	}}
}

// plainHandshake is a client that asks for no newer revision than 2025-11-25, and so sends no server/discover.
func plainHandshake(c client) client {
	c.Revision = rev20251125
	return c
}
