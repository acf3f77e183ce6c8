package rules

import (
	"crypto/sha256"
	"encoding/base64"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file checks how a client registers, gets its tokens and uses them.

func applicationType(j *judge, x *oauthExchange) {
	if x.Body.Is(jsontree.Object) && j.broken(x.Body.Get("application_type").Str() == "") {
		j.accuse(place("application-type"), "the registration lacks application_type").at(x.Opened)
	}
}

// registration returns the exchange in which the peer issued the client id of a request, or nil.
func (j *judge) registration(x *oauthExchange) *oauthExchange {
	for _, earlier := range j.OAuth.Before(x.Opened, oauthRegister) {
		if id := earlier.Sent.Get("client_id").Str(); id != "" && id == x.ClientID() {
			return earlier
		}
	}
	return nil
}

func texts(list *jsonValue) (all []string) {
	for _, item := range list.List() {
		all = append(all, item.Str())
	}
	return all
}

func refreshRegistered(j *judge, x *oauthExchange) {
	if r := j.registration(x); r != nil && j.broken(!slices.Contains(texts(r.Body.Get("grant_types")), "refresh_token")) {
		j.accuse(place("grant-types"), "the client refreshes its token, but has not registered that grant").at(r.Opened, x.Opened).softly(true)
	}
}

func clientID(j *judge, x *oauthExchange) {
	id := x.ClientID()
	u, err := url.Parse(id)
	registered := j.OAuth.Last(x.Opened, oauthRegister)
	switch {
	case registered != nil && (registered.Status < 400 || registered.Garbled): // the id is the peer's, whatever that made of it
		j.broken(false)
	case j.broken(id == ""):
		j.accuse(place("missing"), "the client asks for authorization without a client id").at(x.Opened)
	case err == nil && (u.Scheme == "http" || u.Scheme == "https" && u.Path == "") && j.registration(x) == nil:
		j.accuse(place("url"), "the client id is a URL without https or without a path").at(x.Opened)
	}
}

func issuerBinding(j *judge, x *oauthExchange) {
	if r := j.registration(x); r != nil && j.broken(r.Issuer != x.Issuer) {
		j.accuse(place("client-id"), "the client takes its id from %s to %s", r.Issuer, x.Issuer).at(r.Answered, x.Opened)
	}
	for _, grant := range j.OAuth.Before(x.Opened, oauthToken, oauthRefresh) {
		if token := grant.Sent.Get(
			"refresh_token",
		).Str(); token != "" && token == x.Params.Get("refresh_token") &&
			j.broken(grant.Issuer != x.Issuer) {
			j.accuse(
				place("refresh-token"),
				"the client takes its refresh token from %s to %s",
				grant.Issuer,
				x.Issuer,
			).at(
				grant.Answered,
				x.Opened,
			)
		}
	}
}

func pkceChallenge(j *judge, x *oauthExchange) {
	if j.broken(x.Params.Get("code_challenge") == "") {
		j.accuse(place("challenge"), "the authorization request has no code_challenge").at(x.Opened)
	} else if j.Revision >= rev20251125 && x.Params.Get("code_challenge_method") != "S256" {
		j.accuse(place("method"), "the code challenge is not made with S256").at(x.Opened)
	}
}

func pkceVerifier(j *judge, x *oauthExchange) {
	for _, approval := range j.OAuth.Before(x.Opened, oauthAuthorize) {
		challenge, verifier := approval.Params.Get("code_challenge"), x.Params.Get("code_verifier")
		if challenge == "" || approval.Sent.Get("code").Str() != x.Params.Get("code") {
			continue
		}
		if approval.Params.Get("code_challenge_method") == "S256" {
			sum := sha256.Sum256([]byte(verifier))
			verifier = base64.RawURLEncoding.EncodeToString(sum[:])
		}
		if j.broken(verifier != challenge) {
			j.accuse(place("verifier"), "the token request lacks the verifier of its code challenge").at(approval.Opened, x.Opened)
		}
	}
}

func onLoopback(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	address, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && address.IsLoopback()
}

// sameRedirect lets the port differ on loopback, as RFC 8252 does.
func sameRedirect(used *url.URL, registered string) bool {
	u, err := url.Parse(registered)
	if err == nil && onLoopback(u) && u.Hostname() == used.Hostname() {
		u.Host = used.Host
	}
	return err == nil && u.String() == used.String()
}

func redirectURI(j *judge, x *oauthExchange) {
	u, err := url.Parse(x.Params.Get("redirect_uri"))
	if !x.Params.Has("redirect_uri") { // which a client with one registered URI may leave out
		return
	}
	if j.broken(err != nil || u.Scheme != "https" && !onLoopback(u)) {
		j.accuse(place("insecure"), "the redirect URI is neither on localhost nor has https").at(x.Opened)
		return
	}
	r := j.registration(x)
	if r != nil && j.Revision >= rev20250618 &&
		!slices.ContainsFunc(texts(r.Body.Get("redirect_uris")), func(uri string) bool { return sameRedirect(u, uri) }) {
		j.accuse(place("unregistered"), "the redirect URI is not one that the client has registered").at(r.Opened, x.Opened)
	}
}

// resourceParameter takes the server's origin for a name of the server, as the specification's examples do.
func resourceParameter(j *judge, x *oauthExchange) {
	resource := strings.TrimSuffix(x.Params.Get("resource"), "/")
	if j.broken(resource == "") {
		where := x.Method
		if !slices.ContainsFunc(j.OAuth.Before(x.Opened, oauthResource), found) { // one cause, whatever the request
			where = "undiscovered"
		}
		name := map[string]string{oauthAuthorize: "authorization", oauthToken: "token", oauthRefresh: "refresh"}[x.Method]
		j.accuse(place("missing", where), "the %s request has no resource parameter", name).at(x.Opened)
	} else if !strings.EqualFold(resource, j.OAuth.Resource) && !strings.EqualFold(resource, j.OAuth.Origin) {
		j.accuse(place("other"), "resource is %s, and not %s", resource, j.OAuth.Resource).at(x.Opened)
	}
}

func lacking(have, want []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(scope string) bool { return slices.Contains(have, scope) })
}

// scopeChoice takes an authorization request for the answer to any of the challenges since the one before it.
func scopeChoice(j *judge, x *oauthExchange) {
	asked, previous := strings.Fields(x.Params.Get("scope")), j.OAuth.Last(x.Opened, oauthAuthorize)
	challenges := slices.DeleteFunc(j.OAuth.Before(x.Opened, oauthChallenge, oauthStepUp), func(c *oauthExchange) bool {
		return previous != nil && c.Answered.Before(previous.Opened)
	})
	if len(challenges) == 0 {
		return
	}
	missing := func(c *oauthExchange) []string { return lacking(asked, strings.Fields(c.Sent.Get("scope").Str())) }
	last, resource := challenges[len(challenges)-1], j.OAuth.Last(x.Opened, oauthResource)
	onlyStepUps := !slices.ContainsFunc(challenges, func(c *oauthExchange) bool { return c.Is(oauthChallenge) })
	switch {
	case j.broken(!slices.ContainsFunc(challenges, func(c *oauthExchange) bool { return len(missing(c)) == 0 })):
		// Of two flows at once, the second may be the answer to a challenge that came before the first one's request.
		certain := onlyStepUps && len(j.OAuth.Before(x.Opened, oauthStepUp)) == 1 && len(j.OAuth.Before(x.Opened, oauthChallenge)) <= 1
		j.accuse(
			place(last.Method),
			"the client does not ask for the scope %s of the challenge",
			missing(last)[0],
		).at(
			last.Answered,
			x.Opened,
		).softly(
			!certain,
		)
	case previous == nil && last.Sent.Get("scope") == nil && resource != nil &&
		len(lacking(asked, texts(resource.Sent.Get("scopes_supported")))) > 0:
		j.accuse(place("supported"), "with no scope in the challenge, the client does not ask for scopes_supported").at(x.Opened).softly(true)
	case previous != nil && onlyStepUps && j.Revision >= rev20260728 && len(lacking(asked, strings.Fields(previous.Params.Get("scope")))) > 0:
		j.accuse(place("union"), "the client drops a scope that it had asked for before").at(previous.Opened, x.Opened).softly(true)
	}
}

func stepsUp(j *judge) {
	refusals := j.OAuth.Before(j.Teardown, oauthStepUp)
	if len(refusals) == 0 || refusals[0].Verb != "POST" || j.OAuth.Last(refusals[0].Opened, oauthAuthorize) == nil {
		return
	}
	tries := func(x *oauthExchange) bool { return !x.ForMCP() && refusals[0].Answered.Before(x.Opened) }
	if j.broken(!slices.ContainsFunc(j.OAuth.Exchanges, tries)) {
		j.accuse(nil, "the client does not try to get the scope that it lacks").at(refusals[0].Answered)
	}
}

// redemption returns the token request for the code of a redirect, or nil. Only a code of the peer's own making is certain to be from it.
func (j *judge) redemption(approval *oauthExchange) *oauthExchange {
	code := approval.Sent.Get("code").Str()
	for _, x := range j.OAuth.Exchanges {
		if code != "" && !slices.Contains(approval.Changed, "code") && x.Is(oauthToken) && x.Params.Get("code") == code {
			return x
		}
	}
	return nil
}

func responseIssuer(j *judge, x *oauthExchange) {
	documents, iss := j.sources(x), x.Sent.Get("iss")
	fits := func(metadata *oauthExchange) bool {
		if iss == nil {
			return metadata.Sent.Get("authorization_response_iss_parameter_supported").Source() != "true"
		}
		return iss.Str() == "" || metadata.Sent.Get("issuer").Str() == "" || iss.Str() == metadata.Sent.Get("issuer").Str() ||
			iss.Str() == metadata.Issuer
	}
	if len(documents) == 0 || x.Garbled || !x.Answered.Happened() || !j.broken(!slices.ContainsFunc(documents, fits)) {
		return
	}
	issuer := documents[0].Sent.Get("issuer").Str()
	where, fault := "other", "has another iss"
	if iss == nil {
		where, fault = "missing", "lacks the iss that the metadata promised"
	} else if strings.EqualFold(strings.TrimSuffix(iss.Str(), "/"), strings.TrimSuffix(issuer, "/")) {
		where, fault = "normalized", "spells iss in another way"
	}
	if redeemed := j.redemption(x); redeemed != nil {
		j.accuse(place(where), "the client redeems the code of a redirect that %s", fault).at(x.Answered, redeemed.Opened)
	}
	description := x.Sent.Get("error_description").Str()
	for _, c := range j.Calls {
		if iss != nil && strings.HasSuffix(description, "of the test server") && strings.Contains(c.Err, description) {
			j.accuse(place("error-shown"), "the client shows the error of a redirect that %s", fault).at(x.Answered, c.Returned)
		}
	}
}

func stateChecked(j *judge, x *oauthExchange) {
	state := x.Params.Get("state")
	if j.broken(state == "") {
		j.accuse(place("unused"), "the authorization request has no state").at(x.Opened)
	} else if redeemed := j.redemption(x); redeemed != nil && !x.Garbled && x.Sent.Get("state").Str() != state {
		j.accuse(place("unchecked"), "the client redeems a code that came back without its state").at(x.Answered, redeemed.Opened)
	}
}

func refreshOptional(j *judge) {
	grant := j.OAuth.Last(moment{}, oauthToken)
	if grant == nil || !grant.Grants() || !slices.Equal(grant.Changed, []string{"refresh_token"}) {
		return
	}
	used := slices.ContainsFunc(j.OAuth.Exchanges, func(x *oauthExchange) bool { return x.ForMCP() && grant.Answered.Before(x.Opened) })
	// A token that lives for a second is of no use by itself.
	if j.broken(!used && grant.Sent.Get("expires_in").Source() != "1") {
		j.accuse(nil, "the client gives up on a token that comes without a refresh token").at(grant.Answered, j.Calls[0].Returned)
	}
}

// tokenPlace knows a token by its value, so that a key of the user's own is no finding.
func tokenPlace(j *judge, x *oauthExchange) {
	grant := j.OAuth.Last(x.Opened, oauthToken, oauthRefresh)
	if grant == nil || !grant.Grants() {
		return
	}
	token := grant.Sent.Get("access_token").Str()
	holds := func(fields map[string][]string) bool {
		for _, values := range fields {
			if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, token) }) {
				return true
			}
		}
		return false
	}
	if j.broken(holds(x.Params)) {
		j.accuse(place("query"), "the access token is in the query of a %s", x.Verb).at(x.Opened)
	} else if x.Bearer() != token && holds(x.Header) {
		j.accuse(place("header"), "the access token is not sent as Authorization: Bearer").at(x.Opened)
	}
}

func tokenSent(j *judge, x *oauthExchange) {
	if j.OAuth.Last(x.Opened, transcript.OAuthAdmitted) != nil && j.broken(x.Header.Get("Authorization") == "") {
		j.accuse(place("missing", x.Verb), "a %s lacks the access token", x.Verb).at(x.Opened)
	}
}
