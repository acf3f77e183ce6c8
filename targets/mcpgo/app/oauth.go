package app

import (
	"context"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// ConnectHTTPOAuth is [ConnectHTTPStateless] for a client that signs in. The SDK sends nothing without a token, and leaves it
// to the application to get one. As in its example, this one does so when connecting or a call fails for want of one, and tries once more.
func ConnectHTTPOAuth(ctx context.Context, hc *http.Client, url string, browser catalog.Browser) (*session.Session, error) {
	config := transport.OAuthConfig{
		HTTPClient:  hc,
		RedirectURI: catalog.RedirectURI,
		Scopes:      []string{"files:read"},
		PKCEEnabled: true,
		TokenStore:  transport.NewMemoryTokenStore(),
	}
	t, err := transport.NewStreamableHTTP(
		url,
		transport.WithHTTPOAuth(config),
		transport.WithHTTPBasicClient(hc),
		transport.WithHTTPLogger(sdkLogger),
	)
	if err != nil {
		return nil, err
	}
	return connect(ctx, &signingIn{t, hc, browser, make(chan struct{}, 1)})
}

// signingIn is a transport that signs in, and sends a request again, when that is refused.
type signingIn struct {
	*transport.StreamableHTTP
	hc      *http.Client
	browser catalog.Browser
	// turn is held for a sign-in, since the SDK's handler remembers only one.
	turn chan struct{}
}

func (t *signingIn) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := t.StreamableHTTP.SendRequest(ctx, request)
	if !client.IsOAuthAuthorizationRequiredError(err) {
		return response, err
	}
	if err := t.signIn(ctx); err != nil {
		return nil, err
	}
	return t.StreamableHTTP.SendRequest(ctx, request)
}

func (t *signingIn) signIn(ctx context.Context) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	handler := t.GetOAuthHandler()
	verifier, err := client.GenerateCodeVerifier()
	state, stateErr := client.GenerateState()
	if err = errors.Join(err, stateErr); err == nil && handler.GetClientID() == "" {
		err = handler.RegisterClient(ctx, catalog.Name)
	}
	if err != nil {
		return err
	}
	address, err := handler.GetAuthorizationURL(ctx, state, client.GenerateCodeChallenge(verifier))
	if err != nil {
		return err
	}
	back, err := t.browser(ctx, t.hc, address)
	if err != nil {
		return err
	}
	return redeem(ctx, handler, back, verifier)
}
