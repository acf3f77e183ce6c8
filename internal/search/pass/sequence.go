package pass

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Sequences draws cases in which calls build on each other. It is not safe for concurrent use.
type Sequences struct {
	p       *profile.Profile
	related map[*profile.Tool][]*profile.Tool
}

// NewSequences returns the sequences for a server that has a callable tool.
func NewSequences(p *profile.Profile) *Sequences {
	return &Sequences{p, map[*profile.Tool][]*profile.Tool{}}
}

// Draw returns a sequence about one tool: first the calls known to make it work (its recipe),
// and then calls of it and of related tools, some of them twice.
func (s *Sequences) Draw(r *rand.Rand, tool *profile.Tool) []testcase.Step {
	tools := s.p.Callable()
	if s.related[tool] == nil {
		s.related[tool] = append([]*profile.Tool{tool}, arguments.Related(tool, tools)...)
	}
	if len(tool.Recipe) > 0 && r.IntN(12) == 0 { // a race may need many tries
		if experiments := (handlerCases{s.p, r}).effects(tool); len(experiments) > 0 {
			return experiments[r.IntN(len(experiments))]
		}
	}
	var steps []testcase.Step
	if len(tool.Recipe) > 0 && r.IntN(4) > 0 {
		steps = arguments.After(nil, tool.Recipe, r)
		steps = steps[:len(steps)-r.IntN(2)]
	}
	styles := []arguments.Style{arguments.Varied, arguments.Varied, arguments.Varied, arguments.Filled, arguments.Rich}
	for range 4 + r.IntN(6) {
		// The smaller of two draws favours the closer tools.
		related := s.related[tool]
		other := related[min(r.IntN(len(related)), r.IntN(len(related)))]
		switch n := r.IntN(16); {
		case n < 2 && len(steps) > 0:
			steps = append(steps, steps[r.IntN(len(steps))])
		case n == 2:
			steps = append(steps, s.otherRequest(r)...)
		case n < 6:
			other = tool
			fallthrough
		default:
			steps = append(steps, arguments.CallOf(r, slices.Index(tools, other), styles[r.IntN(len(styles))]))
		}
	}
	if s.p.Transport != profile.Stdio && r.IntN(10) == 0 {
		return testcase.Interleave(r, steps)
	}
	return steps
}

// otherRequest asks for a resource, a prompt or a completion, if the server has any.
func (s *Sequences) otherRequest(r *rand.Rand) []testcase.Step {
	step := arguments.CallOf(r, r.IntN(256), arguments.Filled)
	switch n := r.IntN(4); {
	case n == 0 && len(s.p.Resources)+len(s.p.Templates) > 0:
		uri := fmt.Sprintf(`{"uri":"${resources/list result/resources/%d/uri}"}`, r.IntN(8)-4)
		return []testcase.Step{request("resources/list", "{}"), request("resources/read", uri)}
	case n == 1 && len(s.p.Templates) > 0:
		step.Method = "resources/read"
	case n == 2 && len(s.p.Prompts) > 0:
		step.Method = "prompts/get"
	case n == 3 && len(s.p.Prompts)+len(s.p.Templates) > 0:
		step.Method = "completion/complete"
	default:
		return nil
	}
	return []testcase.Step{step}
}

// sequences gives each tool a few, as far as there is room.
func sequences(p *profile.Profile) (cases []*testcase.Case) {
	const perTool, most = 12, 400
	r, s, tools := rand.New(rand.NewPCG(seed, 2)), NewSequences(p), p.Callable()
	for i := range min(perTool*len(tools), most) {
		if tool := tools[i%len(tools)]; p.RealClock == "" || !tool.Slow() {
			steps := slices.DeleteFunc(s.Draw(r, tool), func(step testcase.Step) bool {
				return p.RealClock != "" && step.Method == "tools/call" && step.Form.Generated() && tools[int(step.Data[0])%len(tools)].Slow()
			})
			cases = append(cases, &testcase.Case{Target: schema.Server, Revision: p.Nearest(schema.Rev20251125), Steps: steps})
		}
	}
	return cases
}
