package peer

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// Credentials are what the peer can show an HTTP server, besides the first user's headers.
type Credentials struct {
	// SecondHeader stands in for Connector.Header in the sessions of the second user. Nothing of the first's is added to it.
	SecondHeader http.Header
	// Token, if set, returns the bearer token that a user has got by signing in, or "". It is asked for each request, since tokens expire.
	Token func(user int) string
	// Issued holds real tokens that fall short, by the value of the token option that sends them.
	Issued map[string]string
}

// SameUser reports whether a server would take the second set of headers for the same user as the first.
func SameUser(first, second http.Header) bool {
	if token := second.Get("Authorization"); token != "" {
		return token == first.Get("Authorization")
	}
	for name, values := range second {
		if !slices.Equal(values, first[name]) {
			return false
		}
	}
	return true
}

// UserHeader returns the headers that say who a user is. They must not be changed.
func (c Connector) UserHeader(user int) http.Header {
	header := c.Header
	if user == 1 {
		header = c.SecondHeader
	}
	if c.Token == nil {
		return header
	}
	if token := c.Token(user); token != "" {
		signedIn := http.Header{}
		maps.Copy(signedIn, header)
		signedIn.Set("Authorization", "Bearer "+token)
		return signedIn
	}
	return header
}

// NearMisses returns the wrong tokens that the peer makes from a right one. They reveal much of it, so they are secrets too.
func NearMisses(token string) map[string]string {
	if len(token) < 2 {
		return nil
	}
	// The middle of the last part is in the signature of a JWT, and clear of the spare bits at the end of base64.
	i := (strings.LastIndex(token[:len(token)-1], ".") + len(token)) / 2
	other := "q" // a digit might make the token of another test user
	if strings.EqualFold(token[i:i+1], other) {
		other = "z"
	}
	return map[string]string{testcase.AlteredToken: token[:i] + other + token[i+1:], testcase.HalfToken: token[:len(token)/2]}
}

// madeUpCredentials are the values of Authorization that have nothing of the user's token.
var madeUpCredentials = map[string]string{
	testcase.MadeUpToken: "Bearer mcpfuzz-made-up-token",
	testcase.EmptyToken:  "Bearer",
	testcase.SpacedToken: "Bearer made up",
	testcase.OtherScheme: "Basic " + base64.StdEncoding.EncodeToString([]byte("mcpfuzz:made-up")),
}

var tokenRemarks = map[string]string{
	testcase.NoToken:       "without the token",
	testcase.AlteredToken:  "with a token that is wrong in one character",
	testcase.HalfToken:     "with the first half of the token",
	testcase.OtherAudience: "with a token that was issued for another server",
	testcase.LessScope:     "with a token that has less scope",
}

// alterToken applies a step's token option, and reports whether it could. own is the user's token.
func (s *session) alterToken(header http.Header, own, choice string) bool {
	derived := s.p.Target.Issued[choice] + NearMisses(own)[choice]
	switch {
	case own == "":
		return false
	case choice == testcase.NoToken:
		header.Del("Authorization")
	case derived != "":
		header.Set("Authorization", "Bearer "+derived)
		s.p.run.SentCredentials.AddRevealing(derived)
	case madeUpCredentials[choice] != "":
		header.Set("Authorization", madeUpCredentials[choice])
		s.Say(self, "with Authorization: %s", madeUpCredentials[choice])
		return true
	default:
		return false
	}
	s.Say(self, "%s", tokenRemarks[choice])
	return true
}

// alterRequest applies a step's options for headers and the token, and returns what has changed, as in Stream.Altered.
func (s *session) alterRequest(header http.Header, step testcase.Step) []string {
	choice := step.Get(testcase.Token)
	if choice == "" {
		return s.alterHeaders(header, step)
	}
	own := transcript.BearerToken(header)
	altered := s.alterHeaders(header, step)
	if s.alterToken(header, own, choice) {
		altered = append(altered, transcript.AlteredToken+choice)
	}
	return altered
}
