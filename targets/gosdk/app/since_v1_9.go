//go:build !sdk_v1_1 && !sdk_v1_7

package app

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

func allowCaching(opts *mcp.ServerOptions) {
	opts.SetCacheable = func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) {
		c.TTLMs, c.CacheScope = 1000, "private"
	}
}

func observeRequests(opts *mcp.StreamableHTTPOptions) {
	opts.OnRequestSummary = ignore[mcp.StreamableHTTPRequestSummary]
}

func completeElicitation(ctx context.Context, ss *mcp.ServerSession, id string) error {
	return ss.NotifyElicitationComplete(ctx, &mcp.ElicitationCompleteParams{ElicitationID: id})
}

// addSessionNotices adds a tool that tells only its caller of changes.
func addSessionNotices(s *mcp.Server) {
	addTextTool(s, catalog.Announce, func(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
		ss := req.Session
		return "announced", errors.Join(
			ss.NotifyToolListChanged(ctx, nil),
			ss.NotifyPromptListChanged(ctx, nil),
			ss.NotifyResourceListChanged(ctx, nil),
			ss.NotifyResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: catalog.ReadmeURI}),
		)
	})
}

func addDiscover(methods session.Methods, cs *mcp.ClientSession) {
	methods["server/discover"] = session.Typed(cs.Discover)
}
