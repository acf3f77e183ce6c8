package testcase

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// The methods by which a reply step names an answer that a client gets as it signs in.
const (
	OAuthChallenge = "oauth/challenge" // 401 to an MCP request
	OAuthStepUp    = "oauth/step-up"   // 403 to an MCP request, for want of a scope
	OAuthResource  = "oauth/resource"  // the protected resource metadata
	OAuthMetadata  = "oauth/metadata"  // the authorization server's metadata
	OAuthRegister  = "oauth/register"
	OAuthAuthorize = "oauth/authorize"
	OAuthToken     = "oauth/token" // for any grant but a refresh token
	OAuthRefresh   = "oauth/refresh"
)

var oauthMethods = []string{
	OAuthChallenge, OAuthResource, OAuthMetadata, OAuthRegister, OAuthAuthorize, OAuthToken, OAuthRefresh, OAuthStepUp,
}

// IsOAuth reports whether the step answers a client that is signing in.
func (s Step) IsOAuth() bool { return s.Verb == Reply && slices.Contains(oauthMethods, s.Method) }

// FitsOAuth reports whether the option means something for an answer that is no JSON-RPC message.
func (o Option) FitsOAuth() bool {
	return !slices.Contains([]Key{ID, Batch, Repeat, Ask, As, SSE}, o.Key)
}

// changes turns "member" into an option that drops it, and "member=JSON" into one that sets it.
func changes(members ...string) (options []Option) {
	for _, member := range members {
		if strings.Contains(member, "=") {
			options = append(options, Option{Set, "result/" + member})
		} else {
			options = append(options, Option{Drop, "result/" + member})
		}
	}
	return options
}

// oddURLs sets a member to each kind of URL that a client cannot use.
func oddURLs(member string) []string {
	var members []string
	for _, value := range []string{`""`, `"% no URL"`, `"http://other.invalid/a"`, `"https://other.invalid/a"`, `"$origin/elsewhere?a=b#c"`} {
		members = append(members, member+"="+value)
	}
	return members
}

var (
	challengeChanges = changes(append(oddURLs("resource_metadata"),
		"resource_metadata", `resource_metadata="$origin/custom/resource.json"`,
		"scope", `scope=""`, `scope="$tag"`, `scope="files:read other:read"`, `scope="a,b \"c\""`,
		"error", `error="invalid_token"`, `error="insufficient_scope"`, `error="invalid_request"`, `realm="a, scope=b"`,
	)...)
	tokenChanges = changes(
		"access_token", `access_token=""`, `access_token="a b\r\nc"`, "refresh_token", `refresh_token=""`, "scope", `scope=""`, `scope="other"`,
		"token_type", `token_type="bearer"`, `token_type="DPoP"`, `id_token="a.b.c"`, `error="invalid_grant"`,
		"expires_in", "expires_in=0", "expires_in=1", "expires_in=-1", "expires_in=1.5", "expires_in=9223372036854775807", `expires_in="3600"`,
	)
	oauthChanges = map[string][]Option{
		OAuthChallenge: challengeChanges, OAuthStepUp: challengeChanges, OAuthToken: tokenChanges, OAuthRefresh: tokenChanges,
		OAuthResource: changes(slices.Concat(oddURLs("resource"), oddURLs("authorization_servers/0"), []string{
			"resource", `resource="$origin"`, `resource="$origin/other"`, "scopes_supported", "scopes_supported=[]",
			"authorization_servers", "authorization_servers=[]", tenant, `authorization_servers=["$origin/"]`,
			`authorization_servers=["https://other.invalid","$origin"]`, `bearer_methods_supported=["query"]`,
		})...),
		OAuthMetadata: changes(slices.Concat(oddURLs("authorization_endpoint"), oddURLs("token_endpoint"),
			oddURLs("registration_endpoint"), []string{
				"issuer", otherIssuer("issuer"), `issuer="$issuer/"`, "authorization_endpoint", "token_endpoint", "registration_endpoint",
				"code_challenge_methods_supported", "code_challenge_methods_supported=[]", `code_challenge_methods_supported=["plain"]`,
				"authorization_response_iss_parameter_supported", "client_id_metadata_document_supported=true",
				"response_types_supported", "grant_types_supported", "scopes_supported", "token_endpoint_auth_methods_supported",
				`token_endpoint_auth_methods_supported=["client_secret_basic"]`, `token_endpoint_auth_methods_supported=["private_key_jwt"]`,
			})...),
		OAuthRegister: changes(
			"client_id", `client_id=""`, `client_id="a:b c"`, `client_secret="a:b c"`, "client_secret_expires_at=1", "redirect_uris",
			"redirect_uris=[]", "token_endpoint_auth_method",
			`token_endpoint_auth_method="client_secret_basic"`, `token_endpoint_auth_method="other"`,
		),
		OAuthAuthorize: changes(
			"code", `code=""`, `code="a&b c"`, "state", `state="other"`,
			"iss", otherIssuer("iss"), `iss="$issuer/"`, `iss="$ISSUER"`, `error="access_denied"`,
		),
	}
	// oauthErrors are the codes of RFC 6749 to which clients react in ways of their own.
	oauthErrors = []string{
		"invalid_grant",
		"invalid_client",
		"unauthorized_client",
		"invalid_scope",
		"server_error",
		"temporarily_unavailable",
	}
)

const tenant = `authorization_servers=["$origin/tenant"]`

func otherIssuer(member string) string { return member + `="https://other.invalid"` }

// OAuthChanges returns the edits that mean most to the answer of a method: each member absent, and with its other values.
func OAuthChanges(method string) []Option { return oauthChanges[method] }

func oauthReply(method string, members ...string) Step {
	return Step{Verb: Reply, Method: method, Options: changes(members...)}
}

var (
	forever  = Option{Key: Forever}
	notFound = Option{Status, "404"}
	refusal  = Option{Error, "0"}
)

// OAuthPass lists what is asked of every client that signs in: each layout of discovery that it must follow, each answer that
// it must refuse, and each refusal repeated without end.
func OAuthPass() (cases []*Case) {
	add := func(steps ...Step) {
		cases = append(cases, &Case{Target: schema.Client, Revision: schema.Rev20260728, Steps: steps})
	}
	challenge, resource, metadata := oauthReply(OAuthChallenge), oauthReply(OAuthResource), oauthReply(OAuthMetadata)
	unnamed := oauthReply(OAuthChallenge, "resource_metadata")
	for _, method := range []string{OAuthChallenge, OAuthStepUp} {
		add(oauthReply(method).with(forever))
		add(challenge, oauthReply(method, `scope="$tag"`).with(forever))
	}
	add(oauthReply(OAuthStepUp))
	add(oauthReply(OAuthRefresh))
	// A client that fails with server/discover tries again with initialize, and so has to meet the same answer twice.
	add(oauthReply(OAuthChallenge, "scope"), oauthReply(OAuthChallenge, "scope"))
	add(oauthReply(OAuthChallenge, `scope="files:read other:read"`))
	add(oauthReply(OAuthChallenge, `resource_metadata="$origin/custom/resource.json"`))
	add(unnamed, resource.with(notFound))
	add(metadata.with(notFound))
	add(oauthReply(OAuthResource, tenant), metadata.with(notFound), metadata.with(notFound))
	add(resource, oauthReply(OAuthResource, tenant))
	for _, member := range []string{"code_challenge_methods_supported", otherIssuer("issuer"), "client_id_metadata_document_supported=true"} {
		add(oauthReply(OAuthMetadata, member).with(forever))
	}
	for _, member := range []string{"iss", otherIssuer("iss"), `iss="$issuer/"`, `iss="$ISSUER"`, `state="other"`} {
		add(oauthReply(OAuthAuthorize, member).with(forever))
	}
	add(oauthReply(OAuthAuthorize, otherIssuer("iss")).with(refusal, forever))
	add(oauthReply(OAuthToken, "refresh_token").with(forever))
	for _, method := range []string{OAuthRegister, OAuthAuthorize, OAuthToken, OAuthRefresh} {
		add(oauthReply(method).with(refusal, forever))
	}
	add(oauthReply(OAuthToken, `error="invalid_client"`).with(refusal, forever))
	add(oauthReply(OAuthRefresh).with(Option{Key: Never}))
	// A server of 2025-03-26 has no resource metadata, and may have none of its authorization server either.
	older := []Step{unnamed, resource.with(notFound, forever), metadata.with(notFound, forever)}
	for _, steps := range [][]Step{older[:2], older} {
		cases = append(cases, &Case{Target: schema.Client, Revision: schema.Rev20250326, Steps: steps})
	}
	return cases
}

// OAuthSweep gives each answer of a sign-in each of its changes, each kind of damage and each way to fail, once.
func OAuthSweep() (cases []*Case) {
	const places = 8
	for _, method := range oauthMethods {
		options := slices.Concat(OAuthChanges(method), choices(Encoding), choices(Respell), choices(Inject), choices(CutAt), []Option{
			{Key: Never}, {Delay, "6s"}, {Split, "1"}, {Drop, "*"}, {Nullify, "*"}, {Set, "*={}"}, {Set, "*=[]"},
			{Grow, "long:70000:#0"}, {Grow, "long:1100000:*/x"}, {Grow, "deep:30000:*/x"}, {Header, "Content-Type:text/html"},
		})
		for _, status := range []string{"200", "204", "307", "400", "401", "403", "404", "429", "500"} {
			options = append(options, Option{Status, status})
		}
		for n := range places {
			options = append(options, Option{Nullify, "#" + strconv.Itoa(n)}, Option{Retype, "#" + strconv.Itoa(n)})
		}
		var steps []Step
		for _, o := range options {
			steps = append(steps, variants(oauthReply(method).with(o), schema.Client)...)
		}
		if method == OAuthToken || method == OAuthRefresh || method == OAuthAuthorize {
			for _, code := range oauthErrors {
				steps = append(steps, oauthReply(method, `error="`+code+`"`).with(refusal, forever))
			}
		}
		for _, step := range steps {
			cases = append(cases, &Case{Target: schema.Client, Revision: schema.Rev20260728, Steps: []Step{step}})
		}
	}
	return cases
}

// WithOAuth returns c with one or two random answers of a sign-in among its steps.
func WithOAuth(r *rand.Rand, c *Case) *Case {
	steps := slices.Clone(c.Steps[:r.IntN(len(c.Steps)+1)])
	for range 1 + r.IntN(2) {
		step := oauthReply(choose(r, oauthMethods))
		if r.IntN(2) == 0 {
			step.Form, step.Data = choose(r, []Form{Valid, Valid, Boundary, Defective}), string(randomBytes(r, 24))
		}
		for range r.IntN(3) {
			step = withRandomOption(r, step, schema.Client)
		}
		steps = slices.Insert(steps, r.IntN(len(steps)+1), step)
	}
	return c.With(steps)
}
