package pass

import (
	"math/rand/v2"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	stepsPerCase = 4
	// Each tool gets casesPerTool cases of generated calls, as far as maxToolCases allows for all of them.
	casesPerTool, maxToolCases = 18, 600
	casesPerMethod             = 6
)

// forms gives valid values most of the calls, since a fault on those is the most telling.
var forms = []testcase.Form{testcase.Valid, testcase.Boundary, testcase.Valid, testcase.Valid, testcase.Boundary, testcase.Defective}

// calls exercises a server's own code: each callable tool, and then the prompts and resources.
func calls(p *profile.Profile) (cases []*testcase.Case) {
	r := rand.New(rand.NewPCG(seed, 0))
	tools, older, newest := p.Callable(), p.Nearest(schema.Rev20251125), p.Nearest(schema.Rev20260728)
	add := func(round int, step func() testcase.Step) {
		c := &testcase.Case{Target: schema.Server, Revision: older}
		if round%3 == 2 {
			c.Revision = newest
		}
		for range stepsPerCase {
			s := step()
			s.Form = forms[round%len(forms)]
			c.Steps = append(c.Steps, s)
		}
		cases = append(cases, c)
	}
	for _, tool := range tools {
		cases = append(cases, trial.PlainCall(p, tool, older))
	}
	for i := range min(casesPerTool*len(tools), maxToolCases) {
		add(i/len(tools), func() testcase.Step { return testcase.RandomCall(r, i%len(tools)) })
	}
	cases = append(cases, testcase.SweepTools(min(len(tools), maxToolCases/3))...)
	for _, offer := range []struct {
		method string
		count  int
	}{
		{"prompts/get", len(p.Prompts)},
		{"resources/read", len(p.Resources) + len(p.Templates)},
		{"completion/complete", len(p.Prompts) + len(p.Templates)},
	} {
		for round := range min(offer.count, stepsPerCase) * casesPerMethod {
			add(round, func() testcase.Step {
				step := testcase.RandomCall(r, r.IntN(offer.count)%256)
				step.Method = offer.method
				return step
			})
		}
	}
	return cases
}
