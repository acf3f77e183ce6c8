package peer

import (
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// Credentials are what the peer can show an HTTP server, besides the first user's headers.
type Credentials struct {
	// SecondHeader stands in for Connector.Header in the sessions of the second user. Nothing of the first's is added to it.
	SecondHeader http.Header
}

// SameUser reports whether the second set of headers has nothing by which a server could take it for another user than the first.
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

// userHeader returns the headers that say who a user is.
func (c Connector) userHeader(user int) http.Header {
	if user == 1 {
		return c.SecondHeader
	}
	return c.Header
}

// exploreAccess finds out whom a server lets in.
func (p *Peer) exploreAccess() {
	if len(p.Target.SecondHeader) > 0 {
		second := p.dial(transcript.Fresh)
		second.User = 1
		second.greet(quietHandshake)
		second.leave()
	}
}
