//go:build mcpgo_v0

package app

import (
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// BindsSessions is false, since a session has no owner in this release.
const BindsSessions = false

func bindSessions(*server.StreamableHTTPServer) {}

func resourceMetadata() http.Handler { return http.HandlerFunc(catalog.ServeMetadata) }
