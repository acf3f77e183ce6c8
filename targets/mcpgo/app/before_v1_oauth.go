//go:build mcpgo_v0

package app

import (
	"context"
	"net/url"

	"github.com/mark3labs/mcp-go/client/transport"
)

func redeem(ctx context.Context, handler *transport.OAuthHandler, redirect url.Values, verifier string) error {
	return handler.ProcessAuthorizationResponse(ctx, redirect.Get("code"), redirect.Get("state"), verifier)
}
