package signin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// redirectURI is never contacted: the code is read from the redirect that leads there.
const redirectURI = "http://localhost:1/mcpfuzz/callback"

const needsAccount = "give --oauth-client, or a token with --header 'Authorization: Bearer TOKEN'"

// A registration is a client that an authorization server has registered.
type registration struct {
	issuer string
	Account
}

// obtain gets a new token for a user.
func (s *Session) obtain(ctx context.Context, user int, resource string, scopes []string) (*grant, error) {
	if account := s.client.Accounts[user]; account.ID != "" {
		return s.requestToken(ctx, account, scopes, url.Values{"resource": {resource}})
	}
	if known := s.client.registered.Load(); known != nil && known.issuer == s.server.Issuer {
		// A server that has been restarted no longer knows the client.
		if g, err := s.authorize(ctx, known.Account, resource, scopes); err == nil || s.grants[0] != nil && !s.grants[0].due() {
			return g, err
		}
	}
	account, err := s.register(ctx)
	if err != nil {
		return nil, err
	}
	s.client.registered.Store(&registration{s.server.Issuer, account})
	return s.authorize(ctx, account, resource, scopes)
}

func (s *Session) register(ctx context.Context) (Account, error) {
	if s.server.Registration == "" || s.server.Authorization == "" {
		return Account{}, errors.New("the authorization server registers no clients: " + needsAccount)
	}
	method := "client_secret_basic"
	for _, preferred := range []string{"client_secret_post", "none"} {
		if slices.Contains(s.server.AuthMethods, preferred) {
			method = preferred
		}
	}
	request, _ := json.Marshal(map[string]any{ // strings always encode
		"client_name": "mcpfuzz", "application_type": "native", "redirect_uris": []string{redirectURI}, "token_endpoint_auth_method": method,
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"}, "scope": strings.Join(s.scopes, " "),
	})
	var client struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if err := s.exchangeJSON(ctx, http.MethodPost, s.server.Registration, header, string(request), &client); err != nil {
		return Account{}, fmt.Errorf("registering a client: %w", err)
	}
	s.client.Hide(client.Secret)
	return Account(client), nil
}

// authorize goes through the code flow as a browser would, if no page is shown.
func (s *Session) authorize(ctx context.Context, account Account, resource string, scopes []string) (*grant, error) {
	config := oauth2.Config{ClientID: account.ID, RedirectURL: redirectURI, Scopes: scopes}
	config.Endpoint.AuthURL = s.server.Authorization
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	address := config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", resource))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	var answer url.Values
	browser := s.origins.client()
	browser.Jar, _ = cookiejar.New(nil) // which cannot fail
	browser.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if strings.HasPrefix(next.URL.String(), redirectURI) {
			answer = next.URL.Query()
		}
		if answer != nil || len(earlier) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch s.client.Hide(answer.Get("code")); {
	case answer == nil:
		return nil, fmt.Errorf("the authorization server does not approve by itself, but answers %s: %s",
			describeResponse(response), needsAccount)
	case answer.Get("code") == "":
		return nil, fmt.Errorf("the authorization server refuses: %s %s", answer.Get("error"), answer.Get("error_description"))
	case answer.Get("state") != state:
		return nil, errors.New("the authorization server redirects with another state than it was given")
	}
	return s.requestToken(ctx, account, nil, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {verifier},
		"redirect_uri": {redirectURI}, "resource": {resource},
	})
}

func (s *Session) refresh(ctx context.Context, old *grant) (*grant, error) {
	return s.requestToken(ctx, old.account, nil, url.Values{
		"grant_type": {"refresh_token"}, "refresh_token": {old.RefreshToken}, "resource": {s.resource},
	})
}

// requestToken uses client credentials, unless params name another grant. oauth2.Config could not send the resource with a refresh.
func (s *Session) requestToken(ctx context.Context, account Account, scopes []string, params url.Values) (*grant, error) {
	config := clientcredentials.Config{
		ClientID: account.ID, ClientSecret: account.Secret, TokenURL: s.server.Token, Scopes: scopes, EndpointParams: params,
	}
	methods := s.server.AuthMethods
	if account.Secret == "" || slices.Contains(methods, "client_secret_post") && !slices.Contains(methods, "client_secret_basic") {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	issued := time.Now()
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, s.origins.client()))
	if err != nil {
		return nil, err
	}
	s.client.Hide(token.AccessToken)
	s.client.Hide(token.RefreshToken)
	if strings.ContainsFunc(token.AccessToken, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the access token has characters that no header can hold")
	}
	if expires := jwtClaims(token.AccessToken).Expires; token.Expiry.IsZero() && expires > 0 {
		token.Expiry = time.Unix(int64(expires), 0)
	}
	return &grant{token, account, issued}, nil
}
