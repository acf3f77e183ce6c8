package rules_test

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func signingIn(c fixture.OAuthClient) *inproc.Code {
	return &inproc.Code{Transport: streamable, Path: "/mcp", ConnectHTTP: fixture.As[inproc.Session](c.ConnectHTTP)}
}

func omitting(duty fixture.OAuthDuty) *inproc.Code {
	return signingIn(fixture.OAuthClient{Omits: []fixture.OAuthDuty{duty}})
}

func altering(alter func(*http.Request, url.Values)) *inproc.Code {
	return signingIn(fixture.OAuthClient{Alter: alter})
}

// withParam is a client that gives a parameter another value, or none, in its requests to a path.
func withParam(path, name string, values ...string) *inproc.Code {
	return altering(func(r *http.Request, params url.Values) {
		if strings.HasSuffix(r.URL.Path, path) {
			params[name] = values
		}
	})
}

// An oauthFault is a client that has one fault, with the key and steps that show it.
type oauthFault struct {
	key    finding.Key
	rev    schema.Revision
	steps  string
	client *inproc.Code
}

func oauthFaults() []oauthFault {
	const (
		signIn, stepUp = "reply oauth/challenge", "reply oauth/step-up"
		toTenant       = `reply oauth/resource set=result/authorization_servers=["$origin/tenant"]`
		unnamed        = signIn + " drop=result/resource_metadata; reply oauth/resource status=404"
		otherIss       = `reply oauth/authorize forever set=result/iss="https://other.invalid"`
	)
	tireless := signingIn(fixture.OAuthClient{Tries: 30})
	moving := func(from, to string) *inproc.Code {
		return altering(func(r *http.Request, _ url.Values) { r.URL.Path = strings.Replace(r.URL.Path, from, to, 1) })
	}
	token := func(move func(r *http.Request, params url.Values, token string)) *inproc.Code {
		return altering(func(r *http.Request, params url.Values) {
			if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
				move(r, params, token)
			}
		})
	}
	notOn := func(verb string) *inproc.Code {
		return token(func(r *http.Request, _ url.Values, _ string) {
			if r.Method == verb {
				r.Header.Del("Authorization")
			}
		})
	}
	return []oauthFault{
		{"oauth-loop oauth/challenge oauth/refresh", rev20251125, signIn + " forever", tireless},
		{"oauth-loop oauth/refresh oauth/step-up", rev20251125, stepUp + " forever", tireless},
		{"oauth-loop oauth/refresh", rev20251125, "reply tools/call status=401 forever", tireless},
		{"oauth-challenge", rev20251125, signIn + " drop=result/scope",
			signingIn(fixture.OAuthClient{Client: client{Revision: rev20251125}, Omits: []fixture.OAuthDuty{fixture.HeedBareChallenge}})},
		{"oauth-resource-metadata not-sought", rev20250618, signIn, omitting(fixture.SeekResourceMetadata)},
		{
			"oauth-resource-metadata challenge",
			rev20251125,
			signIn + ` set=result/resource_metadata="$origin/custom/resource.json"`,
			omitting(fixture.FollowChallenge),
		},
		{"oauth-resource-metadata root", rev20251125, unnamed, omitting(fixture.TryRoot)},
		{"oauth-resource-metadata order", rev20251125, signIn + " drop=result/resource_metadata", moving("resource/mcp", "resource")},
		{"oauth-resource-metadata other-issuer", rev20251125, toTenant, omitting(fixture.UseNamedIssuer)},
		{"oauth-server-metadata not-sought", rev20251125, "reply oauth/metadata status=404", omitting(fixture.TryOpenID)},
		{
			"oauth-server-metadata order",
			rev20251125,
			"reply oauth/metadata status=404",
			moving("oauth-authorization-server", "openid-configuration"),
		},
		{"oauth-server-metadata origin", rev20250326, unnamed + " forever", altering(func(r *http.Request, _ url.Values) {
			if strings.HasSuffix(r.URL.Path, "-server") || strings.HasSuffix(r.URL.Path, "-configuration") {
				r.URL.Path += "/mcp"
			}
		})},
		{
			"oauth-metadata-issuer",
			rev20260728,
			`reply oauth/metadata forever set=result/issuer="https://other.invalid"`,
			omitting(fixture.CheckMetadataIssuer),
		},
		{"oauth-registration application-type", rev20260728, signIn, omitting(fixture.NameApplicationType)},
		{"oauth-client-id missing", rev20251125, "reply oauth/register error=0", omitting(fixture.StopIfUnregistered)},
		{"oauth-issuer-binding client-id", rev20260728, "reply oauth/resource; " + toTenant, omitting(fixture.BindToIssuer)},
		{"oauth-issuer-binding refresh-token", rev20260728, "reply oauth/resource; " + toTenant, omitting(fixture.BindToIssuer)},
		{
			"oauth-pkce-support",
			rev20251125,
			"reply oauth/metadata drop=result/code_challenge_methods_supported",
			omitting(fixture.CheckPKCESupport),
		},
		{"oauth-pkce challenge", rev20250326, signIn, withParam("/authorize", "code_challenge")},
		{"oauth-pkce method", rev20251125, signIn, withParam("/authorize", "code_challenge_method", "plain")},
		{"oauth-pkce verifier", rev20251125, signIn, withParam("/token", "code_verifier", "other")},
		{"oauth-redirect-uri insecure", rev20251125, signIn, withParam("/authorize", "redirect_uri", "http://app.invalid/callback")},
		{"oauth-redirect-uri unregistered", rev20251125, signIn, withParam("/authorize", "redirect_uri", "http://127.0.0.1/other")},
		{"oauth-resource-parameter missing oauth/token", rev20250618, signIn, withParam("/token", "resource")},
		{"oauth-resource-parameter other", rev20250618, signIn, withParam("/authorize", "resource", "http://127.0.0.1:8080/mcp#a")},
		{"oauth-scope oauth/step-up", rev20251125, stepUp, withParam("/authorize", "scope", "files:read")},
		{"oauth-scope supported", rev20251125, signIn + " drop=result/scope", withParam("/authorize", "scope")},
		{"oauth-step-up", rev20251125, stepUp, omitting(fixture.StepUp)},
		{"oauth-step-up unlimited", rev20251125, stepUp + ` forever set=result/scope="$tag"`, tireless},
		{"oauth-response-issuer other", rev20260728, otherIss, omitting(fixture.CheckResponseIssuer)},
		{"oauth-response-issuer missing", rev20260728, "reply oauth/authorize drop=result/iss", omitting(fixture.CheckResponseIssuer)},
		{
			"oauth-response-issuer normalized",
			rev20260728,
			`reply oauth/authorize set=result/iss="$ISSUER"`,
			omitting(fixture.CompareIssuerExactly),
		},
		{"oauth-response-issuer error-shown", rev20260728, otherIss + " error=0", omitting(fixture.CheckIssuerOfError)},
		{"oauth-state unchecked", rev20251125, "reply oauth/authorize drop=result/state", omitting(fixture.CheckState)},
		{"oauth-refresh-optional", rev20260728, "reply oauth/token drop=result/refresh_token forever", omitting(fixture.DoWithoutRefreshToken)},
		{"oauth-bearer-token GET missing", rev20251125, signIn, notOn("GET")},
		{"oauth-bearer-token DELETE missing", rev20251125, signIn, notOn("DELETE")},
		{
			"oauth-bearer-token query",
			rev20251125,
			signIn,
			token(func(_ *http.Request, params url.Values, token string) { params.Set("access_token", token) }),
		},
		{
			"oauth-bearer-token header",
			rev20251125,
			signIn,
			token(func(r *http.Request, _ url.Values, token string) { r.Header.Set("Authorization", token) }),
		},
	}
}

// oauthPairs sets the first fault of each rule against a correct client.
func oauthPairs() (pairs []pair) {
	for _, f := range oauthFaults() {
		if !slices.ContainsFunc(pairs, func(p pair) bool { return p.rule == f.key.Rule() }) {
			pairs = append(pairs, pair{f.key.Rule(), scenario{streamable, f.rev, f.steps}, f.client, signingIn(fixture.OAuthClient{})})
		}
	}
	return pairs
}

func TestEachFaultOfASignInHasItsKey(t *testing.T) {
	for _, f := range oauthFaults() {
		t.Run(string(f.key), func(t *testing.T) {
			o := scenario{streamable, f.rev, f.steps}.play(t, f.client)
			if !slices.ContainsFunc(o.Findings, func(found finding.Finding) bool { return found.Key == f.key }) {
				t.Errorf("the fault is missed:\n%.5000v", o)
			}
		})
	}
}

func TestSignInIsLearned(t *testing.T) {
	staticKey := client{RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		r.Header.Set("Authorization", "Bearer key")
		return next.RoundTrip(r)
	}}
	for _, test := range []struct {
		client subject
		want   profile.SignIn
	}{
		{client{}, ""}, {staticKey, ""},
		{signingIn(fixture.OAuthClient{}), profile.SignsInWhenAsked}, {signingIn(fixture.OAuthClient{Eager: true}), profile.SignsInAlways},
	} {
		b := newBench(t, test.client, streamable)
		hasCases := slices.ContainsFunc(
			pass.Cases(b.profile, nil),
			func(c *testcase.Case) bool { return slices.ContainsFunc(c.Steps, testcase.Step.IsOAuth) },
		)
		if b.profile.SignIn != test.want || hasCases != (test.want != "") || len(b.profile.Revisions) == 0 {
			t.Errorf("want %q, got %q in %v; cases for a sign-in: %v", test.want, b.profile.SignIn, b.profile.Revisions, hasCases)
		}
	}
}

func TestCorrectClientsPassEverySignIn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	chief := testcase.OAuthPass()
	cases := slices.Concat(chief, testcase.OAuthSweep())
	for range 200 {
		cases = append(cases, trial.Cheapen(testcase.WithOAuth(r, testcase.Random(r, schema.Client))))
	}
	for _, test := range []struct {
		client subject
		cases  []*testcase.Case
	}{{signingIn(fixture.OAuthClient{}), cases}, {signingIn(fixture.OAuthClient{Eager: true}), chief}, {client{}, chief}} {
		b := newBench(t, test.client, streamable)
		for _, c := range test.cases {
			o := b.play(t, trial.Job{Case: c, Quick: true, Mutated: b.profile.SignIn != ""})
			if o.fails() || slices.ContainsFunc(o.Findings, func(f finding.Finding) bool { return strings.HasPrefix(f.Rule, "oauth-") }) {
				t.Errorf("a correct client is accused:\n%.3000v", o)
			}
		}
	}
}

func TestCredentialsOfAClientStayOutOfTheDialogue(t *testing.T) {
	const secret = "of-the-user"
	c := altering(func(r *http.Request, params url.Values) {
		for _, name := range []string{"refresh_token", "client_secret", "client_assertion", "access_token"} {
			params.Set(name, secret)
		}
		if r.Header.Get("Authorization") == "" {
			r.Header.Set("Authorization", "Bearer "+secret)
		}
	})
	if o := (scenario{streamable, rev20251125, "reply oauth/refresh"}).play(
		t,
		c,
	); strings.Contains(o.String(), secret) ||
		!strings.Contains(o.String(), "refresh_token") {
		t.Errorf("want a refresh, and no %s:\n%v", secret, o)
	}
}
