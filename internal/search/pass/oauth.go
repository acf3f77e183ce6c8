package pass

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// withOAuth adds to a client's cases those for its sign-in, if it has one: the chief ones at the start, and their sweep among the rest.
func withOAuth(p *profile.Profile, cases []*testcase.Case) []*testcase.Case {
	if p.SignIn == "" {
		return cases
	}
	n := min(len(cases), maxStarts)
	return slices.Concat(alternate(testcase.OAuthPass(), cases[:n]), alternate(spread(testcase.OAuthSweep()), cases[n:]))
}

// oauthStarts is how much longer the chief cases make the pass of a process.
func oauthStarts(p *profile.Profile) int {
	if p.SignIn == "" {
		return 0
	}
	return len(testcase.OAuthPass())
}
