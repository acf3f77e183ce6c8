package search

import (
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A substitutions puts the constants of the target's code, one at a time, into each argument of a call that
// reached a new edge. A process plays too few cases for chance to get it through nested comparisons.
type substitutions struct {
	constants profile.Constants
	calls     []*parentCall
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
		tools[params.Get("name").Str()], step.Options = true, nil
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
	if !params.Get("arguments").Is(jsontree.Object) {
		return call.step, false
	}
	places := slices.DeleteFunc(params.Get("arguments").Places(), func(p jsontree.Place) bool {
		return !p.Value().Is(jsontree.String) && !p.Value().Is(jsontree.Number)
	})
	for len(places) > 0 && call.tried < maxVariants {
		place, n := places[call.tried%len(places)], call.tried/len(places)
		call.tried++
		switch isString := place.Value().Is(jsontree.String); {
		case isString && n < len(s.constants.Words):
			place.Replace(jsontree.NewString(s.constants.Words[n]))
		case !isString && n < len(s.constants.Numbers):
			place.Replace(jsontree.MustParse(strconv.FormatInt(s.constants.Numbers[n], 10)))
		default:
			continue
		}
		step := call.step
		step.Data = params.String()
		return step, true
	}
	return call.step, false
}
