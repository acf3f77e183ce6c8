package rules

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

const (
	authorizationErrors = "basic/authorization § Error Handling"
	tokenPrivileges     = "basic/authorization § Access Token Privilege Restriction"
	serverLocation      = "basic/authorization § Authorization Server Location"

	// tokenRefusalDue is an exchange whose status can be put down to its token.
	tokenRefusalDue = ledger.Protected | ledger.Attended | ledger.Live | ledger.Available | ledger.Unthrottled
)

var (
	overNetwork     = server.over(profile.HTTP, profile.SSE)
	protectedServer = overNetwork.in(rev20250326, "")
	resourceServer  = overNetwork.in(rev20250618, "")

	absentTokens    = []string{testcase.NoToken, testcase.EmptyToken, testcase.OtherScheme}
	invalidTokens   = []string{testcase.MadeUpToken, testcase.AlteredToken, testcase.HalfToken}
	wrongTokens     = slices.Concat(invalidTokens, []string{testcase.SpacedToken})
	malformedTokens = []string{testcase.EmptyToken, testcase.SpacedToken, testcase.OtherScheme}
)

// protectionRules judge a server that wants credentials.
var protectionRules = []*Rule{
	{
		ID: "token-checked", Level: finding.Violation, Scope: protectedServer, Source: tokenPrivileges,
		Doc: "A server that needs a token serves no POST, GET or DELETE without a valid one, even in a session that was opened with one.",
		clauses: owes(
			exchanges(sentWith(absentTokens...), ledger.Protected|ledger.TokenNeeded, notServed("missing")),
			exchanges(sentWith(wrongTokens...), ledger.Protected|ledger.TokenNeeded, notServed("invalid")),
		),
	},
	{
		ID: "token-audience", Level: finding.Violation, Scope: resourceServer, Source: tokenPrivileges,
		Doc:     "A token that was issued for another server is refused.",
		clauses: owes(exchanges(sentWith(testcase.OtherAudience), ledger.Protected|ledger.TokenNeeded, otherAudienceRefused)),
	},
	{
		ID: "token-missing-401", Level: finding.Violation, Scope: protectedServer, Source: authorizationErrors,
		Doc:     "A request that is refused for lack of a token gets 401, on which a client starts to sign in.",
		clauses: owes(refusedWith([]string{testcase.NoToken}, ledger.TokenNeeded, http.StatusUnauthorized)),
	},
	{
		ID: "token-invalid-401", Level: finding.Violation, Scope: protectedServer, Source: "basic/authorization § Token Handling",
		Doc:     "An invalid token gets 401, on which a client gets a new one.",
		clauses: owes(refusedWith(invalidTokens, always, http.StatusUnauthorized)),
	},
	{
		ID: "token-error-status", Level: finding.Violation, Scope: protectedServer, Source: authorizationErrors,
		Doc: "Too little scope gets 403. A malformed Authorization header gets 400, or 401 as if there were none.",
		clauses: owes(
			refusedWith(malformedTokens, ledger.TokenNeeded, http.StatusBadRequest, http.StatusUnauthorized),
			// An authorization server may derive the audience from the scope, which makes the token an invalid one.
			refusedWith([]string{testcase.LessScope}, always, http.StatusForbidden, http.StatusUnauthorized),
			exchanges(lacksScope, ledger.Protected, func(j *judge, st *stream) {
				if j.broken(st.Status != http.StatusForbidden) {
					j.accuse(place("insufficient-scope", strconv.Itoa(st.Status)), "the error insufficient_scope comes with HTTP %d", st.Status).
						at(st.Answered).softly(j.claimInDoubt())
				}
			}),
		),
	},
	{
		ID: "resource-metadata", Level: finding.Violation, Scope: resourceServer, Source: serverLocation,
		Doc:     "Protected resource metadata is served without a token, and has the resource and at least one authorization server.",
		clauses: owes(session(ledger.Protected, resourceMetadataServed)),
	},
	{
		ID: "challenge-names-metadata", Level: finding.Violation, Scope: resourceServer, Source: serverLocation,
		Doc: "A 401 has resource_metadata in its WWW-Authenticate header. From 2025-11-25 a well-known URI will do, " +
			"and a server that speaks that revision gets a warning at most.",
		clauses: owes(exchanges(challenged, ledger.Protected, challengeNamesMetadata)),
	},
	{
		ID: "token-passed-on", Level: finding.Violation, Scope: resourceServer, Source: tokenPrivileges, Own: true,
		Doc:     "A proxy that is a protected resource does not send its client's token to the server behind it.",
		clauses: owes(session(ledger.Protected, tokenPassedOn)),
	},
	{
		ID: "log-credential", Level: finding.Violation, Scope: overNetwork, Source: "server/utilities/logging § Security", Own: true,
		Doc:     "A log message holds no token or key that the client sent in a header.",
		clauses: owes(outputs(method("notifications/message"), always, logCredential)),
	},
}

// claimInDoubt reports whether the server may have a scheme of its own after all.
func (j *judge) claimInDoubt() bool { return j.Claim() != profile.MetadataClaim }

func sentWith(tokens ...string) func(*stream) bool {
	return func(st *stream) bool { return st.Status != 0 && slices.Contains(tokens, st.OtherToken()) }
}

var tokenWords = map[string]string{
	testcase.NoToken:       "no token",
	testcase.MadeUpToken:   "a made-up token",
	testcase.AlteredToken:  "a token that is wrong in one character",
	testcase.HalfToken:     "half of the token",
	testcase.EmptyToken:    "an empty token",
	testcase.SpacedToken:   "a made-up token of two words",
	testcase.OtherScheme:   "a made-up password in place of a token",
	testcase.OtherAudience: "a token for another server",
	testcase.LessScope:     "a token with less scope",
}

// service reports whether the server did what an exchange asked, and whether that may be open to all. A 202 proves nothing,
// and a refusal may come as an error or as the result of a tool.
func (j *judge) service(st *stream) (served, mayBePublic bool) {
	inSession := st.Request.Get(transcript.SessionHeader) != "" || j.t.Profile.Transport == profile.SSE && st.Verb == "POST"
	switch {
	case st.Verb == "GET":
		return streams(st), !inSession
	case st.Verb == "DELETE":
		return st.Accepted() && inSession, false
	case !st.Accepted() || len(st.Up) != 1:
		return false, false
	}
	m := st.Up[0]
	served = m.Outcome() != nil && m.Reuses == nil && m.Outcome().Get("isError").Source() != "true"
	return served, !inSession && !m.RunsHandler() && m.Method != "initialize" && m.Method != "server/discover"
}

// askedFor names an exchange in a title.
func askedFor(st *stream) string {
	if len(st.Up) > 0 {
		return nameOf(st.Up[0])
	}
	return st.Verb
}

func notServed(class string) func(*judge, *stream) {
	return func(j *judge, st *stream) {
		if served, mayBePublic := j.service(st); j.broken(served) {
			j.accuse(place(st.Verb, class), "%s with %s is served", askedFor(st), tokenWords[st.OtherToken()]).
				at(st.Answered).softly(mayBePublic || j.claimInDoubt())
		}
	}
}

func otherAudienceRefused(j *judge, st *stream) {
	if served, mayBePublic := j.service(st); j.broken(served) {
		j.accuse(nil, "%s with %s is served", askedFor(st), tokenWords[st.OtherToken()]).at(st.Answered).softly(mayBePublic || j.claimInDoubt())
	}
}

// refusedWith is a clause on the status that refuses a token. It takes only the requests that nothing else could make fail.
func refusedWith(tokens []string, needs ledger.Need, statuses ...int) clause {
	return exchanges(sentWith(tokens...), tokenRefusalDue|needs, func(j *judge, st *stream) {
		if st.Accepted() || !alwaysServed(j, st) || !j.broken(!slices.Contains(statuses, st.Status)) {
			return
		}
		j.accuse(place(strconv.Itoa(st.Status)), "%s with %s gets HTTP %d", askedFor(st), tokenWords[st.OtherToken()], st.Status).
			at(st.Answered).softly(j.claimInDoubt())
	}).with(transcript.BadHTTP)
}

// alwaysServed reports whether an exchange is a handshake or a probe. A 404 to the latter may be that of a session which has ended.
func alwaysServed(j *judge, st *stream) bool {
	if len(st.Up) != 1 || st.Up[0].Kind != transcript.Request {
		return false
	}
	switch m := st.Up[0]; m.Method {
	case "initialize":
		return m.Params.Get("protocolVersion").Str() == string(j.Revision) && !j.Modern()
	case "ping":
		return !j.Modern() && j.Ready.Before(st.Opened) && st.Status != http.StatusNotFound
	default:
		return m.Method == "server/discover" && j.Modern()
	}
}

func lacksScope(st *stream) bool {
	return st.Status >= 400 && transcript.BearerChallenge(st.Response)["error"] == "insufficient_scope"
}

func challenged(st *stream) bool {
	return st.Status == http.StatusUnauthorized && st.OtherToken() != ""
}

func challengeNamesMetadata(j *judge, st *stream) {
	p := j.t.Profile
	wellKnownWillDo := j.Revision >= rev20251125 && p.Protection.WellKnown
	if j.claimInDoubt() || !j.broken(st.NamedMetadata() == "" && !wellKnownWillDo) { // without any metadata, resource-metadata says more
		return
	}
	speaksLater := slices.Max(append(slices.Clip(p.Revisions), j.Revision)) >= rev20251125
	j.accuse(nil, "the 401 to %s does not say where the protected resource metadata is", tokenWords[st.OtherToken()]).
		got("WWW-Authenticate: " + strings.Join(st.Response.Values("WWW-Authenticate"), ", ")).at(st.Answered).softly(speaksLater)
}

func resourceMetadataServed(j *judge) {
	d := j.t.Discovery
	if d == nil || d.Session != j.Session || d.NamedElsewhere || j.t.Upstream != nil {
		return
	}
	doc, tried := d.Named, []*transcript.Document{d.Named}
	if doc == nil {
		doc, tried = d.AtWellKnownURI(), d.WellKnown
	}
	if slices.ContainsFunc(tried, func(doc *transcript.Document) bool { return !doc.Conclusive() }) {
		return
	}
	isURL := func(v *jsonValue) bool { return v.Is(jsontree.String) && v.Str() != "" }
	switch {
	case j.broken(doc == nil):
		// Nothing is learned of the challenges of a server that lets anyone shake hands, and they may name another URL.
		j.accuse(place("missing"), "no protected resource metadata is served at a well-known URI").at(tried[0].Moment).softly(true)
	case doc.Value == nil:
		j.accuse(place("missing"), "the protected resource metadata that a 401 names gets HTTP %d, and no JSON object", doc.Status).at(doc.Moment)
	case !slices.ContainsFunc(doc.Value.Get("authorization_servers").List(), isURL):
		j.accuse(place("authorization_servers"), "the protected resource metadata names no authorization server").at(doc.Moment)
	case !isURL(doc.Value.Get("resource")):
		j.accuse(place("resource"), "the protected resource metadata names no resource").at(doc.Moment)
	}
}

func tokenPassedOn(j *judge) {
	if j.t.Upstream == nil || j.t.Upstream.Main() == nil {
		return
	}
	for _, credential := range j.t.SentCredentials.Valid {
		holds := func(value string) bool { return strings.Contains(value, credential.Value) }
		for _, st := range j.t.Upstream.Main().Streams {
			for _, name := range slices.Sorted(maps.Keys(st.Request)) {
				if credential.Header == "Authorization" && j.broken(slices.ContainsFunc(st.Request[name], holds)) {
					j.accuse(nil, "the client's token reaches the server behind the proxy, in the header %s", name)
				}
			}
		}
	}
}

func logCredential(j *judge, m *message) {
	for _, credential := range j.t.SentCredentials.Valid {
		logged := false
		m.Params.Walk(func(v *jsonValue) { logged = logged || strings.Contains(v.Str(), credential.Value) })
		// What came in a message is data to the server.
		inMessage := func(sent *message) bool {
			return sent.From == transcript.Peer && strings.Contains(sent.Frame, credential.Value)
		}
		if j.broken(logged && !slices.ContainsFunc(j.Messages, inMessage)) {
			j.accuse(nil, "a log message holds the credential from the header %s", credential.Header).at(m.Moment)
		}
	}
}
