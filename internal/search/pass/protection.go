package pass

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// maxGuardedTools bounds the tools that are called with a wrong token.
const maxGuardedTools = 20

// protection returns the cases for a server that is given a bearer token. One with a static key gets them too, since it may crash.
func protection(p *profile.Profile) (cases []*testcase.Case) {
	if !p.Protection.Bearer {
		return nil
	}
	add := func(rev schema.Revision, steps ...testcase.Step) {
		cases = append(cases, &testcase.Case{Target: schema.Server, Revision: rev, Steps: steps})
	}
	usual, newest := p.Nearest(schema.Rev20251125), p.Nearest(schema.Rev20260728)
	handshake, listen := testcase.Step{Verb: testcase.Handshake}, testcase.Step{Verb: testcase.Listen}
	add(usual, testcase.Step{Verb: testcase.Listen, Options: []testcase.Option{{Key: testcase.Metadata}}})
	add(p.Nearest(schema.Rev20250618), withToken(handshake, testcase.NoToken))
	for _, token := range testcase.Tokens {
		add(usual, withToken(handshake, token))
	}
	for _, token := range []string{testcase.NoToken, testcase.MadeUpToken} {
		add(newest, withToken(handshake, token))
		add(usual, withToken(testcase.Step{Verb: testcase.Send, Method: "ping"}, token))
		// A server may allow one stream to a session.
		quiet := testcase.Step{Verb: testcase.Handshake, Options: []testcase.Option{{Key: testcase.Skip, Value: "listen"}}}
		add(usual, quiet, withToken(listen, token))
		add(usual, withToken(testcase.Step{Verb: testcase.Cut, Options: []testcase.Option{{Key: testcase.How, Value: "delete"}}}, token))
	}
	// A server may guard some requests only. The step without a token shows which.
	requests := []testcase.Step{{Verb: testcase.Send, Method: "tools/list"}, {Verb: testcase.Send, Method: "resources/read"}}
	for _, tool := range p.Callable()[:min(len(p.Callable()), maxGuardedTools)] {
		if !tool.Slow() && tool.Asks == "" {
			requests = append(requests, trial.PlainCall(p, tool, usual).Steps...)
		}
	}
	for i, request := range requests {
		var steps []testcase.Step
		for _, token := range []string{testcase.NoToken, testcase.MadeUpToken, testcase.AlteredToken, testcase.OtherAudience} {
			steps = append(steps, withToken(request, token))
		}
		if add(usual, steps...); i == len(requests)-1 {
			add(newest, steps...)
		}
	}
	return cases
}

func withToken(s testcase.Step, token string) testcase.Step {
	s.Options = append(slices.Clip(s.Options), testcase.Option{Key: testcase.Token, Value: token})
	return s
}
