package pass

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// mostSharedTools bounds the tools that two clients call at once in the fixed pass.
const mostSharedTools = 12

var held = testcase.Option{Key: testcase.Hold}

// clients has two clients call the same tool at once, each with words of its own. Then one client
// makes a call before and after it resumes its stream. The slowest tools come first, since they overlap longest.
func (h handlerCases) clients() (cases []*testcase.Case) {
	if h.p.Transport == profile.Stdio {
		return nil
	}
	tools := slices.DeleteFunc(slices.Clone(h.p.Callable()), func(t *profile.Tool) bool {
		return t.Recipe == nil || len(t.Recipe[len(t.Recipe)-1]) >= longestParams || t.Unfinished || h.p.RealClock != "" && t.Takes > time.Second
	})
	slices.SortStableFunc(tools, func(a, b *profile.Tool) int { return compareBools(b.Slow(), a.Slow()) })
	add := func(rev schema.Revision, steps ...[]testcase.Step) {
		cases = append(cases, &testcase.Case{Target: schema.Server, Revision: h.p.Nearest(rev), Steps: slices.Concat(steps...)})
	}
	for i, tool := range tools[:min(len(tools), mostSharedTools)] {
		setup, call := h.setupAndCall(tool)
		otherSetup, other := h.setupAndCall(tool)
		for j, step := range otherSetup {
			otherSetup[j] = step.FromSecond()
		}
		both := []testcase.Step{request(call.Method, call.Data, held), other.FromSecond()}
		add(schema.Rev20251125, setup, otherSetup, both)
		add(schema.Rev20260728, setup, otherSetup, both)
		if h.p.Transport != profile.HTTP || h.p.Stateless || tool.Slow() && h.p.RealClock != "" {
			continue
		}
		resume := testcase.Step{Verb: testcase.Listen, Options: []testcase.Option{{Key: testcase.Resume, Value: "listening"}}}
		around := []testcase.Step{call, call, resume, call}
		add(schema.Rev20251125, setup, around)
		if i < mostSharedTools/2 { // some servers log nothing until they are asked to
			add(schema.Rev20251125, []testcase.Step{{Verb: testcase.Send, Method: "logging/setLevel"}}, setup, around)
		}
	}
	return cases
}
