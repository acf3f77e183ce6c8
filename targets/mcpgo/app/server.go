// Package app is a server and a client built on mcp-go, with as many of its
// features switched on as one program can use.
//
// Files named since_v1*.go use API that older releases lack. The file
// before_v1.go stands in for them under a build tag.
package app

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

const keepAliveInterval = 45 * time.Second

var quiet = slog.New(slog.DiscardHandler)

// ServeStdio serves one session over a pair of streams.
func ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	// Listen leaves its goroutines running until its context ends.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdio := server.NewStdioServer(newServer())
	stdio.SetErrorLogger(log.New(io.Discard, "", 0))
	return stdio.Listen(ctx, in, out)
}

// HTTP returns a Streamable HTTP server with sessions and resumable streams.
func HTTP(context.Context) (http.Handler, error) { return HTTPWith(catalog.Settings{}), nil }

// HTTPWith is HTTP with other settings.
func HTTPWith(settings catalog.Settings) http.Handler {
	opts := []server.StreamableHTTPOption{stateful(), server.WithDisableStreaming(settings.JSONReplies)}
	if settings.Stateless {
		opts[0] = server.WithStateLess(true)
	} else if !settings.NoEventStore {
		opts = append(opts, resumableOptions()...)
	}
	s := newServer()
	server.WithPaginationLimit(settings.Pages())(s)
	return streamable(s, opts...)
}

// HTTPJSON returns a Streamable HTTP server with sessions and no listening
// stream. It alone has the features that need shutting down when ctx ends.
func HTTPJSON(ctx context.Context) (http.Handler, error) {
	return managed(ctx, stateful(), server.WithDisableStreaming(true)), nil
}

// HTTPStateless returns a Streamable HTTP server without sessions.
func HTTPStateless(context.Context) (http.Handler, error) {
	return streamable(newServer(), server.WithStateLess(true), server.WithHeartbeatInterval(keepAliveInterval)), nil
}

// SSE returns a server for the legacy HTTP+SSE transport.
func SSE(context.Context) (http.Handler, error) {
	opts := append(sseOptions(), server.WithKeepAliveInterval(keepAliveInterval), server.WithAppendQueryToMessageEndpoint())
	return server.NewSSEServer(newServer(), opts...), nil
}

func stateful() server.StreamableHTTPOption {
	return server.WithSessionIdManager(&server.InsecureStatefulSessionIdManager{})
}

func streamable(s *server.MCPServer, opts ...server.StreamableHTTPOption) *server.StreamableHTTPServer {
	return server.NewStreamableHTTPServer(s, append(opts, httpOptions()...)...)
}

// newServer leaves out the recovery middleware, which would swallow the stack
// of a panic in the SDK.
func newServer(opts ...server.ServerOption) *server.MCPServer {
	hooks := loggingHooks()
	opts = append(opts,
		server.WithInstructions("A server that exists to be fuzzed."),
		server.WithToolCapabilities(true),
		server.WithPromptCapabilities(true),
		server.WithResourceCapabilities(canSubscribe, true),
		server.WithLogging(),
		server.WithElicitation(),
		server.WithRoots(),
		server.WithPaginationLimit(catalog.PageSize),
		server.WithHooks(hooks),
		server.WithToolFilter(keepAll[mcp.Tool]),
		server.WithToolHandlerMiddleware(passOn[server.ToolHandlerFunc]),
		server.WithResourceHandlerMiddleware(passOn[server.ResourceHandlerFunc]),
	)
	s := server.NewMCPServer(catalog.Name, catalog.Version, append(opts, serverOptions()...)...)
	s.EnableSampling()
	s.AddNotificationHandler("notifications/roots/list_changed", func(_ context.Context, n mcp.JSONRPCNotification) { logNotification(n) })
	s.AddTools(tools()...)
	addLibrary(s)
	extendServer(s, hooks)
	return s
}

func loggingHooks() *server.Hooks {
	hooks := new(server.Hooks)
	hooks.AddBeforeAny(func(_ context.Context, id any, method mcp.MCPMethod, _ any) {
		quiet.Debug("request", "id", id, "method", method)
	})
	hooks.AddOnSuccess(func(_ context.Context, id any, _ mcp.MCPMethod, _, _ any) { quiet.Debug("result", "id", id) })
	hooks.AddOnError(func(_ context.Context, id any, _ mcp.MCPMethod, _ any, err error) {
		quiet.Debug("error", "id", id, "error", err)
	})
	hooks.AddOnRegisterSession(func(_ context.Context, s server.ClientSession) { quiet.Debug("opened", "id", s.SessionID()) })
	hooks.AddOnUnregisterSession(func(_ context.Context, s server.ClientSession) { quiet.Debug("closed", "id", s.SessionID()) })
	return hooks
}

func logNotification(n mcp.JSONRPCNotification) {
	quiet.Debug(n.Method, "params", n.Params.AdditionalFields)
}

func keepAll[T any](_ context.Context, items []T) []T { return items }

func passOn[H any](next H) H { return next }
