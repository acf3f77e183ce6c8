//go:build !mcpgo_v0

package app

import (
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// BindsSessions says that HTTPProtected ties a session to the user who opened it.
const BindsSessions = true

func bindSessions(s *server.StreamableHTTPServer) { server.WithSessionOwner(userOf)(s) }

func resourceMetadata() http.Handler {
	return server.NewProtectedResourceMetadataHandler(server.ProtectedResourceMetadataConfig{
		Resource: catalog.ProtectedResource, AuthorizationServers: []string{catalog.Issuer}, ScopesSupported: []string{catalog.Scope},
	})
}
