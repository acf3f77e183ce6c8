package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// ErrNoServer means that the target names no authorization server, as one with a static key does not.
var ErrNoServer = errors.New("the server names no authorization server")

// resourceMetadata is that of RFC 9728.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// serverMetadata is that of RFC 8414.
type serverMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Registration  string   `json:"registration_endpoint"`
	Introspection string   `json:"introspection_endpoint"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
}

// discover finds the authorization server, and the resource and scopes to ask it for.
func (s *Session) discover(ctx context.Context) error {
	challenge, err := s.challenge(ctx)
	if err != nil {
		return err
	}
	paths := transcript.ResourceMetadataPaths(s.endpoint)
	var forbidden error
	if text := challenge["resource_metadata"]; text != "" {
		named, err := s.endpoint.Parse(text)
		if err != nil {
			return fmt.Errorf("the resource_metadata of the server's 401: %w", err)
		}
		if _, forbidden = s.origins.find(named); forbidden != nil { // a server may give its public name
			text = named.RequestURI()
		}
		paths = slices.Insert(paths, 0, text)
	}
	resource, _ := first(ctx, s, s.endpoint, paths, func(m resourceMetadata) bool { return len(m.Servers) > 0 })
	// In 2025-03-26 the target's origin is the authorization server. Later servers often keep a copy of its metadata there.
	atOrigin, _ := first(ctx, s, s.endpoint, []string{transcript.ServerMetadataPath}, hasTokenEndpoint)
	issuers := resource.Servers
	if len(issuers) == 0 && atOrigin.Token == "" {
		if issuers = s.client.Servers; len(issuers) == 0 {
			return cmp.Or(forbidden, ErrNoServer)
		}
	}
	if s.server = atOrigin; len(issuers) > 0 {
		if s.server, err = s.describe(ctx, issuers); err != nil {
			return err
		}
	}
	if s.server.Introspection == "" && atOrigin.Issuer == s.server.Issuer {
		s.server.Introspection = atOrigin.Introspection
	}
	s.resource = cmp.Or(resource.Resource, (&url.URL{Scheme: s.endpoint.Scheme, Host: s.endpoint.Host, Path: s.endpoint.Path}).String())
	s.scopes = strings.Fields(cmp.Or(s.client.Scope, challenge["scope"], strings.Join(resource.Scopes, " ")))
	return nil
}

func hasTokenEndpoint(m serverMetadata) bool { return m.Token != "" }

// challenge returns what the target says to a caller without a token. A ping starts no session, and a GET is for the legacy transport.
func (s *Session) challenge(ctx context.Context) (map[string]string, error) {
	for _, try := range [][2]string{{http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`}, {http.MethodGet, ""}} {
		request, err := http.NewRequestWithContext(ctx, try[0], s.endpoint.String(), strings.NewReader(try[1]))
		if err != nil {
			return nil, err
		}
		maps.Copy(request.Header, s.client.Header)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		response, err := s.unredirected().Do(request)
		if err != nil {
			return nil, err
		}
		if _ = response.Body.Close(); response.StatusCode == http.StatusUnauthorized {
			return transcript.BearerChallenge(response.Header), nil
		}
	}
	return nil, nil
}

// describe fetches the metadata of the first issuer that may be contacted.
func (s *Session) describe(ctx context.Context, issuers []string) (m serverMetadata, err error) {
	for _, text := range issuers {
		issuer, problem := url.Parse(text)
		if problem == nil {
			_, problem = s.origins.find(issuer)
		}
		if err = cmp.Or(err, problem); problem != nil {
			continue
		}
		path, openID := strings.TrimSuffix(issuer.EscapedPath(), "/"), transcript.OpenIDMetadataPath
		paths := slices.Compact([]string{transcript.ServerMetadataPath + path, openID + path, path + openID})
		if m, err = first(ctx, s, issuer, paths, hasTokenEndpoint); err != nil {
			err = fmt.Errorf("the metadata of the authorization server %s: %w", text, err)
		}
		return m, err
	}
	return m, err
}

// first returns the first document that will do, or else the first error.
func first[T any](ctx context.Context, s *Session, base *url.URL, paths []string, willDo func(T) bool) (none T, err error) {
	for _, path := range paths {
		var doc T
		u, problem := base.Parse(path)
		if problem == nil {
			problem = s.exchangeJSON(ctx, http.MethodGet, u.String(), nil, "", &doc)
		}
		if problem == nil && willDo(doc) {
			return doc, nil
		}
		err = cmp.Or(err, problem, fmt.Errorf("%s lacks a member that it needs", path))
	}
	return none, err
}

const maxBody = 1 << 20

// exchangeJSON makes a request, and decodes a 2xx response into result.
func (s *Session) exchangeJSON(ctx context.Context, verb, address string, header http.Header, body string, result any) error {
	request, err := http.NewRequestWithContext(ctx, verb, address, strings.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Accept", "application/json")
	response, err := s.origins.client().Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if transcript.MediaType(response.Header) == "text/event-stream" { // which may have no end
		return fmt.Errorf("%s %s gets an event stream", verb, address)
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s gets %s", verb, address, describeResponse(response))
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(result); err != nil {
		return fmt.Errorf("%s %s: %w", verb, address, err)
	}
	return nil
}

// describeResponse quotes only the members of an OAuth error, since the rest of a body may be anything.
func describeResponse(response *http.Response) string {
	var failure struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(&failure) // it may be no JSON
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s %s", response.StatusCode, failure.Code, failure.Description))
}
