package trial

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// signIn learns whether a client that has connected without a token gets one when it is asked to.
func (l *learner) signIn() error {
	p := l.p
	if p.Side != schema.Client || p.Transport == profile.Stdio || p.Relays || p.SignIn != "" {
		return nil
	}
	challenge := testcase.Step{Verb: testcase.Reply, Method: testcase.OAuthChallenge}
	c := &testcase.Case{Target: schema.Client, Revision: p.Nearest(schema.Rev20260728), Steps: []testcase.Step{challenge}}
	result, err := l.run(Job{Case: c, Quick: true, Patient: true})
	if l.p = l.p.Clone(); result.SignedIn {
		l.p.SignIn = profile.SignsInWhenAsked
	}
	if len(result.Findings) > 0 && result.SeeksSignIn {
		l.suspects = append(l.suspects, c)
	}
	return err
}

func (r *Result) observeOAuth(s *transcript.Session) {
	r.SeeksSignIn = slices.ContainsFunc(s.Streams, func(st *transcript.Stream) bool {
		method, _ := transcript.OAuthEndpoint(st.Path)
		return method != ""
	})
	// What a client does next says how it took an answer.
	previous := ""
	for _, x := range s.OAuth.Exchanges {
		r.SeeksSignIn, r.SignedIn = r.SeeksSignIn || !x.ForMCP(), r.SignedIn || x.Grants()
		r.Kinds = append(r.Kinds, previous+" then "+x.Method)
		previous = x.Method + " " + strconv.Itoa(x.Status)
		if len(x.Changed) == 1 && len(x.Changed[0]) < 50 && strings.Trim(x.Changed[0], "abcdefghijklmnopqrstuvwxyz_") == "" {
			previous += " " + x.Changed[0]
		}
	}
}
