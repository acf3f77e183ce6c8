//go:build mcpgo_v0

package app

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// This release does not serve resources/subscribe.
const canSubscribe = false

var sdkLogger silence

type silence struct{}

func (silence) Infof(string, ...any)  {}
func (silence) Errorf(string, ...any) {}

// revision is unknown to this release's handlers, so they keep to the oldest.
func revision(context.Context) string { return "2024-11-05" }

// capabilities returns what the client declared. This release's Streamable HTTP
// sessions do not record that, so there a handler can only try.
func capabilities(ctx context.Context) mcp.ClientCapabilities {
	if s, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return s.GetClientCapabilities()
	}
	return mcp.ClientCapabilities{Sampling: &struct{}{}, Elicitation: &struct{}{}, Roots: &struct {
		ListChanged bool `json:"listChanged,omitempty"`
	}{}}
}

func hasForms(c mcp.ClientCapabilities) bool { return c.Elicitation != nil }

func ask[Q, R any](ctx context.Context, _ mcp.CallToolRequest, send func(context.Context, Q) (R, error), request Q) (string, error) {
	return catalog.Describe(send(ctx, request))
}

func failure(err error) *mcp.CallToolResult { return mcp.NewToolResultError(err.Error()) }

func httpOptions() []server.StreamableHTTPOption {
	return []server.StreamableHTTPOption{server.WithLogger(sdkLogger)}
}

func managed(_ context.Context, opts ...server.StreamableHTTPOption) http.Handler {
	return streamable(newServer(), opts...)
}

func serverOptions() []server.ServerOption                 { return nil }
func resumableOptions() []server.StreamableHTTPOption      { return nil }
func sseOptions() []server.SSEOption                       { return nil }
func extendServer(*server.MCPServer, *server.Hooks)        {}
func clientOptions() []client.ClientOption                 { return nil }
func clientCapabilities() mcp.ClientCapabilities           { return mcp.ClientCapabilities{} }
func logged(t transport.Interface) transport.Interface     { return t }
func listen(context.Context, *client.Client) (stop func()) { return func() {} }
func extendMethods(session.Methods, *client.Client)        {}
