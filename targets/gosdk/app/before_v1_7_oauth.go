//go:build sdk_v1_1

package app

import (
	"context"
	"net/http"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// ConnectHTTPOAuth does not sign in, since these releases have no handler for it.
func ConnectHTTPOAuth(ctx context.Context, hc *http.Client, url string, _ catalog.Browser) (*session.Session, error) {
	return ConnectHTTP(ctx, hc, url)
}
