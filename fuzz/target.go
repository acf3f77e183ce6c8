package fuzz

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/engine/gotest"
	"github.com/mcpfuzz/mcpfuzz/internal/engine/libfuzzer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// A Target is a server or client to fuzz.
type Target struct {
	code     inproc.Code
	settings testbin.Settings
	// err is the first mistake in the options, reported when the target is used.
	err error

	once      sync.Once
	libFuzzer *libfuzzer.Driver
}

// Session is the client under test.
type Session interface {
	// Call makes a request, or sends a notification, through the client's ordinary API.
	// It returns errors.ErrUnsupported for a method that the client lacks. params may be nil.
	// Calls may overlap, and each must return once ctx ends.
	Call(ctx context.Context, method string, params json.RawMessage) (any, error)
	Close() error
}

// StdioServer fuzzes a server that reads lines from in and writes them to out.
// serve is called once for each session, never for two at once, and should return
// when in ends. ctx ends with the case.
func StdioServer(serve func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error, opts ...Option) *Target {
	return newTarget(inproc.Code{Transport: profile.Stdio, Serve: serve}, opts)
}

// HTTPServer fuzzes a Streamable HTTP server, with or without sessions, at the path /mcp.
// handler is called once for each case. ctx ends with the case, so context.AfterFunc
// is the place for cleanup.
func HTTPServer(handler func(ctx context.Context) (http.Handler, error), opts ...Option) *Target {
	return newTarget(inproc.Code{Transport: profile.HTTP, Handler: handler}, opts)
}

// SSEServer is HTTPServer for the legacy HTTP+SSE transport. The stream is at the path /sse.
func SSEServer(handler func(ctx context.Context) (http.Handler, error), opts ...Option) *Target {
	return newTarget(inproc.Code{Transport: profile.SSE, Handler: handler}, opts)
}

// StdioClient fuzzes a client that reads the server's lines from in and writes its own to out.
// connect is called once for each session, and returns after the handshake. ctx ends
// with the case, or earlier if connect takes too long.
func StdioClient(connect func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (Session, error), opts ...Option) *Target {
	open := func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (inproc.Session, error) {
		return connect(ctx, in, out)
	}
	return newTarget(inproc.Code{Transport: profile.Stdio, ConnectStdio: open}, opts)
}

// HTTPClient fuzzes a Streamable HTTP client. It must make its requests with hc, which
// reaches mcpfuzz's server and nothing else. connect is called as for [StdioClient].
func HTTPClient(connect func(ctx context.Context, hc *http.Client, url string) (Session, error), opts ...Option) *Target {
	return httpClient(profile.HTTP, connect, opts)
}

// SSEClient is HTTPClient for the legacy HTTP+SSE transport.
func SSEClient(connect func(ctx context.Context, hc *http.Client, url string) (Session, error), opts ...Option) *Target {
	return httpClient(profile.SSE, connect, opts)
}

func httpClient(transport profile.Transport, connect func(context.Context, *http.Client, string) (Session, error), opts []Option) *Target {
	open := func(ctx context.Context, hc *http.Client, url string) (inproc.Session, error) {
		return connect(ctx, hc, url)
	}
	return newTarget(inproc.Code{Transport: transport, ConnectHTTP: open}, opts)
}

func newTarget(code inproc.Code, opts []Option) *Target {
	code.Header, code.SecondHeader = http.Header{}, http.Header{}
	if code.Path = "/mcp"; code.Transport == profile.SSE {
		code.Path = "/sse"
	}
	t := &Target{code: code, settings: testbin.Settings{
		Profile:  &profile.Profile{Side: code.Side(), Transport: code.Transport},
		Baseline: gotest.DefaultBaseline,
	}}
	for _, opt := range opts {
		opt.apply(t)
	}
	return t
}

// Fuzz is the body of a fuzz function, for go test with or without -fuzz.
func (t *Target) Fuzz(f *testing.F) {
	f.Helper()
	if t.err != nil {
		f.Fatal("mcpfuzz: ", t.err)
	}
	gotest.Run(f, &t.code, t.settings)
}

// LibFuzzer runs one input, as the whole body of a function for libFuzzer and OSS-Fuzz.
// A failing finding is confirmed, shrunk and printed, and ends the process. Accepted
// findings and the SDK's known faults do not.
func (t *Target) LibFuzzer(data []byte) int {
	if t.err != nil {
		panic("mcpfuzz: " + t.err.Error())
	}
	t.once.Do(func() { t.libFuzzer = libfuzzer.Start(&t.code, t.settings) })
	return t.libFuzzer.Run(data)
}
