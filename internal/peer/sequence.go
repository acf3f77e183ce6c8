package peer

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file lets a call build on the earlier calls of its case.

// maxHistory bounds the calls that a later one can refer to.
const maxHistory = 64

// noteAnswer adds an answered request of a step to the history.
func (s *session) noteAnswer(m *message) {
	listsValues := m.Method == "resources/list" || m.Method == "completion/complete"
	if !s.asClient() || m.Step < 0 || !m.RunsHandler() && !listsValues {
		return
	}
	call := &arguments.Call{Source: m.Method, Arguments: m.Params.Get("arguments")}
	if m.Method == "tools/call" {
		call.Source = m.Handler()
	}
	if call.Error, _ = m.ErrorText(); m.Succeeded() {
		call.Result = m.FinalResult()
	}
	s.history = append(s.history[max(0, len(s.history)-maxHistory):], call)
}

// resolveReferences fills in what a payload takes from earlier calls.
func (s *session) resolveReferences(params *jsontree.Value, method string) {
	s.count++
	params.Walk(func(v *jsontree.Value) {
		if strings.Contains(v.Str(), testcase.Counter) {
			*v = *jsontree.NewString(strings.ReplaceAll(v.Str(), testcase.Counter, strconv.Itoa(s.count)))
		}
	})
	if method == "resources/read" { // a server may be asked for whatever it has listed
		s.history.Resolve(params.Get("uri"), func(uri string) bool { return harmless(uri, s.p.Profile) || s.hasListed(uri) })
	}
	if tool := s.p.Profile.Tool(params.Get("name").Str()); tool != nil && params.Get("arguments") != nil {
		s.resolveArguments(tool, params.Get("arguments"))
	}
	s.history.Resolve(params, func(text string) bool { return harmless(text, s.p.Profile) })
}

// resolveArguments holds each value to the bar for its place, since a reference may now lead to another value than when it was made.
func (s *session) resolveArguments(tool *profile.Tool, values *jsontree.Value) {
	input, _ := tool.Schemas()
	for _, place := range values.Places() {
		if input == nil || !strings.Contains(place.Value().Str(), "${") {
			continue
		}
		s.history.Resolve(place.Value(), func(text string) bool {
			known := slices.Contains(s.p.Profile.Files, text) || arguments.FromUser(s.p.Profile, text)
			return known || !s.p.Mutated && harmless(text, s.p.Profile) || input.SafeAt(arguments.Names(place.Path), []byte(jsontree.Quote(text)))
		})
	}
}

func (s *session) hasListed(uri string) bool {
	return slices.ContainsFunc(s.history, func(c *arguments.Call) bool {
		return slices.ContainsFunc(c.Result.Get("resources").List(), func(item *jsontree.Value) bool { return item.Get("uri").Str() == uri })
	})
}

// generateCall returns the tool to call for a generated step, and its arguments. If the
// arguments that are known to work need another tool first, it is mostly that tool.
func (s *session) generateCall(tool *profile.Tool, step testcase.Step, g *schema.Generator) (*profile.Tool, *jsontree.Value) {
	style, r := arguments.StyleOf(step.Data)
	if style == arguments.Generated || step.Form == testcase.Defective || !s.asClient() {
		return tool, s.arguments(tool, step.Form, g)
	}
	for depth := 0; style == arguments.Varied && len(tool.Recipe) > 0; depth++ {
		needed := s.history.Lacks(tool.Recipe[len(tool.Recipe)-1])
		if needed == "" {
			break
		}
		if depth > len(tool.Recipe)+2 || s.p.Profile.Tool(needed) == nil || !s.p.Profile.MayCall(needed) || r.IntN(4) == 0 {
			style = arguments.Filled
			break
		}
		tool = s.p.Profile.Tool(needed)
	}
	return tool, s.fill(tool, style, r, step.Form, g)
}

func (s *session) fill(tool *profile.Tool, style arguments.Style, r *rand.Rand, form testcase.Form, g *schema.Generator) *jsontree.Value {
	draws := 0
	filler := arguments.Filler{Profile: s.p.Profile, Tool: tool, History: s.history, Rand: r, Generate: func() *jsontree.Value {
		if draws++; draws == 2 { // the step's own decisions are used up
			g.Source = randomSource{r}
		}
		return s.arguments(tool, form, g)
	}}
	return filler.Arguments(style)
}

type randomSource struct{ *rand.Rand }

func (r randomSource) Byte() byte { return byte(r.Uint32()) }

// promptArguments treats a prompt as a tool whose arguments are all strings.
func (s *session) promptArguments(prompt profile.Prompt, step testcase.Step, g *schema.Generator) *jsontree.Value {
	style, r := arguments.StyleOf(step.Data)
	if step.Form == testcase.Defective {
		style = arguments.Generated
	}
	return s.fill(prompt.AsTool(), style, r, step.Form, g)
}

// variableFrom returns a reference or a sample for a variable of a URI template, or "" to leave it to the generator.
func (s *session) variableFrom(name string, g *schema.Generator) string {
	if len(s.history) == 0 || g.Source.Byte()%4 == 3 {
		return ""
	}
	r := rand.New(rand.NewPCG(uint64(g.Source.Byte()), 0))
	variable := profile.Prompt{Arguments: []string{name}, Required: []string{name}}
	return s.fill(variable.AsTool(), arguments.Filled, r, testcase.Valid, s.generator("", "")).Get(name).Str()
}

// awaitHandlers waits for the calls that are in flight, but for those that were held on purpose.
func (s *session) awaitHandlers() {
	s.p.await(s.p.Pace.Patience, s.allSettled(slices.DeleteFunc(s.unsettled(), func(m *message) bool {
		return m.Step < 0 || s.p.steps[m.Step].Has(testcase.Hold) || s.blocked()
	})))
	s.p.await(s.p.Pace.Patience, func() bool { return s.tasksSettled() || s.blocked() })
}
