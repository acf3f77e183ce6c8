package ledger

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file holds the conditions on a client's sign-in.

type oauthExchange = transcript.OAuthExchange

// soundSignIn holds if each earlier request of the sign-in had had a prompt answer that a correct server may give.
func (l *Ledger) soundSignIn(s *Subject) bool {
	for _, x := range l.OAuth.Exchanges {
		if x == s.OAuth || !x.Opened.Before(s.settled) {
			break
		}
		if x.Garbled || !x.Answered.Before(s.settled) || x.Answered.At-x.Opened.At > time.Second {
			return false
		}
		if slices.ContainsFunc(x.Changed, func(member string) bool { return !l.mayDiffer(x, member) }) {
			return false
		}
	}
	// A challenge that a step has written into an MCP response is not read.
	return !slices.ContainsFunc(l.Streams, func(st *stream) bool { return st.Unauthorized() && st.Answered.Before(s.settled) })
}

var plainScopes = regexp.MustCompile(`^[\w:.-]+( [\w:.-]+)*$`)

// mayDiffer reports whether a changed member of an answer is one of the choices that the specification leaves to a server.
func (l *Ledger) mayDiffer(x *oauthExchange, member string) bool {
	v := x.Sent.Get(member)
	switch {
	case x.Status == http.StatusNotFound:
		return l.mayBeAbsent(x)
	case x.ForMCP() && member == "resource_metadata":
		custom := v.Str() == l.OAuth.Origin+"/custom/resource.json"
		return custom || v == nil && l.Revision != schema.Rev20250618 // the one revision that requires it
	case x.ForMCP():
		return member == "scope" && (v == nil || plainScopes.MatchString(v.Str()))
	case x.Is(testcase.OAuthResource) && member == "authorization_servers":
		return len(v.List()) == 1 && l.OAuth.IsIssuer(v.List()[0].Str())
	case x.Is(testcase.OAuthMetadata) && member == "client_id_metadata_document_supported":
		return v.Source() == "true"
	case x.Is(testcase.OAuthResource, testcase.OAuthMetadata):
		return v == nil && (member == "scopes_supported" || member == "authorization_response_iss_parameter_supported")
	case x.Is(testcase.OAuthToken, testcase.OAuthRefresh):
		return v == nil && slices.Contains([]string{"refresh_token", "expires_in", "scope"}, member)
	}
	return false
}

// mayBeAbsent reports whether a document may be missing where the client has looked:
// there is another place for it, or the revision has defaults.
func (l *Ledger) mayBeAbsent(x *oauthExchange) bool {
	// A document that comes and goes is no layout.
	if slices.ContainsFunc(
		l.OAuth.Before(x.Opened, x.Method),
		func(earlier *oauthExchange) bool { return earlier.Status != http.StatusNotFound },
	) {
		return false
	}
	switch {
	case !x.Is(testcase.OAuthResource, testcase.OAuthMetadata):
		return false
	case l.Revision <= schema.Rev20250326:
		return true
	case l.Revision == schema.Rev20250618:
		return false
	case x.Is(testcase.OAuthResource):
		challenge := l.OAuth.Last(x.Opened, testcase.OAuthChallenge, testcase.OAuthStepUp)
		named := challenge != nil && challenge.Sent.Get("resource_metadata") != nil
		return !named && strings.HasPrefix(x.Path, transcript.ResourceMetadataPath+"/")
	}
	paths := l.OAuth.MetadataPaths(x.Issuer)
	return slices.Contains(paths[:len(paths)-1], x.Path)
}

// unrushed holds if connecting ended long before its time was up, and the client was not told to sign in again after that.
func (l *Ledger) unrushed(*Subject) bool {
	if len(l.Calls) == 0 {
		return false
	}
	c := l.Calls[0]
	later := func(x *oauthExchange) bool {
		return !x.Is(transcript.OAuthAdmitted) && len(l.Streams) > 0 && l.Streams[0].Opened.Before(x.Opened)
	}
	return c.Returned.Before(l.Teardown) && c.Returned.At-c.Started.At < c.Timeout/2 && !slices.ContainsFunc(l.OAuth.Exchanges, later)
}

// holdsToken holds in a session that the client has begun with a token, while the latest one has over a minute to live.
func (l *Ledger) holdsToken(s *Subject) bool {
	const margin = time.Minute
	grant := l.OAuth.Last(s.began, testcase.OAuthToken, testcase.OAuthRefresh)
	if grant == nil || !grant.Grants() || !l.Ready.Before(s.began) && s.OAuth.Header.Get(transcript.SessionHeader) == "" {
		return false
	}
	lifetime := grant.Sent.Get("expires_in")
	seconds, _ := strconv.Atoi(lifetime.Source()) // 0 if it is no integer
	return lifetime.Is(jsontree.Number) && s.began.At-grant.Answered.At+margin < time.Duration(seconds)*time.Second
}

// signingIn reports whether the client's last request before the peer's goodbye was refused, or was part of a sign-in.
// It may be waiting for its user.
func (l *Ledger) signingIn() bool {
	for _, x := range slices.Backward(l.OAuth.Exchanges) {
		if x.Opened.Before(l.Teardown) {
			return !x.Is(transcript.OAuthAdmitted) || l.disrupted.Happened()
		}
	}
	return false
}
