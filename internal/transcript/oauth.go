package transcript

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// OAuth is what passed between a client and the peer as resource server and authorization server. None of it is among the
// session's streams and messages: a request that is refused for its token never reaches the MCP server.
type OAuth struct {
	// Origin is that of the peer's listener, and Resource the URL of its MCP endpoint.
	Origin, Resource string
	Exchanges        []*OAuthExchange
}

// OAuthAdmitted is the Method of an MCP request that a protected server let through.
const OAuthAdmitted = "oauth/admitted"

// BadOAuth is the flaw of an answer in a sign-in that is not proved to be one that a correct server may give.
const BadOAuth Flaw = "bad-oauth-answer"

// The well-known paths of RFC 9728, RFC 8414 and OpenID Connect.
const (
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	ServerMetadataPath   = "/.well-known/oauth-authorization-server"
	OpenIDMetadataPath   = "/.well-known/openid-configuration"
)

// An OAuthExchange is one HTTP request of a client that signs in, and the peer's answer.
// The request may hold the user's own credentials, so no text is made of its Header, Params or Body as a whole.
type OAuthExchange struct {
	// Method is the one by which a reply step names the answer, or OAuthAdmitted.
	Method     string
	Verb, Path string
	Header     http.Header
	// Params are those of the query and of a form, and Body is that of a registration.
	Params url.Values
	Body   *jsontree.Value
	// Issuer is the authorization server that the path belongs to.
	Issuer string

	Opened, Answered Moment
	Status           int
	// Sent is the answer as an object: a document, or the parameters of a challenge or a redirect.
	Sent *jsontree.Value
	// Changed names the members of Sent that a correct peer would have left as they were, and "status" if that differs.
	Changed []string
	// Garbled says that there is no telling what a client made of Sent: it was cut, say, or has a member twice.
	Garbled bool
	// Stalled says that the answer stopped in the middle, for good.
	Stalled bool
}

// Is reports whether the exchange has one of the methods.
func (x *OAuthExchange) Is(methods ...string) bool { return slices.Contains(methods, x.Method) }

// ForMCP reports whether the request was for the MCP endpoint.
func (x *OAuthExchange) ForMCP() bool {
	return x.Is(OAuthAdmitted, testcase.OAuthChallenge, testcase.OAuthStepUp)
}

// Grants reports whether the answer gives the client a token.
func (x *OAuthExchange) Grants() bool {
	return x.Is(testcase.OAuthToken, testcase.OAuthRefresh) && x.Status/100 == 2 && x.Sent.Get("access_token").Str() != ""
}

// Bearer returns the token in the request's Authorization header, or "".
func (x *OAuthExchange) Bearer() string {
	if scheme, token, _ := strings.Cut(x.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// ClientID returns the client that the request names, in its parameters or by Basic authentication.
func (x *OAuthExchange) ClientID() string {
	if user, _, ok := (&http.Request{Header: x.Header}).BasicAuth(); ok {
		if id, err := url.QueryUnescape(user); err == nil {
			return id
		}
	}
	return x.Params.Get("client_id")
}

// NoteAnswer records an answer, and how it differs from the usual one.
func (x *OAuthExchange) NoteAnswer(status, usualStatus int, sent, usual *jsontree.Value) {
	if x.Status, x.Sent = status, sent; status != usualStatus {
		x.Changed = append(x.Changed, "status")
	}
	for _, v := range []*jsontree.Value{usual, sent} {
		for name := range v.Members() {
			a, b := sent.Get(name), usual.Get(name)
			if (a == nil || b == nil || a.String() != b.String()) && !slices.Contains(x.Changed, name) {
				x.Changed = append(x.Changed, name)
			}
		}
	}
	if status/100 != 2 && x.Is(testcase.OAuthResource, testcase.OAuthMetadata) {
		x.Sent = &jsontree.Value{Kind: jsontree.Object} // the body of an error is no document, whatever it holds
	}
}

// Before returns the exchanges of some methods that were answered before a moment, or at all if that is zero.
func (o *OAuth) Before(m Moment, methods ...string) (earlier []*OAuthExchange) {
	for _, x := range o.Exchanges {
		if x.Answered.Before(m) && x.Is(methods...) {
			earlier = append(earlier, x)
		}
	}
	return earlier
}

// Last returns the latest of those, or nil.
func (o *OAuth) Last(m Moment, methods ...string) *OAuthExchange {
	for _, x := range slices.Backward(o.Exchanges) {
		if x.Answered.Before(m) && x.Is(methods...) {
			return x
		}
	}
	return nil
}

// NamedIssuers returns the authorization servers of all the resource metadata that the client had got before a moment, the latest last.
func (o *OAuth) NamedIssuers(before Moment) (issuers []string) {
	for _, x := range o.Before(before, testcase.OAuthResource) {
		for _, issuer := range x.Sent.Get("authorization_servers").List() {
			issuers = append(issuers, strings.TrimSuffix(issuer.Str(), "/"))
		}
	}
	return issuers
}

// StepUpScopes counts the different scopes that the peer has asked for with 403.
func (o *OAuth) StepUpScopes() int {
	scopes := map[string]bool{}
	for _, x := range o.Before(Moment{}, testcase.OAuthStepUp) {
		scopes[x.Sent.Get("scope").Source()] = true
	}
	return len(scopes)
}

// MetadataPaths lists where the metadata of an issuer on the peer's origin may be, in the order of the specification.
func (o *OAuth) MetadataPaths(issuer string) []string {
	path := strings.TrimSuffix(strings.TrimPrefix(issuer, o.Origin), "/")
	return slices.Compact([]string{ServerMetadataPath + path, OpenIDMetadataPath + path, path + OpenIDMetadataPath})
}

// OAuthEndpoint returns the method of the step that answers a path, and the path of its issuer. The method is "" for any other path.
// Metadata names the endpoints under /oauth, and those without it are the defaults of 2025-03-26.
func OAuthEndpoint(path string) (method, issuerPath string) {
	if strings.HasPrefix(path, ResourceMetadataPath) || strings.HasSuffix(path, "/resource.json") {
		return testcase.OAuthResource, ""
	}
	for _, wellKnown := range []string{ServerMetadataPath, OpenIDMetadataPath} {
		if before, after, ok := strings.Cut(path, wellKnown); ok && (before == "" || after == "") {
			return testcase.OAuthMetadata, strings.TrimSuffix(before+after, "/")
		}
	}
	for _, method := range []string{testcase.OAuthRegister, testcase.OAuthAuthorize, testcase.OAuthToken} {
		if before, ok := strings.CutSuffix(path, strings.TrimPrefix(method, "oauth")); ok {
			return method, strings.TrimRight(strings.TrimSuffix(before, "/oauth"), "/")
		}
	}
	return "", ""
}

var tenantPath = regexp.MustCompile(`^(/[a-z0-9]{1,40})?$`)

// IsIssuer reports whether the peer is an authorization server of that name.
func (o *OAuth) IsIssuer(name string) bool {
	path, own := strings.CutPrefix(name, o.Origin)
	return own && tenantPath.MatchString(path) && path != "/oauth"
}
