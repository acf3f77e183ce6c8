//go:build !mcpgo_v0

package app

import (
	"context"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/mark3labs/mcp-go/tracing"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

const canSubscribe = true

var (
	sdkLogger = quiet
	cors      = []server.CORSOption{server.WithCORSAllowedOrigins("http://localhost"), server.WithCORSMaxAge(60)}
	metadata  = server.ProtectedResourceMetadataConfig{
		Resource:             "https://server.invalid",
		AuthorizationServers: []string{"https://sign-in.invalid"},
	}
)

func revision(ctx context.Context) string { return server.RequestProtocolVersion(ctx) }

// capabilities returns what the client declared, in the request or its handshake.
func capabilities(ctx context.Context) mcp.ClientCapabilities {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientCapabilities != nil {
		return *info.ClientCapabilities
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientCapabilities()
	}
	return mcp.ClientCapabilities{}
}

func hasForms(c mcp.ClientCapabilities) bool {
	return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

func serverOptions() []server.ServerOption {
	return []server.ServerOption{
		server.WithLogger(quiet),
		server.WithTracer(tracing.NoopTracer()),
		server.WithPropagator(tracing.NoopPropagator()),
		server.WithMetaPropagator(tracing.NoopMetaPropagator()),
		server.WithInputSchemaValidation(),
		server.WithOutputSchemaValidation(),
		server.WithToolResultSizeLimit(1 << 20), // the largest results exceed it
		server.WithCacheHints(1000, mcp.CacheScopePrivate),
		server.WithTaskCapabilities(true, true, true),
		server.WithMaxConcurrentTasks(8),
		server.WithTaskHooks(&server.TaskHooks{OnTaskStatusChanged: []server.OnTaskStatusChangedHookFunc{logTask}}),
		server.WithCompletions(),
		server.WithPromptCompletionProvider(topics{}),
		server.WithResourceCompletionProvider(topics{}),
		server.WithPromptFilter(keepAll[mcp.Prompt]),
		server.WithPromptHandlerMiddleware(passOn[server.PromptHandlerFunc]),
	}
}

func httpOptions() []server.StreamableHTTPOption {
	return []server.StreamableHTTPOption{
		server.WithStreamableHTTPLogger(quiet),
		server.WithStreamableHTTPCORS(cors...),
		server.WithProtectedResourceMetadata(metadata),
	}
}

func resumableOptions() []server.StreamableHTTPOption {
	return []server.StreamableHTTPOption{server.WithEventStore(server.NewInMemoryEventStore())}
}

func sseOptions() []server.SSEOption {
	return []server.SSEOption{server.WithSSECORS(cors...), server.WithSSEProtectedResourceMetadata(metadata)}
}

// managed returns a server with a rate limit and expiring sessions, whose
// background work stops when ctx ends. Sessions expire too late for that to
// cover up a leak.
func managed(ctx context.Context, opts ...server.StreamableHTTPOption) http.Handler {
	s := newServer(server.WithRateLimit(server.RateLimitOpts{PerSessionRPS: 100, PerSessionBurst: 100, GlobalRPS: 1000, GlobalBurst: 1000}))
	handler := streamable(s, append(opts, server.WithSessionIdleTTL(24*time.Hour))...)
	context.AfterFunc(ctx, func() {
		// Both fail only for a server that has a listener of its own.
		_, _ = handler.Shutdown(context.WithoutCancel(ctx)), s.Close()
	})
	return handler
}

func logTask(_ context.Context, m server.TaskMetrics) {
	quiet.Debug("task", "id", m.TaskID, "status", m.Status)
}

// topics completes any argument with the catalog's topics.
type topics struct{}

func (topics) CompletePromptArgument(
	_ context.Context, _ string, arg mcp.CompleteArgument, _ mcp.CompleteContext,
) (*mcp.Completion, error) {
	values := catalog.Complete(arg.Value)
	return &mcp.Completion{Values: values, Total: len(values)}, nil
}

func (t topics) CompleteResourceArgument(
	ctx context.Context, uri string, arg mcp.CompleteArgument, known mcp.CompleteContext,
) (*mcp.Completion, error) {
	return t.CompletePromptArgument(ctx, uri, arg, known)
}
