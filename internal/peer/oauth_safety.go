package peer

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A client that signs in goes where it is sent. This file keeps each URL of an answer on the peer's listener or under
// .invalid, whoever wrote the step. It runs last, and lets through only what it knows to be so.

const nowhere = "https://mcpfuzz.invalid/"

var (
	urlMember = regexp.MustCompile(`(?i)^(iss|issuer|resource|resource_metadata|authorization_servers)$` +
		`|_(endpoint|uris?|url|documentation)$`)
	invalidURL = regexp.MustCompile(`^https?://([a-z0-9-]+\.)+invalid(:\d+)?([/?#]|$)`)
	// mayHaveHost matches whatever a lax parser could find a host in, without being told that the text is a URL.
	mayHaveHost = regexp.MustCompile(`(?i)[/\\]\s*[/\\]|:\s*[/\\]|(https?|wss?|ftp|file)\s*:`)
	quotedURL   = regexp.MustCompile(`"https?://[^\s"\\]*"`)
	ownPath     = regexp.MustCompile(`^/\w[\w/.-]*$`)
)

// leadsNowhereElse reports whether text, read as a URL, is on the peer's listener, under .invalid, or no URL to any parser.
func (a *oauthServer) leadsNowhereElse(text string) bool {
	rest, own := strings.CutPrefix(strings.ToLower(text), a.s.OAuth.Origin)
	return own && (rest == "" || strings.ContainsAny(rest[:1], "/?#")) || invalidURL.MatchString(text) ||
		text == "" || strings.HasPrefix(text, "% ") && !strings.ContainsAny(text, `@/\:`)
}

// confine replaces the URLs that lead elsewhere in v, the value of a member. A registration may echo the client's own.
func (a *oauthServer) confine(v *jsontree.Value, member string, e *transcript.OAuthExchange) {
	switch {
	case member == "redirect_uris" && e.Body.Get(member) != nil && v.String() == e.Body.Get(member).String():
	case member == "state" && v.Is(jsontree.String) && v.Str() == e.Params.Get(member):
	case v.Is(jsontree.Opaque): // a grown list
		if a.confineText(v.Text) != v.Text || urlMember.MatchString(member) && strings.Contains(a.withoutSafeURLs(v.Text), `"`) {
			*v = *jsontree.NewString(nowhere)
		}
	case v.Is(jsontree.String):
		if (urlMember.MatchString(member) || mayHaveHost.MatchString(v.Str())) && !a.leadsNowhereElse(v.Str()) {
			*v = *jsontree.NewString(nowhere)
		}
	default:
		for i, item := range v.Items {
			if v.Kind == jsontree.Object {
				member = v.Keys[i]
			}
			a.confine(item, member, e)
		}
	}
}

// withoutSafeURLs removes from text the URLs that lead nowhere else, with their quotes.
func (a *oauthServer) withoutSafeURLs(text string) string {
	return quotedURL.ReplaceAllStringFunc(text, func(found string) string {
		if a.leadsNowhereElse(strings.Trim(found, `"`)) {
			return ""
		}
		return found
	})
}

// confineText is for text whose structure is not known.
func (a *oauthServer) confineText(text string) string {
	if rest := a.withoutSafeURLs(text); mayHaveHost.MatchString(rest) || strings.Contains(rest, `\`) {
		return nowhere
	}
	return text
}

// confineHeaders does the same for the headers that a step has altered.
func (a *oauthServer) confineHeaders(header http.Header, altered []string) {
	for _, name := range altered {
		for i, value := range header[name] {
			value = strings.ReplaceAll(value, "$origin", a.s.OAuth.Origin)
			switch {
			case a.leadsNowhereElse(value):
			case name == "Location" && !ownPath.MatchString(value):
				value = nowhere
			default:
				value = a.confineText(value)
			}
			header[name][i] = value
		}
	}
}
