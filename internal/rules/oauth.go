package rules

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

type oauthExchange = transcript.OAuthExchange

const (
	oauthChallenge, oauthStepUp   = testcase.OAuthChallenge, testcase.OAuthStepUp
	oauthResource, oauthMetadata  = testcase.OAuthResource, testcase.OAuthMetadata
	oauthRegister, oauthAuthorize = testcase.OAuthRegister, testcase.OAuthAuthorize
	oauthToken, oauthRefresh      = testcase.OAuthToken, testcase.OAuthRefresh

	authorization = "basic/authorization § "
)

var oauthClient = client.over(profile.HTTP, profile.SSE).in(rev20250326, "")

// oauthRules judge a client that signs in. Each is about a request that only such a client makes, or about one that is known to sign in.
var oauthRules = []*Rule{
	{
		ID: "oauth-challenge", Level: finding.Violation, Scope: oauthClient.in(rev20250618, ""),
		Doc:     "A client that signs in acts on each form of 401 and WWW-Authenticate that a server may send.",
		Source:  authorization + "Protected Resource Metadata Discovery Requirements",
		clauses: owes(session(ledger.SoundSignIn|ledger.Unrushed, challengeHeeded)),
	},
	{
		ID: "oauth-resource-metadata", Level: finding.Violation, Scope: oauthClient.in(rev20250618, ""),
		Doc: "A client uses an authorization server that the protected resource metadata names. Since 2025-11-25 it seeks that document " +
			"where the challenge says, or else at the well-known URI with the server's path, and then at the one without.",
		Source: authorization + "Protected Resource Metadata Discovery Requirements; Token Handling",
		clauses: owes(
			signIns(ledger.SoundSignIn, issuerNamed, oauthRegister, oauthAuthorize, oauthToken, oauthRefresh),
			signIns(ledger.SoundSignIn, resourceMetadataPlace, oauthResource),
			session(ledger.SoundSignIn|ledger.Unrushed, func(j *judge) { rootTried(j, moment{}) }),
		),
	},
	{
		ID: "oauth-server-metadata", Level: finding.Violation, Scope: oauthClient,
		Doc: "A client seeks the authorization server's metadata at each well-known URI of its revision, in order, before it gives up or " +
			"takes default endpoints. In 2025-03-26 that is at the origin, and to leave out MCP-Protocol-Version is a warning.",
		Source: authorization + "Authorization Server Metadata Discovery; Authorization Base URL",
		clauses: owes(
			signIns(
				ledger.SoundSignIn,
				func(j *judge, x *oauthExchange) { metadataSought(j, x.Opened) },
				oauthRegister,
				oauthAuthorize,
				oauthToken,
			),
			signIns(ledger.SoundSignIn, metadataOrder, oauthMetadata),
			session(ledger.SoundSignIn|ledger.Unrushed, metadataSoughtToTheEnd),
		),
	},
	{
		ID: "oauth-metadata-issuer", Level: finding.Violation, Scope: oauthClient.in(rev20260728, ""),
		Doc:     "A client does not use metadata whose issuer differs from the one that it asked.",
		Source:  authorization + "Authorization Server Metadata Discovery",
		clauses: owes(signIns(always, metadataIssuer, oauthMetadata)),
	},
	{
		ID: "oauth-registration", Level: finding.Violation, Scope: oauthClient.in(rev20260728, ""),
		Doc:     "A dynamic registration has application_type. To use a refresh token without having registered that grant is a warning.",
		Source:  authorization + "Application Type and Redirect URI Constraints; Refresh Tokens",
		clauses: owes(signIns(always, applicationType, oauthRegister), signIns(ledger.SoundSignIn, refreshRegistered, oauthRefresh)),
	},
	{
		ID: "oauth-client-id", Level: finding.Violation, Scope: oauthClient.in(rev20251125, ""),
		Doc: "A client has an id before it asks for authorization, even if its registration was refused. " +
			"An id that is a URL has https and a path.",
		Source:  authorization + "Client Registration; Client ID Metadata Documents",
		clauses: owes(signIns(always, clientID, oauthAuthorize)),
	},
	{
		ID: "oauth-issuer-binding", Level: finding.Violation, Scope: oauthClient.in(rev20260728, ""),
		Doc:     "A client id or refresh token of one authorization server is never sent to another.",
		Source:  authorization + "Authorization Server Binding",
		clauses: owes(signIns(ledger.SoundSignIn, issuerBinding, oauthAuthorize, oauthToken, oauthRefresh)),
	},
	{
		ID: "oauth-pkce-support", Level: finding.Violation, Scope: oauthClient.in(rev20251125, ""),
		Doc:     "A client does not ask for authorization if the metadata lacks code_challenge_methods_supported.",
		Source:  authorization + "Authorization Code Protection",
		clauses: owes(signIns(always, pkceSupport, oauthMetadata)),
	},
	{
		ID: "oauth-pkce", Level: finding.Violation, Scope: oauthClient,
		Doc:    "An authorization request has a code challenge, since 2025-11-25 by S256, and the token request has its verifier.",
		Source: authorization + "Authorization Code Protection",
		clauses: owes(
			signIns(ledger.SoundSignIn, pkceChallenge, oauthAuthorize),
			signIns(ledger.SoundSignIn|ledger.Undisturbed, pkceVerifier, oauthToken),
		),
	},
	{
		ID: "oauth-redirect-uri", Level: finding.Violation, Scope: oauthClient,
		Doc:     "A redirect URI is on localhost or has https. Since 2025-06-18 it is one that the client has registered.",
		Source:  authorization + "Communication Security; Open Redirection",
		clauses: owes(signIns(ledger.SoundSignIn, redirectURI, oauthAuthorize)),
	},
	{
		ID: "oauth-resource-parameter", Level: finding.Violation, Scope: oauthClient.in(rev20250618, ""),
		Doc:     "Each authorization request and token request names the MCP server in resource, by an absolute URI without a fragment.",
		Source:  authorization + "Resource Parameter Implementation",
		clauses: owes(signIns(ledger.SoundSignIn, resourceParameter, oauthAuthorize, oauthToken, oauthRefresh)),
	},
	{
		ID: "oauth-scope", Level: finding.Violation, Scope: oauthClient.in(rev20251125, ""),
		Doc: "A client that authorizes again after 403 asks for the scope of the challenge. It is a warning to pass over the scope of a 401, " +
			"or scopes_supported if there is none, or in 2026-07-28 the scopes asked for before.",
		Source:  authorization + "Scope Selection Strategy; Step-Up Authorization Flow",
		clauses: owes(signIns(ledger.SoundSignIn, scopeChoice, oauthAuthorize)),
	},
	{
		ID: "oauth-step-up", Level: finding.Warning, Scope: oauthClient.in(rev20251125, ""),
		Doc:     "A client that acts for a user tries to get the scope that a 403 asks for, but only a few times for one request.",
		Source:  authorization + "Step-Up Authorization Flow",
		clauses: owes(session(ledger.SoundSignIn|ledger.ValidInput, stepsUp), session(always, stepUpLimit)),
	},
	{
		ID: "oauth-response-issuer", Level: finding.Violation, Scope: oauthClient.in(rev20260728, ""),
		Doc: "A client neither redeems the code nor shows the error of a redirect whose iss differs from the issuer in any byte, " +
			"or is missing though the metadata promised it.",
		Source:  authorization + "Authorization Response Validation",
		clauses: owes(signIns(always, responseIssuer, oauthAuthorize)),
	},
	{
		ID: "oauth-state", Level: finding.Warning, Scope: oauthClient.in(rev20250618, ""),
		Doc:     "An authorization request has state, and a code that comes back without the same is not redeemed.",
		Source:  authorization + "Open Redirection",
		clauses: owes(signIns(always, stateChecked, oauthAuthorize)),
	},
	{
		ID: "oauth-refresh-optional", Level: finding.Violation, Scope: oauthClient.in(rev20260728, ""),
		Doc:     "A client uses an access token that comes without a refresh token.",
		Source:  authorization + "Refresh Tokens",
		clauses: owes(session(ledger.SoundSignIn|ledger.Unrushed, refreshOptional)),
	},
	{
		ID: "oauth-bearer-token", Level: finding.Violation, Scope: oauthClient,
		Doc:    "The access token is on every request, GET and DELETE included, as Authorization: Bearer, and never in the query.",
		Source: authorization + "Token Requirements",
		clauses: owes(
			signIns(ledger.SoundSignIn, tokenPlace, transcript.OAuthAdmitted, oauthChallenge),
			signIns(ledger.SoundSignIn|ledger.HoldsToken|ledger.ValidInput|ledger.Undisturbed, tokenSent, transcript.OAuthAdmitted, oauthChallenge),
		),
	},
}

// signIns is a clause on the requests of a sign-in that have one of the methods.
func signIns(needs ledger.Need, check func(*judge, *oauthExchange), methods ...string) clause {
	exchangeOf := func(s *ledger.Subject) *oauthExchange { return s.OAuth }
	return newClause(ledger.SignIns, exchangeOf, func(x *oauthExchange) bool { return x.Is(methods...) }, needs, check)
}

var oauthLoop = &Rule{
	ID: "oauth-loop", Level: finding.Hang, Scope: client.over(profile.HTTP, profile.SSE), symptom: true, Source: policy,
	Doc:     "A client that is refused again and again stops refreshing, authorizing, stepping up and registering, or slows down.",
	clauses: owes(session(always, signInLoop)),
}

// signInLoop names the loop by the earliest endpoint that it goes back to, and by the refusal that keeps it going.
func signInLoop(j *judge) {
	if rounds, refusal := j.SignInLoop(); len(j.OAuth.Exchanges) > 0 && j.broken(rounds != nil && !j.RaisesScope(refusal)) {
		first, last := rounds[0], rounds[len(rounds)-1]
		j.accuse(place(first.Method, refusal), "the client %s without end: %d times in %v", loopWords[first.Method], len(rounds),
			(last.Opened.At - first.Opened.At).Round(time.Millisecond)).at(rounds[1].Opened)
	}
}

func stepUpLimit(j *judge) {
	if rounds, refusal := j.SignInLoop(); rounds != nil && j.broken(j.RaisesScope(refusal)) {
		j.accuse(place("unlimited"), "the client steps up %d times for one request, to a new scope each time", len(rounds)).at(rounds[1].Opened)
	}
}

var loopWords = map[string]string{
	oauthRegister: "registers", oauthAuthorize: "asks for authorization", oauthToken: "asks for a token", oauthRefresh: "refreshes its token",
	oauthMetadata: "repeats its discovery", oauthResource: "repeats its discovery",
	oauthStepUp: "repeats a refused request", oauthChallenge: "repeats a refused request",
}

// awaitedOAuth returns the method of a request in a sign-in that has had no whole answer, or "".
func (j *judge) awaitedOAuth() string {
	for _, x := range j.OAuth.Exchanges {
		if !x.Answered.Happened() || x.Stalled {
			return x.Method
		}
	}
	return ""
}
