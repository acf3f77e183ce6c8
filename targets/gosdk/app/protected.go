package app

import (
	"context"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// HTTPProtected is HTTPWith behind the SDK's check of bearer tokens.
func HTTPProtected(settings catalog.Settings) http.Handler {
	opts := &auth.RequireBearerTokenOptions{ResourceMetadataURL: catalog.MetadataURL, Scopes: []string{catalog.Scope}}
	return catalog.Protected(auth.RequireBearerToken(verifyToken, opts)(HTTPWith(settings)), resourceMetadata())
}

func verifyToken(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	user, valid := catalog.Users[token]
	if !valid {
		return nil, auth.ErrInvalidToken
	}
	return ofUser(user, &auth.TokenInfo{Scopes: []string{catalog.Scope}, Expiration: time.Now().Add(time.Hour)}), nil
}
