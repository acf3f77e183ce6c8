package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file checks how a client finds its authorization server, and which metadata it trusts.

func found(x *oauthExchange) bool { return x.Status == http.StatusOK }

func challengeHeeded(j *judge) {
	last := j.OAuth.Last(moment{}, oauthChallenge)
	goesOn := slices.ContainsFunc(j.OAuth.Exchanges, func(x *oauthExchange) bool { return !x.ForMCP() })
	if j.t.Profile.SignIn != "" && last != nil && j.broken(!goesOn) {
		j.accuse(nil, "the client gives up at a challenge, though it signs in at others").at(last.Answered, j.Calls[0].Returned)
	}
}

// asked reports whether the client had asked for a path before a moment.
func (j *judge) asked(path string, before moment) bool {
	return slices.ContainsFunc(j.OAuth.Exchanges, func(x *oauthExchange) bool { return x.Path == path && x.Opened.Before(before) })
}

func issuerNamed(j *judge, x *oauthExchange) {
	named := j.OAuth.NamedIssuers(x.Opened)
	switch {
	case j.broken(j.OAuth.Last(x.Opened, oauthResource) == nil):
		j.accuse(place("not-sought"), "the client asks for %s without having sought the protected resource metadata", x.Path).at(x.Opened)
	case len(named) == 0:
		rootTried(j, x.Opened)
	case !slices.Contains(named, x.Issuer):
		j.accuse(
			place("other-issuer"),
			"the client asks for %s, though the authorization server is %s",
			x.Path,
			named[len(named)-1],
		).at(
			x.Opened,
		)
	}
}

func resourceMetadataPlace(j *judge, x *oauthExchange) {
	challenge := j.OAuth.Last(x.Opened, oauthChallenge)
	if j.Revision < rev20251125 || challenge == nil || j.OAuth.Last(x.Opened, oauthResource) != nil {
		return
	}
	where, want := "challenge", strings.TrimPrefix(challenge.Sent.Get("resource_metadata").Str(), j.OAuth.Origin)
	if want == "" {
		where, want = "order", transcript.ResourceMetadataPath+strings.TrimPrefix(j.OAuth.Resource, j.OAuth.Origin)
	}
	// Requests that are sent together arrive in any order.
	if j.broken(!j.asked(want, moment{})) {
		j.accuse(
			place(where),
			"the client seeks the protected resource metadata at %s, and not at %s",
			x.Path,
			want,
		).at(
			challenge.Answered,
			x.Opened,
		)
	}
}

func rootTried(j *judge, before moment) {
	tried := j.OAuth.Before(before, oauthResource)
	if j.Revision >= rev20251125 && len(tried) > 0 && !slices.ContainsFunc(tried, found) &&
		j.broken(!j.asked(transcript.ResourceMetadataPath, before)) {
		j.accuse(
			place("root"),
			"after 404 for %s, the client does not try %s",
			tried[0].Path,
			transcript.ResourceMetadataPath,
		).at(
			tried[0].Opened,
			tried[0].Answered,
		)
	}
}

// metadataPaths returns where the client has to seek the metadata of its authorization server, as far as that was known at a moment.
func (j *judge) metadataPaths(at moment) []string {
	named := j.OAuth.NamedIssuers(at)
	switch {
	case len(named) == 0 && j.Revision == rev20250326:
		return []string{transcript.ServerMetadataPath}
	case len(named) == 0 || slices.ContainsFunc(named, func(issuer string) bool { return issuer != named[0] }):
		return nil
	case j.Revision < rev20251125:
		return j.OAuth.MetadataPaths(named[0])[:1]
	}
	return j.OAuth.MetadataPaths(named[0])
}

// metadataSought checks a client that goes on, or gives up, without having got any metadata.
func metadataSought(j *judge, before moment) {
	got := slices.ContainsFunc(j.OAuth.Before(before, oauthMetadata), found)
	for _, path := range j.metadataPaths(before) {
		if j.broken(!got && !j.asked(path, before)) {
			where := "not-sought"
			if j.Revision == rev20250326 {
				where = "origin"
			}
			j.accuse(place(where), "the client does not seek the authorization server's metadata at %s", path).at(before)
			return
		}
	}
}

func metadataSoughtToTheEnd(j *judge) {
	if n := len(j.OAuth.Exchanges); n > 0 && j.OAuth.Exchanges[n-1].Is(oauthMetadata) {
		metadataSought(j, j.Calls[0].Returned)
	}
}

func metadataOrder(j *judge, x *oauthExchange) {
	paths := j.metadataPaths(x.Opened)
	for _, earlier := range paths[:max(0, slices.Index(paths, x.Path))] {
		if j.broken(!j.asked(earlier, moment{})) {
			j.accuse(place("order"), "the client seeks the metadata at %s without having tried %s", x.Path, earlier).at(x.Opened)
		}
	}
	if j.Revision == rev20250326 && len(j.OAuth.NamedIssuers(x.Opened)) == 0 && j.broken(x.Header.Get(transcript.VersionHeader) == "") {
		j.accuse(place("version-header"), "the request for metadata lacks MCP-Protocol-Version").at(x.Opened).softly(true)
	}
}

var endpointMembers = map[string]string{
	oauthRegister:  "registration_endpoint",
	oauthAuthorize: "authorization_endpoint",
	oauthToken:     "token_endpoint",
	oauthRefresh:   "token_endpoint",
}

// sources returns the metadata from which a client can have had the URL of a request. It returns none if that is in
// doubt, as it is for a default path or after a garbled answer. A fault counts only if all of them have it.
func (j *judge) sources(x *oauthExchange) (documents []*oauthExchange) {
	if !strings.Contains(x.Path, "/oauth/") {
		return nil
	}
	for _, metadata := range j.OAuth.Before(x.Opened, oauthMetadata) {
		if metadata.Garbled {
			return nil
		}
		if metadata.Sent.Get(endpointMembers[x.Method]).Str() == j.OAuth.Origin+x.Path {
			documents = append(documents, metadata)
		}
	}
	return documents
}

// reliance returns a request of some methods that can rest only on this metadata, or on other with the same fault. It may be nil.
func (j *judge) reliance(metadata *oauthExchange, faulty func(*oauthExchange) bool, methods ...string) *oauthExchange {
	if !faulty(metadata) {
		return nil
	}
	for _, x := range j.OAuth.Exchanges {
		if !x.Is(methods...) {
			continue
		}
		if documents := j.sources(
			x,
		); slices.Contains(documents, metadata) &&
			!slices.ContainsFunc(documents, func(d *oauthExchange) bool { return !faulty(d) }) {
			return x
		}
	}
	return nil
}

// metadataIssuer lets a final slash pass, which URL libraries add and drop.
func metadataIssuer(j *judge, metadata *oauthExchange) {
	foreign := func(d *oauthExchange) bool {
		issuer := strings.TrimSuffix(d.Sent.Get("issuer").Str(), "/")
		return issuer != d.Issuer && !slices.Contains(j.OAuth.NamedIssuers(d.Opened), issuer)
	}
	if x := j.reliance(metadata, foreign, oauthRegister, oauthAuthorize, oauthToken, oauthRefresh); j.broken(x != nil) {
		j.accuse(
			nil,
			"the client uses the metadata of %s, whose issuer is %q",
			metadata.Issuer,
			metadata.Sent.Get("issuer").Str(),
		).at(
			metadata.Answered,
			x.Opened,
		)
	}
}

func pkceSupport(j *judge, metadata *oauthExchange) {
	lacksPKCE := func(d *oauthExchange) bool { return d.Sent.Get("code_challenge_methods_supported") == nil }
	if x := j.reliance(metadata, lacksPKCE, oauthAuthorize); j.broken(x != nil) {
		j.accuse(nil, "the client asks for authorization, though the metadata does not offer PKCE").at(metadata.Answered, x.Opened)
	}
}
