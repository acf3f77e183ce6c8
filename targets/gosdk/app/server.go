// Package app is a server and a client built on the official Go SDK, with as
// many of its features switched on as one program can use.
//
// Files named since_VERSION.go use API that older releases lack. Files named
// before_VERSION.go stand in for them under a build tag.
package app

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	identity = &mcp.Implementation{Name: catalog.Name, Version: catalog.Version}
)

// ServeStdio serves one session over a pair of streams.
func ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	return newServer(serverOptions()).Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
}

// HTTP returns a Streamable HTTP server with sessions and resumable streams.
func HTTP(context.Context) (http.Handler, error) { return HTTPWith(catalog.Settings{}), nil }

// HTTPWith is HTTP with other settings.
func HTTPWith(settings catalog.Settings) http.Handler {
	opts := &mcp.StreamableHTTPOptions{Stateless: settings.Stateless, JSONResponse: settings.JSONReplies}
	if !settings.NoEventStore && !settings.Stateless && !settings.JSONReplies {
		store := mcp.NewMemoryEventStore(nil)
		store.SetMaxBytes(1 << 20) // the largest results overflow it
		opts.EventStore = store
	}
	return streamable(opts, settings.Pages())
}

// HTTPJSON returns a Streamable HTTP server with sessions that replies in JSON.
// Its sessions expire, but too late for that to cover up a leak.
func HTTPJSON(context.Context) (http.Handler, error) {
	return streamable(&mcp.StreamableHTTPOptions{JSONResponse: true, SessionTimeout: 24 * time.Hour}, catalog.PageSize), nil
}

// HTTPStateless returns a Streamable HTTP server without sessions. It is the
// only HTTP mode in which the SDK speaks 2026-07-28.
func HTTPStateless(context.Context) (http.Handler, error) {
	return streamable(&mcp.StreamableHTTPOptions{Stateless: true}, catalog.PageSize), nil
}

// SSE returns a server for the legacy HTTP+SSE transport. It alone sends
// keep-alive pings, because it always has a stream to send them on and never
// speaks a revision without ping.
func SSE(context.Context) (http.Handler, error) {
	opts := serverOptions()
	keepServerAlive(opts)
	return mcp.NewSSEHandler(always(newServer(opts)), nil), nil
}

func streamable(opts *mcp.StreamableHTTPOptions, pageSize int) http.Handler {
	opts.Logger = quiet
	extendHTTPOptions(opts)
	observeRequests(opts)
	serverOpts := serverOptions()
	serverOpts.PageSize = pageSize
	s := newServer(serverOpts)
	if opts.EventStore != nil {
		addPolling(s)
	}
	return mcp.NewStreamableHTTPHandler(always(s), opts)
}

func always(s *mcp.Server) func(*http.Request) *mcp.Server {
	return func(*http.Request) *mcp.Server { return s }
}

func serverOptions() *mcp.ServerOptions {
	opts := &mcp.ServerOptions{
		Instructions:                "A server that exists to be fuzzed.",
		Logger:                      quiet,
		PageSize:                    catalog.PageSize,
		CompletionHandler:           complete,
		SubscribeHandler:            func(_ context.Context, req *mcp.SubscribeRequest) error { return checkURI(req.Params.URI) },
		UnsubscribeHandler:          func(_ context.Context, req *mcp.UnsubscribeRequest) error { return checkURI(req.Params.URI) },
		InitializedHandler:          ignore[*mcp.InitializedRequest],
		RootsListChangedHandler:     ignore[*mcp.RootsListChangedRequest],
		ProgressNotificationHandler: ignore[*mcp.ProgressNotificationServerRequest],
	}
	extendServerOptions(opts)
	allowCaching(opts)
	return opts
}

func newServer(opts *mcp.ServerOptions) *mcp.Server {
	s := mcp.NewServer(identity, opts)
	s.AddReceivingMiddleware(logMethods)
	s.AddSendingMiddleware(logMethods)
	addTools(s)
	addLibrary(s)
	extendServer(s)
	addSessionNotices(s)
	return s
}

func ignore[R any](context.Context, R) {}

func logMethods(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		quiet.DebugContext(ctx, method, "session", req.GetSession().ID())
		return next(ctx, method, req)
	}
}
