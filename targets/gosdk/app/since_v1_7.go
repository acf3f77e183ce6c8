//go:build !sdk_v1_1

package app

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// Keep-alive never gives up, since closing a stuck session would hide the fault.
const (
	keepAliveInterval = 45 * time.Second
	keepAliveMisses   = math.MaxInt32
)

var schemas = mcp.NewSchemaCache()

func revision(req *mcp.CallToolRequest) string { return req.ProtocolVersion() }

// capabilities returns what the client declared. The result is never nil.
func capabilities[P mcp.Params](req *mcp.ServerRequest[P]) *mcp.ClientCapabilities {
	if declared := req.ClientCapabilities(); declared != nil {
		return declared
	}
	return &mcp.ClientCapabilities{}
}

func hasRoots(c *mcp.ClientCapabilities) bool { return c.RootsV2 != nil }

func hasForms(c *mcp.ClientCapabilities) bool {
	return c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

func hasPages(c *mcp.ClientCapabilities) bool {
	return c.Elicitation != nil && c.Elicitation.URL != nil
}

func extendServerOptions(opts *mcp.ServerOptions) {
	opts.SchemaCache = schemas
	opts.Capabilities = &mcp.ServerCapabilities{Logging: &mcp.LoggingCapabilities{}}
	opts.Capabilities.AddExtension("invalid.example/echo", nil)
}

func extendHTTPOptions(opts *mcp.StreamableHTTPOptions) { opts.PropagateRequestCancellation = true }

func keepServerAlive(opts *mcp.ServerOptions) {
	opts.KeepAlive, opts.KeepAliveFailureThreshold = keepAliveInterval, keepAliveMisses
}

func keepClientAlive(opts *mcp.ClientOptions) {
	opts.KeepAlive, opts.KeepAliveFailureThreshold = keepAliveInterval, keepAliveMisses
}

func extendClientOptions(opts *mcp.ClientOptions) {
	opts.Logger = quiet
	opts.Capabilities = &mcp.ClientCapabilities{
		RootsV2:     &mcp.RootCapabilities{ListChanged: true},
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}
	opts.ElicitationCompleteHandler = func(_ context.Context, req *mcp.ElicitationCompleteNotificationRequest) {
		quiet.Info("elicitation complete", "id", req.Params.ElicitationID)
	}
}

// extendHTTPClient adds authorization, and swaps the sampling handler for the
// kind that takes tools. A client can have only one of the two kinds.
func extendHTTPClient(transport *mcp.StreamableClientTransport, opts *mcp.ClientOptions) {
	transport.OAuthHandler = fixedToken{}
	opts.CreateMessageHandler = nil
	opts.CreateMessageWithToolsHandler = func(
		_ context.Context, req *mcp.CreateMessageWithToolsRequest,
	) (*mcp.CreateMessageWithToolsResult, error) {
		quiet.Info("sampling", "messages", len(req.Params.Messages), "tools", len(req.Params.Tools))
		content := []mcp.Content{&mcp.TextContent{Text: catalog.Answer}}
		return &mcp.CreateMessageWithToolsResult{Role: "assistant", Model: catalog.Model, Content: content}, nil
	}
}

// fixedToken authorizes without asking any other server.
type fixedToken struct{}

func (fixedToken) TokenSource(context.Context) (oauth2.TokenSource, error) {
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "placeholder"}), nil
}

func (fixedToken) Authorize(_ context.Context, _ *http.Request, resp *http.Response) error {
	return resp.Body.Close()
}
