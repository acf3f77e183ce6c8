package catalog

import (
	"context"
	"net/http"
	"net/url"
)

// A Browser opens an authorization URL, and returns the query of the redirect.
type Browser func(ctx context.Context, hc *http.Client, authorizationURL string) (url.Values, error)

// What the clients that sign in say of themselves. Nothing is served at either URL.
const (
	RedirectURI = "http://127.0.0.1/callback"
	ClientIDURL = "https://client.invalid/metadata.json"
)
