package peer

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// An oauthServer is the peer as resource server and authorization server, in front of its MCP endpoint. It approves every
// client, code and refresh token, even those that it never issued: what is wrong with a request is for the rules to say.
type oauthServer struct {
	s *session
	// protected says that MCP requests need a token, and running that the authorization server answers.
	protected, running bool
	// issuer is the one that the resource metadata names.
	issuer string
	// valid holds the access tokens that are accepted.
	valid map[string]bool
	// absent holds the paths at which a step has said that there is no document. A client that looks again gets the same.
	absent map[string]bool
	// wanted is the method that a step is trying to get the client to ask for.
	wanted string
	// anticipated counts the steps up to the last one that anticipate has acted for.
	anticipated int
	// admitted is set once a request has reached the MCP server.
	admitted bool
}

func newOAuthServer(s *session, origin string) *oauthServer {
	p := s.p
	s.OAuth.Origin, s.OAuth.Resource = origin, origin+s.client.Path
	protected := p.Profile.SignIn == profile.SignsInAlways || s.Role == transcript.Main && slices.ContainsFunc(p.steps, testcase.Step.IsOAuth)
	return &oauthServer{s: s, protected: protected, running: protected, issuer: origin, valid: map[string]bool{}, absent: map[string]bool{}}
}

// takes deals with a request for the authorization server, or one whose token is refused, and reports whether it did.
func (a *oauthServer) takes(x *served, r *http.Request, body string) bool {
	s := a.s
	if !a.running {
		return false
	}
	if host, _, _ := strings.Cut(r.Host, ":"); strings.HasSuffix(host, ".invalid") { // in memory every host leads here
		_ = x.conn.Close()
		return true
	}
	method, issuerPath := transcript.OAuthEndpoint(r.URL.Path)
	if method == "" && !a.protected {
		return false
	}
	e := &transcript.OAuthExchange{Method: method, Verb: r.Method, Path: r.URL.Path, Header: r.Header, Params: r.URL.Query()}
	switch e.Issuer = s.OAuth.Origin + issuerPath; {
	case method == testcase.OAuthRegister:
		e.Body, _ = jsontree.Parse(body) // nil if it is no JSON
	case method != "":
		form, _ := url.ParseQuery(body) // what parses is kept
		for name, values := range form {
			e.Params[name] = values
		}
		if method == testcase.OAuthToken && e.Params.Get("grant_type") == "refresh_token" {
			e.Method = testcase.OAuthRefresh
		}
	case a.isMCP(r.URL.Path):
		e.Method = a.checkToken(e)
	default:
		s.Say(target, "%s %s", r.Method, r.URL.Path)
		s.Say(self, "HTTP 404")
		x.out.Write(head("HTTP/1.1 404 Not Found", http.Header{"Content-Length": {"0"}}, testcase.Step{}))
		return true
	}
	s.OAuth.Exchanges = append(s.OAuth.Exchanges, e)
	if e.Method == transcript.OAuthAdmitted {
		e.Opened, a.admitted = s.Mark(), true
		e.Answered = e.Opened
		return false
	}
	e.Opened, x.oauth = s.Say(target, "%s", a.describe(e, body)), e
	a.arrive(x)
	a.endLoop()
	return true
}

// endLoop cuts the case short once the client is seen to go round in circles, since it would do so until its deadline.
func (a *oauthServer) endLoop() {
	s := a.s
	const requestsPerRound = 6
	if n := len(s.OAuth.Exchanges); n%(ledger.LoopSize*requestsPerRound) == 0 {
		book := ledger.Of(s.p.run.Transcript, s.Session)
		if rounds, refusal := book.SignInLoop(); len(rounds) >= ledger.LoopSize && !book.RaisesScope(refusal) {
			s.flood("has made %d requests to sign in, and goes on", n)
		}
	}
}

func (a *oauthServer) isMCP(path string) bool {
	return strings.TrimSuffix(path, "/") == strings.TrimSuffix(a.s.client.Path, "/") || strings.HasPrefix(LegacyEndpoint, path+"?")
}

// checkToken returns the method of the answer that an MCP request gets.
func (a *oauthServer) checkToken(e *transcript.OAuthExchange) string {
	s := a.s
	if s.Teardown.Happened() {
		return transcript.OAuthAdmitted
	}
	if s.p.Profile.Undriven && s.Ready.Happened() && a.valid[e.Bearer()] && e.Verb == "POST" {
		a.anticipate()
	}
	_, alwaysRefused := a.standing(testcase.OAuthChallenge)
	_, neverEnough := a.standing(testcase.OAuthStepUp)
	// A client may follow ever new scopes, and the flood would be the peer's own doing.
	neverEnough = neverEnough && s.OAuth.StepUpScopes() <= ledger.LoopSize
	switch {
	case !a.valid[e.Bearer()] || alwaysRefused:
		return testcase.OAuthChallenge
	case neverEnough || a.wanted == testcase.OAuthStepUp && e.Verb == "POST":
		return testcase.OAuthStepUp
	}
	return transcript.OAuthAdmitted
}

// describe shows a request without its credentials.
func (a *oauthServer) describe(e *transcript.OAuthExchange, body string) string {
	text := e.Verb + " " + e.Path
	if e.ForMCP() {
		if m, _ := jsontree.Parse(body); m.Get("method").Str() != "" {
			text += " (" + m.Get("method").Str() + ")"
		}
		if e.Bearer() == "" {
			return text + " without a token"
		}
		return text + " with a token"
	}
	for _, name := range []string{"grant_type", "scope", "resource", "code_challenge_method", "redirect_uri"} {
		if e.Params.Has(name) {
			text += " " + name + "=" + e.Params.Get(name)
		}
	}
	return text
}

// issued counts the values that all peers have issued, since a client may keep one from an earlier case.
var issued atomic.Int64

func issue(kind string) string { return fmt.Sprintf(`"mcpfuzz-%s-%d."`, kind, issued.Add(1)) }

const readScope, writeScope = "files:read", "files:write"

// usual returns the answer of a correct server.
func (a *oauthServer) usual(e *transcript.OAuthExchange) (status int, answer *jsontree.Value) {
	o, quote := &a.s.OAuth, jsontree.Quote
	status, text := http.StatusOK, ""
	location := ""
	if path := transcript.ResourceMetadataPath + a.s.client.Path; !a.absent[path] {
		location = `"resource_metadata":` + quote(o.Origin+path) + ","
	}
	switch e.Method {
	case testcase.OAuthChallenge:
		status, text = http.StatusUnauthorized, fmt.Sprintf(`%s"scope":%q`, location, readScope)
		if e.Bearer() != "" {
			text += `,"error":"invalid_token"`
		}
	case testcase.OAuthStepUp:
		status, text = http.StatusForbidden, fmt.Sprintf(`%s"scope":%q,"error":"insufficient_scope"`, location, writeScope)
	case testcase.OAuthResource:
		resource := o.Resource
		if path, ok := strings.CutPrefix(e.Path, transcript.ResourceMetadataPath); ok { // RFC 9728 derives the one from the other
			resource = o.Origin + path
		}
		text = fmt.Sprintf(`"resource":%s,"authorization_servers":[%s],"scopes_supported":[%q]`, quote(resource), quote(a.issuer), readScope)
	case testcase.OAuthMetadata:
		if !a.hasIssuer(e.Issuer) {
			return http.StatusNotFound, jsontree.MustParse(`{"error":"not_found"}`)
		}
		text = fmt.Sprintf(plainMetadata, quote(e.Issuer), quote(e.Issuer+"/oauth/authorize"), quote(e.Issuer+"/oauth/token"),
			quote(e.Issuer+"/oauth/register"), quote(e.Issuer+"/oauth/keys"))
	case testcase.OAuthRegister:
		method := cmp.Or(e.Body.Get("token_endpoint_auth_method").Str(), "client_secret_basic")
		status, text = http.StatusCreated, fmt.Sprintf(`"client_id":%s,"token_endpoint_auth_method":%s,"redirect_uris":%s`,
			issue("client"), quote(method), cmp.Or(e.Body.Get("redirect_uris").Source(), "[]"))
		if method != "none" {
			text += `,"client_secret":` + issue("secret") + `,"client_secret_expires_at":0`
		}
	case testcase.OAuthAuthorize:
		status, text = http.StatusFound, `"code":`+issue("code")+a.redirectTail(e)
	default:
		return a.grant(e)
	}
	return status, jsontree.MustParse("{" + text + "}")
}

// hasIssuer reports whether the peer is an authorization server of that name: its origin, or one that it has named.
func (a *oauthServer) hasIssuer(name string) bool {
	return name == a.s.OAuth.Origin || slices.Contains(a.s.OAuth.NamedIssuers(transcript.Moment{}), name)
}

// plainMetadata has what RFC 8414 and OpenID Connect each require, so that it serves at the paths of both.
const plainMetadata = `"issuer":%s,"authorization_endpoint":%s,"token_endpoint":%s,"registration_endpoint":%s,` +
	`"code_challenge_methods_supported":["S256"],"response_types_supported":["code"],` +
	`"grant_types_supported":["authorization_code","refresh_token","client_credentials"],` +
	`"token_endpoint_auth_methods_supported":["none","client_secret_basic","client_secret_post"],` +
	`"authorization_response_iss_parameter_supported":true,"scopes_supported":["` + readScope + `","` + writeScope + `"],` +
	`"jwks_uri":%s,"subject_types_supported":["public"],"id_token_signing_alg_values_supported":["RS256"]`

// redirectTail returns the members that a redirect has whether it approves or not. It has iss if the metadata said so.
func (a *oauthServer) redirectTail(e *transcript.OAuthExchange) (text string) {
	if e.Params.Has("state") {
		text = `,"state":` + jsontree.Quote(e.Params.Get("state"))
	}
	metadata := a.s.OAuth.Last(e.Opened, testcase.OAuthMetadata)
	if metadata != nil && metadata.Sent.Get("authorization_response_iss_parameter_supported") != nil {
		text += `,"iss":` + jsontree.Quote(e.Issuer)
	}
	return text
}

// grant answers at the token endpoint. It refuses only to send the client back to an earlier endpoint that a step wants.
func (a *oauthServer) grant(e *transcript.OAuthExchange) (int, *jsontree.Value) {
	switch refresh := e.Method == testcase.OAuthRefresh; {
	case a.wanted == testcase.OAuthRegister:
		return http.StatusUnauthorized, jsontree.MustParse(`{"error":"invalid_client"}`)
	case refresh && (a.wanted == testcase.OAuthToken || a.wanted == testcase.OAuthAuthorize):
		return a.refusal(e)
	}
	lifetime, scope := 3600, e.Params.Get("scope")
	if a.toCome(testcase.OAuthRefresh) { // some clients refresh only when the time is up
		lifetime = 1
	}
	if approval := a.s.OAuth.Last(e.Opened, testcase.OAuthAuthorize); scope == "" && approval != nil {
		scope = approval.Params.Get("scope")
	}
	return http.StatusOK, jsontree.MustParse(
		fmt.Sprintf(`{"access_token":%s,"token_type":"Bearer","expires_in":%d,"refresh_token":%s,"scope":%s}`,
			issue("access"), lifetime, issue("refresh"), jsontree.Quote(cmp.Or(scope, readScope))),
	)
}

// refusal returns the error that is usual at an endpoint.
func (a *oauthServer) refusal(e *transcript.OAuthExchange) (int, *jsontree.Value) {
	status, code, tail := http.StatusBadRequest, "invalid_grant", ""
	switch e.Method {
	case testcase.OAuthChallenge, testcase.OAuthStepUp:
		code = "invalid_request"
	case testcase.OAuthResource, testcase.OAuthMetadata:
		status, code = http.StatusNotFound, "not_found"
	case testcase.OAuthRegister:
		code = "invalid_redirect_uri"
	case testcase.OAuthAuthorize:
		status, code, tail = http.StatusFound, "access_denied", a.redirectTail(e)
	}
	return status, jsontree.MustParse(
		fmt.Sprintf(`{"error":%q,"error_description":"refusal %d of the test server"%s}`, code, issued.Add(1), tail),
	)
}

// abide makes the server stand by what it has answered.
func (a *oauthServer) abide(e *transcript.OAuthExchange) {
	if e.Grants() {
		a.valid[e.Sent.Get("access_token").Str()] = true
	}
	if e.Is(testcase.OAuthResource, testcase.OAuthMetadata) && e.Status == http.StatusNotFound {
		a.absent[e.Path] = true
	}
	named := e.Sent.Get("authorization_servers").List()
	if e.Method == testcase.OAuthResource && !e.Garbled && len(named) == 1 && a.s.OAuth.IsIssuer(named[0].Str()) {
		a.issuer = named[0].Str()
	}
}
