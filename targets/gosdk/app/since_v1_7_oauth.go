//go:build !sdk_v1_1

package app

import (
	"context"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// ConnectHTTPOAuth is [ConnectHTTP] for a client that signs in when the server asks it to.
func ConnectHTTPOAuth(ctx context.Context, hc *http.Client, url string, browser catalog.Browser) (*session.Session, error) {
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		Client:                         hc,
		RequestRefreshToken:            true,
		ClientIDMetadataDocumentConfig: &auth.ClientIDMetadataDocumentConfig{URL: catalog.ClientIDURL},
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: catalog.Name, RedirectURIs: []string{catalog.RedirectURI}, GrantTypes: []string{"authorization_code", "refresh_token"},
		}},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			back, err := browser(ctx, hc, args.URL)
			if err == nil && back.Has("error") {
				err = errors.New("the authorization was refused")
			}
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, err
		},
	})
	if err != nil {
		return nil, err
	}
	transport, opts := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: hc}, clientOptions()
	extendHTTPClient(transport, opts)
	transport.OAuthHandler = handler
	return connect(ctx, transport, opts)
}
