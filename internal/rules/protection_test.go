package rules_test

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const firstToken = "header.payload.signature-of-the-first"

type gate = fixture.Gate

// behindGate returns a server that is given the one token which its gate takes.
func behindGate(g gate, s server, via profile.Transport) *inproc.Code {
	g.Tokens = []string{firstToken}
	s.Intercept = g.Intercept
	code := targetOf(s, via)
	code.Header = http.Header{"Authorization": {"Bearer " + firstToken}}
	return code
}

func gated(g gate) *inproc.Code { return behindGate(g, server{}, streamable) }

// lenient lets in the requests that it picks, whatever their token.
func lenient(picks func(r *http.Request, token string) bool) gate {
	return gate{Verify: func(r *http.Request, token string) int {
		if token == firstToken || picks(r, token) {
			return 0
		}
		return http.StatusUnauthorized
	}}
}

// refusing has one status for a request without a token, and one for a wrong token.
func refusing(missing, wrong int) gate {
	return gate{Verify: func(r *http.Request, token string) int {
		switch {
		case token == firstToken:
			return 0
		case r.Header.Get("Authorization") == "":
			return missing
		}
		return wrong
	}}
}

func callsTool(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte("tools/call"))
}

// withStaticKey has a gate show nothing of the specification's flow.
func withStaticKey(g gate) gate {
	g.Challenge, g.MetadataPath = "Bearer", "/unnamed"
	return g
}

func protectionPairs() []pair {
	on := func(steps string) scenario { return scenario{streamable, rev20251125, steps} }
	sound := gated(gate{})
	letsIn := func(verb string) subject {
		return gated(lenient(func(r *http.Request, _ string) bool {
			return r.Method == verb && r.Header.Get(transcript.SessionHeader) != ""
		}))
	}
	openButTools := func(anyToken bool) subject {
		return gated(lenient(func(r *http.Request, token string) bool { return !callsTool(r) || anyToken && token != "" }))
	}
	legacyPosts := behindGate(lenient(func(r *http.Request, _ string) bool { return r.Method == "POST" }), server{}, legacy)
	skipsSignature := gated(lenient(func(_ *http.Request, token string) bool { return strings.HasPrefix(token, "header.payload.") }))
	lacksScope := func(status int) subject {
		g := refusing(status, status)
		g.Challenge = `Bearer error="insufficient_scope"`
		return gated(g)
	}
	logs := func(text string) subject {
		return behindGate(gate{}, first("prompts/get", func(r *request) {
			r.Notify("notifications/message", `{"level":"error","data":{"headers":["`+text+`"]}}`)
		}), streamable)
	}
	unnamed := func(revisions ...schema.Revision) subject {
		return behindGate(gate{Challenge: `Basic resource_metadata="/x", Bearer realm="mcp"`}, server{Revisions: revisions}, streamable)
	}
	namesNothing := gated(gate{Challenge: `Bearer resource_metadata="/gone"`})
	june := scenario{streamable, rev20250618, "handshake token=none"}
	return []pair{
		{"token-checked", on("send tools/list token=none"), letsIn("POST"), sound},
		{"token-checked", on("listen token=made-up"), letsIn("GET"), sound},
		{"token-checked", on("cut how=delete token=basic"), letsIn("DELETE"), sound},
		{"token-checked", on("handshake token=altered"), skipsSignature, sound},
		{"token-checked", scenario{legacy, rev20251125, "send tools/call token=none"}, legacyPosts, behindGate(gate{}, server{}, legacy)},
		{"token-checked", on("send tools/call token=none; send tools/call token=made-up"), openButTools(true), openButTools(false)},
		{"token-missing-401", on("handshake token=none"), gated(refusing(403, 401)), sound},
		{"token-invalid-401", on("handshake token=half"), gated(refusing(401, 500)), sound},
		{"token-invalid-401", on("send ping token=made-up"), gated(refusing(401, 403)), sound},
		{"token-error-status", on("handshake token=empty"), gated(refusing(401, 500)), gated(refusing(401, 400))},
		{"token-error-status", on("send tools/list token=none"), lacksScope(401), lacksScope(403)},
		{"resource-metadata", on("listen metadata"), namesNothing, gated(gate{MetadataPath: "/own"})},
		{"resource-metadata", on("listen metadata"), gated(gate{Metadata: `{"resource":"http://127.0.0.1:8080/mcp"}`}), sound},
		{"challenge-names-metadata", june, unnamed(rev20250618), sound},
		{"log-credential", on("send prompts/get"), logs("Bearer " + firstToken), logs("Bearer " + firstToken[:8])},
	}
}

// relaying is the client's side of a protected proxy, which has sent this upstream.
func relaying(authorization string) func(record) {
	return func(t record) {
		t.Profile.Transport, t.Main().Revision = streamable, rev20251125
		t.SentCredentials.Add(http.Header{"Authorization": {"Bearer " + firstToken}})
		t.Discovery = &transcript.Discovery{
			Endpoint:  &url.URL{Scheme: "http", Host: "127.0.0.1:8080", Path: "/mcp"},
			WellKnown: []*transcript.Document{{Status: 200, Value: jsontree.MustParse(`{"resource":"http://localhost:8080/mcp"}`)}},
		}
		t.Upstream = transcript.New(&profile.Profile{Side: schema.Client, Transport: streamable})
		header := http.Header{"Authorization": {authorization}}
		t.Upstream.NewSession(transcript.Main, rev20251125).Open(transcript.Target, "POST", "/mcp", header, nil)
	}
}

func TestTransparentProxyMayPassTheTokenOn(t *testing.T) {
	for resource, accused := range map[string]bool{"http://127.0.0.1:8080/mcp": true, "http://127.0.0.1:9090/mcp": false} {
		front := transcript.New(&profile.Profile{Side: schema.Server})
		front.NewSession(transcript.Main, rev20251125)
		relaying("Bearer " + firstToken)(front)
		front.Discovery.WellKnown[0].Value.Set("resource", jsontree.NewString(resource))
		passedOn := func(v rules.Verdict) bool { return v.Rule == "token-passed-on" }
		if got := slices.ContainsFunc(rules.Judge(front, nil), passedOn); got != accused {
			t.Errorf("with the metadata of %s: accused is %v", resource, got)
		}
	}
}

// otherAudience is a session in which a DELETE with a token for another server gets a status.
func otherAudience(status int) func(record) {
	return func(t record) {
		s := t.Main()
		t.Profile.Transport, s.Revision = streamable, rev20251125
		t.Profile.Protection = profile.Protection{Claim: profile.MetadataClaim, Guarded: []schema.Revision{rev20251125}, WellKnown: true}
		altered := []string{transcript.AlteredToken + testcase.OtherAudience}
		st := s.Open(transcript.Peer, "DELETE", "/mcp", http.Header{transcript.SessionHeader: {"a"}}, altered)
		s.Respond(transcript.Target, st, status, nil)
	}
}

func usesToken(c *testcase.Case) bool {
	return slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Has(testcase.Token, testcase.Metadata) })
}

func TestPassOfProtectedServers(t *testing.T) {
	everyone := func(*http.Request, string) bool { return true }
	inSession := lenient(func(r *http.Request, _ string) bool { return r.Header.Get(transcript.SessionHeader) != "" })
	otherPath := withStaticKey(refusing(403, 403))
	otherPath.MetadataPath, otherPath.Metadata = "/.well-known/oauth-protected-resource", `{"resource":"http://127.0.0.1:8080/api"}`
	for name, test := range map[string]struct {
		code *inproc.Code
		want string
	}{
		"sound":                        {gated(gate{}), ""},
		"sound, legacy":                {behindGate(gate{}, server{}, legacy), ""},
		"open to all":                  {gated(lenient(everyone)), ""},
		"open but for its tools":       {gated(lenient(func(r *http.Request, _ string) bool { return !callsTool(r) })), ""},
		"static key, odd statuses":     {gated(withStaticKey(refusing(403, 400))), ""},
		"static key, once per session": {gated(withStaticKey(inSession)), ""},
		"static key, beside an API":    {gated(otherPath), ""},
		"metadata on its public name":  {gated(gate{Challenge: `Bearer resource_metadata="https://mcp.invalid/gone"`}), ""},
		"well-known URI only":          {gated(gate{Challenge: "Bearer"}), "warning challenge-names-metadata"},
		"once per session": {gated(inSession), "violation token-checked DELETE invalid, violation token-checked DELETE missing, " +
			"violation token-checked GET invalid, violation token-checked GET missing, " +
			"violation token-checked POST invalid, violation token-checked POST missing"},
	} {
		b, got := newBench(t, test.code, test.code.Transport), []string{}
		cases := slices.DeleteFunc(pass.Cases(b.profile, nil), func(c *testcase.Case) bool { return !usesToken(c) })
		for _, c := range cases {
			o := b.play(t, trial.Job{Case: c, Trace: true})
			for _, f := range o.Findings {
				got = append(got, string(f.Level)+" "+string(f.Key))
			}
			if strings.Contains(o.String(), "payload") {
				t.Fatalf("%s: the token shows:\n%v", name, o)
			}
		}
		if slices.Sort(got); strings.Join(slices.Compact(got), ", ") != test.want || len(cases) < 20 {
			t.Errorf("%s: %d cases find %q, want %q", name, len(cases), got, test.want)
		}
	}
	if slices.ContainsFunc(pass.Cases(newBench(t, server{}, streamable).profile, nil), usesToken) {
		t.Error("a server without a token gets cases for one")
	}
}

func TestSoundGateIsNeverAccused(t *testing.T) {
	b := newBench(t, gated(gate{}), streamable)
	for i, o := range slices.Collect(b.fuzz(t, *randomCases, trial.Job{})) {
		steps := slices.Clone(o.Case.Steps)
		for j, step := range steps {
			if (i+j)%2 == 0 && (step.Verb == testcase.Send || step.Verb == testcase.Handshake || step.Verb == testcase.Cut) {
				steps[j].Options = append(slices.Clip(step.Options), testcase.Option{Key: testcase.Token, Value: testcase.Tokens[i%7]})
			}
		}
		if o = b.play(t, trial.Job{Case: o.Case.With(steps), Trace: true}); o.fails() || strings.Contains(o.String(), "payload") {
			t.Fatal(o)
		}
	}
}
