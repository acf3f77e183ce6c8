//go:build !sdk_v1_1

package app

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// BindsSessions says that HTTPProtected ties a session to the user who opened it.
const BindsSessions = true

func ofUser(user string, info *auth.TokenInfo) *auth.TokenInfo {
	info.UserID = user
	return info
}

func resourceMetadata() http.Handler {
	return auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: catalog.ProtectedResource, AuthorizationServers: []string{catalog.Issuer}, ScopesSupported: []string{catalog.Scope},
	})
}
