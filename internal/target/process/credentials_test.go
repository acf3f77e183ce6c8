package process_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/signin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixtureproc"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A realm is a protected server and its authorization server, which is on the same origin unless it is apart.
type realm struct {
	issuer *fixture.Issuer
	apart  bool
	// verdict, if set, is the status for a token that the issuer knows.
	verdict func(issued fixture.IssuedToken, resource string) int
	// extra serves /extra on the origin of the target.
	extra http.HandlerFunc
}

func listenWith(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// start returns the options that reach it, and name the issuer.
func (r realm) start(t *testing.T) (opts process.Options) {
	gate := fixture.Gate{Verify: func(request *http.Request, token string) int {
		issued, valid := r.issuer.Lookup(token)
		switch resource := "http://" + request.Host + "/mcp"; {
		case valid && r.verdict != nil:
			return r.verdict(issued, resource)
		case valid && issued.Audience == resource:
			return 0
		}
		return http.StatusUnauthorized
	}}
	if r.apart {
		gate.Issuer = listenWith(t, r.issuer.Before(http.NotFoundHandler()))
		opts.SignIn.Servers = []string{gate.Issuer}
	}
	handler, _ := fixture.Server{Intercept: gate.Intercept}.HTTPHandler(t.Context())
	mux := http.NewServeMux()
	if mux.Handle("/", handler); r.extra != nil {
		mux.Handle("/extra", r.extra)
	}
	if handler = mux; !r.apart {
		handler = r.issuer.Before(mux)
	}
	opts.URL = listenWith(t, handler) + "/mcp"
	return opts
}

// learn opens a target as a run does.
func learn(t *testing.T, opts process.Options) (bench, error) {
	t.Helper()
	opts.Revisions = []schema.Revision{schema.Rev20251125}
	site, err := process.Open(t.Context(), opts)
	if err != nil {
		return bench{}, err
	}
	b := bench{T: t, site: site, runner: site.NewRunner()}
	t.Cleanup(func() { b.runner.Close(); site.Close() })
	b.profile, _, err = trial.Learn(t.Context(), b.runner, site.Base())
	return b, err
}

func mustLearn(t *testing.T, opts process.Options) bench {
	t.Helper()
	b, err := learn(t, opts)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// handshakeWith returns the rules that fail with another token, and the status of the handshake.
func (b bench) handshakeWith(token string) (failed string, status int) {
	job := b.job("")
	job.Case.Steps = []testcase.Step{{Verb: testcase.Handshake, Options: []testcase.Option{{Key: testcase.Token, Value: token}}}}
	played := b.play(job)
	return rulesOf(played.Findings), played.Run.Main().Streams[0].Status
}

func (b bench) expectServed(job process.Job) {
	b.Helper()
	if played := b.play(job); played.Revision == "" || played.Unauthorized || played.Findings != nil {
		b.Fatalf("not served: %v\n%v", played.Findings, played.Dialogue)
	}
}

func TestSignsInAndRenews(t *testing.T) {
	t.Parallel()
	issuer := &fixture.Issuer{}
	b := mustLearn(t, realm{issuer: issuer}.start(t))
	issuer.Revoke()
	b.expectServed(b.job("send tools/list"))
	if want := []string{"register", "authorization_code", "authorization_code"}; !slices.Equal(issuer.Grants(), want) || b.profile.SecondUser {
		t.Errorf("the grants are %v, want %v; SecondUser is %v", issuer.Grants(), want, b.profile.SecondUser)
	}
}

func TestTokenExpiresWithinACase(t *testing.T) {
	t.Parallel()
	issuer := &fixture.Issuer{Lifetime: 2}
	b := mustLearn(t, realm{issuer: issuer, apart: true}.start(t))
	job := b.job("wait for=2100ms\nsend tools/list")
	if b.expectServed(job); !slices.Contains(issuer.Grants(), "refresh_token") {
		t.Errorf("the grants are %v", issuer.Grants())
	}
}

func TestSignsInToEachProcess(t *testing.T) {
	t.Parallel()
	command := child.Command{Args: fixtureproc.Command("protected", "none", "{port}")}
	b := mustLearn(t, process.Options{URL: freePort, Command: command})
	b.profile.Startup = 10 * time.Second // for a loaded machine
	job := b.job("send tools/list")
	job.Fresh = true
	b.expectServed(job)
}

func TestClientCredentials(t *testing.T) {
	t.Parallel()
	issuer := &fixture.Issuer{Secrets: map[string]string{"a": "secret-of-a", "b": "secret-of-b"}}
	opts := realm{issuer: issuer, apart: true}.start(t)
	opts.SignIn.Accounts = [2]signin.Account{{ID: "a", Secret: "secret-of-a"}, {ID: "b", Secret: "secret-of-b"}}
	b := mustLearn(t, opts)
	if want := []string{"client_credentials", "client_credentials"}; !slices.Equal(issuer.Grants(), want) || !b.profile.SecondUser {
		t.Errorf("the grants are %v; SecondUser is %v", issuer.Grants(), b.profile.SecondUser)
	}
	opts.SignIn.Accounts[1].Secret = "wrong-secret"
	if _, err := learn(t, opts); err == nil || !strings.Contains(err.Error(), "HTTP 400 invalid_client") {
		t.Errorf("with a wrong secret: %v", err)
	}
}

func TestTokensThatFallShort(t *testing.T) {
	t.Parallel()
	anyAudience := func(fixture.IssuedToken, string) int { return 0 }
	needsWrite := func(status int) func(fixture.IssuedToken, string) int {
		return func(issued fixture.IssuedToken, _ string) int {
			return map[bool]int{false: status}[strings.Contains(issued.Scope, "write")]
		}
	}
	noIntrospection := map[string]string{"introspection_endpoint": ""}
	for name, test := range map[string]struct {
		realm
		token, rules string
		status       int
	}{
		"audience checked":   {realm{issuer: &fixture.Issuer{}}, testcase.OtherAudience, "", 401},
		"audience unchecked": {realm{issuer: &fixture.Issuer{}, verdict: anyAudience}, testcase.OtherAudience, "token-audience", 200},
		"resource ignored":   {realm{issuer: &fixture.Issuer{Audience: "api"}, verdict: anyAudience}, testcase.OtherAudience, "", 200},
		"audience unknown":   {realm{issuer: &fixture.Issuer{Endpoints: noIntrospection}, verdict: anyAudience}, testcase.OtherAudience, "", 200},
		"scope gets 403":     {realm{issuer: &fixture.Issuer{}, verdict: needsWrite(403)}, testcase.LessScope, "", 403},
		"scope gets 500":     {realm{issuer: &fixture.Issuer{}, verdict: needsWrite(500)}, testcase.LessScope, "token-error-status", 500},
	} {
		rules, status := mustLearn(t, test.start(t)).handshakeWith(test.token)
		if rules = strings.TrimPrefix(rules, "server-error "); rules != test.rules || status != test.status {
			t.Errorf("%s: got %q and HTTP %d, want %q and %d", name, rules, status, test.rules, test.status)
		}
	}
}

func TestContactsNoOtherOrigin(t *testing.T) {
	t.Parallel()
	var contacts atomic.Int32
	other := listenWith(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { contacts.Add(1) }))
	redirects := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusTemporaryRedirect) }
	for _, member := range []string{"registration_endpoint", "authorization_endpoint", "token_endpoint", "introspection_endpoint"} {
		for _, direct := range []bool{true, false} {
			issuer := &fixture.Issuer{Endpoints: map[string]string{member: other}}
			opts := realm{issuer: issuer, extra: redirects}.start(t)
			if !direct {
				issuer.Endpoints[member] = strings.TrimSuffix(opts.URL, "mcp") + "extra"
			}
			b, err := learn(t, opts)
			if member == "introspection_endpoint" && err == nil {
				b.handshakeWith(testcase.OtherAudience)
			} else if err == nil || !strings.HasSuffix(err.Error(), "add --authorization-server "+other) {
				t.Errorf("%s, direct %v: %v", member, direct, err)
			}
		}
	}
	for _, gate := range []fixture.Gate{{Issuer: other}, {Challenge: `Bearer resource_metadata="` + other + `/x"`, MetadataPath: "/unnamed"}} {
		handler, _ := fixture.Server{Intercept: gate.Intercept}.HTTPHandler(t.Context())
		if _, err := learn(t, process.Options{URL: listenWith(t, handler) + "/mcp"}); err == nil || !strings.HasSuffix(err.Error(), other) {
			t.Errorf("%+v: %v", gate, err)
		}
	}
	if contacts.Load() > 0 {
		t.Errorf("an origin that nobody named got %d requests", contacts.Load())
	}
}

func TestSignInFailsWithAdvice(t *testing.T) {
	t.Parallel()
	withPage := &fixture.Issuer{Endpoints: map[string]string{}}
	paged := realm{issuer: withPage, extra: func(http.ResponseWriter, *http.Request) {}}.start(t)
	withPage.Endpoints["authorization_endpoint"] = strings.TrimSuffix(paged.URL, "mcp") + "extra"
	closed := realm{issuer: &fixture.Issuer{Endpoints: map[string]string{"registration_endpoint": ""}}}
	deaf := realm{issuer: &fixture.Issuer{}, verdict: func(fixture.IssuedToken, string) int { return 401 }}
	named := func(server string) process.Options {
		return process.Options{URL: paged.URL, SignIn: signin.Options{Servers: []string{server}}}
	}
	stranger := realm{issuer: &fixture.Issuer{}, apart: true}.start(t)
	stranger.SecondHeader = http.Header{"Authorization": {"Bearer unknown"}}
	for want, opts := range map[string]process.Options{
		"answers HTTP 401 to the second's":                                      stranger,
		"does not approve by itself, but answers HTTP 200: give --oauth-client": paged,
		"registers no clients: give --oauth-client":                             closed.start(t),
		"HTTP 401 to the token that its authorization server has just issued":   deaf.start(t),
		"is not on loopback, so it needs https":                                 named("http://issuer.invalid"),
		"bad --authorization-server":                                            named("localhost:3001"),
	} {
		if _, err := learn(t, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestProxyPassesTheTokenOn(t *testing.T) {
	t.Parallel()
	const token = "token-for-the-proxy"
	for mode, want := range map[string]string{"passes": "token-passed-on", "strips": "", "transparent": ""} {
		b := open(t, process.Options{
			Command: child.Command{Args: fixtureproc.Command("protected", "proxy-"+mode, "{port}"), Env: []string{"TOKEN=" + token}},
			URL:     freePort, Proxy: true, Upstream: profile.HTTP, Header: http.Header{"Authorization": {"Bearer " + token}},
		})
		if played := b.play(b.job("call tools/list")); rulesOf(played.Findings) != want {
			t.Errorf("%s: got %v, want %q", mode, played.Findings, want)
		}
	}
}
