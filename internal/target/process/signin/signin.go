// Package signin gets bearer tokens for a protected server, with no person and no browser: by client credentials,
// or from a test authorization server that approves by itself. It contacts only the target's origin and those that the user names.
package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

// Options are what the user says about signing in.
type Options struct {
	// Servers are the URLs of the authorization servers that may be contacted, besides the target's origin.
	Servers []string
	// Accounts are the clients of the first user and the second. Without the first, a client is registered.
	Accounts [2]Account
	// Scope replaces the scopes that the target asks for.
	Scope string
}

// An Account is a client of an authorization server.
type Account struct{ ID, Secret string }

// Given reports whether the user has asked to sign in.
func (o Options) Given() bool { return len(o.Servers) > 0 || o.Accounts[0].ID != "" || o.Scope != "" }

// A Client signs in to the processes of one target.
type Client struct {
	Options
	// Header goes with the requests to the target's endpoint.
	Header http.Header
	// Hide is told each secret before it is used.
	Hide func(secret string)

	// registered outlives a process of the target, since the authorization server may, and may limit registrations.
	registered atomic.Pointer[registration]
}

// A Session holds the tokens for one process, which may have forgotten those of the one before. It is safe for concurrent use.
type Session struct {
	client   *Client
	endpoint *url.URL
	origins  origins

	mu       sync.Mutex
	server   serverMetadata
	resource string
	scopes   []string
	grants   [2]*grant
	// lesser holds the tokens that fall short. An entry is nil if there is none to be had.
	lesser map[string]*grant
}

// A grant is a token, and the client that it was issued to.
type grant struct {
	*oauth2.Token
	account Account
	issued  time.Time
}

// due reports whether half of the token's life has passed.
func (g *grant) due() bool {
	return !g.Expiry.IsZero() && time.Since(g.issued) > g.Expiry.Sub(g.issued)/2
}

// NewSession returns a session for the server at a URL. It contacts nobody.
func (c *Client) NewSession(endpoint *url.URL) *Session {
	bare := *endpoint
	bare.User = nil // which net/http would send as a password
	s := &Session{client: c, endpoint: &bare, origins: origins{&bare}, lesser: map[string]*grant{}}
	for _, text := range c.Servers {
		if u, err := url.Parse(text); err == nil {
			s.origins = append(s.origins, u)
		}
	}
	return s
}

// Token returns a user's token and when it expires, if that is known. It signs in if need be. A second user without an account has none:
// a server that approves by itself may well approve for the same person each time.
func (s *Session) Token(ctx context.Context, user int) (token string, expiry time.Time, err error) {
	if user == 1 && s.client.Accounts[1].ID == "" {
		return "", time.Time{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.grants[user]; old == nil || old.due() {
		g, err := s.renew(ctx, user, old)
		if err != nil {
			return "", time.Time{}, explain(err)
		}
		s.grants[user] = g
	}
	return s.grants[user].AccessToken, s.grants[user].Expiry, nil
}

// Forget drops a token that the target has refused, unless it has been replaced.
func (s *Session) Forget(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for user, g := range s.grants {
		if g != nil && g.AccessToken == token {
			s.grants[user] = nil
		}
	}
}

func (s *Session) renew(ctx context.Context, user int, old *grant) (*grant, error) {
	if s.resource == "" {
		if err := s.discover(ctx); err != nil {
			return nil, err
		}
	}
	if old != nil && old.RefreshToken != "" {
		if g, err := s.refresh(ctx, old); err == nil {
			return g, nil
		}
	}
	g, err := s.obtain(ctx, user, s.resource, s.scopes)
	if err == nil && user == 1 && s.grants[0] != nil {
		if subject := jwtClaims(g.AccessToken).Subject; g.AccessToken == s.grants[0].AccessToken ||
			subject != "" && subject == jwtClaims(s.grants[0].AccessToken).Subject {
			return nil, errors.New("the two clients get tokens for the same user: give --oauth-second-client a client of another")
		}
	}
	return g, err
}

// explain leaves out the wrapping of net/http, and the body that package oauth2 quotes.
func explain(err error) error {
	if forbidden := (forbiddenError{}); errors.As(err, &forbidden) {
		return forbidden
	}
	if refusal := (*oauth2.RetrieveError)(nil); errors.As(err, &refusal) {
		return fmt.Errorf("the token endpoint answers HTTP %d %s %s", refusal.Response.StatusCode, refusal.ErrorCode, refusal.ErrorDescription)
	}
	return err
}

func (s *Session) unredirected() *http.Client {
	client := s.origins.client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}
