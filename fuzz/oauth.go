package fuzz

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Authorize stands in for the browser and the user of a client that signs in with OAuth. It opens authorizationURL
// with hc, the client that [HTTPClient] or [SSEClient] hands out, and returns the query that the redirect URI
// would get: code, state and iss, or an error code. It does not follow the redirect.
func Authorize(ctx context.Context, hc *http.Client, authorizationURL string) (url.Values, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, authorizationURL, nil)
	if err != nil {
		return nil, err
	}
	browser := *hc
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := browser.Do(r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	back, err := resp.Location()
	if err != nil {
		return nil, fmt.Errorf("the authorization endpoint answers HTTP %d, and does not redirect", resp.StatusCode)
	}
	return back.Query(), nil
}
