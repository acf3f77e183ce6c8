//go:build sdk_v1_1

package app

import (
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

func handshake(req *mcp.CallToolRequest) *mcp.InitializeParams {
	return cmp.Or(req.Session.InitializeParams(), &mcp.InitializeParams{})
}

// revision is the one that the client asked for, capped at the newest that
// this release can have agreed to.
func revision(req *mcp.CallToolRequest) string {
	return min(handshake(req).ProtocolVersion, "2025-06-18")
}

func capabilities(req *mcp.CallToolRequest) *mcp.ClientCapabilities {
	return cmp.Or(handshake(req).Capabilities, &mcp.ClientCapabilities{})
}

// hasRoots errs towards no: this release decodes "roots":{} as it does no roots.
func hasRoots(c *mcp.ClientCapabilities) bool { return c.Roots.ListChanged }

func hasForms(c *mcp.ClientCapabilities) bool { return c.Elicitation != nil }

func ask[P, R any](ctx context.Context, _ *mcp.CallToolRequest, send func(context.Context, P) (R, error), params P) (string, error) {
	return catalog.Describe(send(ctx, params))
}

func failure(err error) (*mcp.CallToolResult, error) { return nil, err }

func extendServer(*mcp.Server)                                            {}
func addPolling(*mcp.Server)                                              {}
func extendServerOptions(*mcp.ServerOptions)                              {}
func extendHTTPOptions(*mcp.StreamableHTTPOptions)                        {}
func keepServerAlive(*mcp.ServerOptions)                                  {}
func keepClientAlive(*mcp.ClientOptions)                                  {}
func extendClientOptions(*mcp.ClientOptions)                              {}
func extendHTTPClient(*mcp.StreamableClientTransport, *mcp.ClientOptions) {}
