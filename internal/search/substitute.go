package search

import (
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A substitutions puts the constants of the target's code, one at a time, into each argument of a call that
// reached a new edge. A process plays too few cases for chance to get it through nested comparisons.
type substitutions struct {
	profile *profile.Profile
	calls   []*parentCall
}

// A parentCall is a call, and how many of its variants have been tried.
type parentCall struct {
	step  testcase.Step
	tried int
}

// Limits for a target with many constants, or with ever new edges. The constants that code compares with come first.
const maxVariants, maxParents = 200, 1000

// add takes the last call of each tool in a case.
func (s *substitutions) add(played *testcase.Case) {
	tools := map[string]bool{}
	for _, step := range slices.Backward(played.Steps) {
		if step.Verb != testcase.Send || step.Method != "tools/call" || step.Form != testcase.JSON || len(step.Data) > 4000 {
			continue
		}
		params, err := jsontree.Parse(step.Data)
		if err != nil || tools[params.Get("name").Str()] || len(s.calls) == maxParents {
			continue
		}
		params.Delete("_meta")
		tools[params.Get("name").Str()], step.Options, step.Data = true, nil, params.String()
		s.calls = append(s.calls, &parentCall{step: step})
	}
}

// next returns a variant of the newest call among those that have had the fewest.
func (s *substitutions) next() (testcase.Step, bool) {
	for len(s.calls) > 0 {
		best := 0
		for i, call := range s.calls {
			if call.tried <= s.calls[best].tried {
				best = i
			}
		}
		if step, ok := s.variant(s.calls[best]); ok {
			return step, true
		}
		s.calls = slices.Delete(s.calls, best, best+1)
	}
	return testcase.Step{}, false
}

func (s *substitutions) variant(call *parentCall) (testcase.Step, bool) {
	params := jsontree.MustParse(call.step.Data)
	tool := s.profile.Tool(params.Get("name").Str())
	if tool == nil || !params.Get("arguments").Is(jsontree.Object) {
		return call.step, false
	}
	input, _ := tool.Schemas()
	all := slots(tool, params.Get("arguments"))
	for input != nil && len(all) > 0 && call.tried < maxVariants {
		at, n := all[call.tried%len(all)], call.tried/len(all)
		call.tried++
		// A word that is harmless as text may name a host or a program where the tool takes one.
		if value := s.constant(at, n); value != "" && input.SafeAt(at.names, []byte(value)) {
			at.set(jsontree.MustParse(value))
			step := call.step
			step.Data = params.String()
			return step, true
		}
	}
	return call.step, false
}

// constant returns the JSON of a slot's nth constant, or "" past the last. What the code compares with that name comes first.
func (s *substitutions) constant(at slot, n int) string {
	p := s.profile
	named := p.ByName[profile.FoldName(at.names[len(at.names)-1])]
	switch rest := n - len(named); {
	case rest < 0:
		return named[n]
	case at.number && rest < len(p.Numbers):
		return strconv.FormatInt(p.Numbers[rest], 10)
	case !at.number && rest < len(p.Words):
		return jsontree.Quote(p.Words[rest])
	}
	return ""
}

// A slot is a place for a string or a number in a call's arguments.
type slot struct {
	names  []string
	number bool
	set    func(*jsontree.Value)
}

// slots includes the declared arguments that the call leaves out.
func slots(tool *profile.Tool, args *jsontree.Value) (all []slot) {
	for _, place := range args.Places() {
		names, v := arguments.Names(place.Path), place.Value()
		if len(names) > 0 && (v.Is(jsontree.String) || v.Is(jsontree.Number)) {
			all = append(all, slot{names, v.Is(jsontree.Number), place.Replace})
		}
	}
	for name, declared := range tool.InputTree().Get("properties").Members() {
		kind := declared.Get("type").Str()
		if number := kind == "integer" || kind == "number"; args.Get(name) == nil && (number || kind == "string" || kind == "") {
			all = append(all, slot{[]string{name}, number, func(v *jsontree.Value) { args.Set(name, v) }})
		}
	}
	return all
}
