package search

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A dictionary takes the calls that reached a new edge, and puts each constant of the target's code in each argument in
// turn. So nested comparisons are passed one after the other, where fresh arguments would have to pass all at once.
type dictionary struct {
	profile *profile.Profile
	edges   map[uint32]bool
	calls   []*keptCall
	// latest is the case that mutate made last.
	latest *testcase.Case
}

// A keptCall is a call to vary, with the steps before it that it refers to.
type keptCall struct {
	before []testcase.Step
	step   testcase.Step
	tool   *profile.Tool
	// tries counts the pairs of a slot and a constant that are done. share is how many it gets for each of another call's.
	tries, share int
}

const (
	maxKeptCalls, longestKeptCall = 2000, 4 << 10
	// A call that a constant has taken further is likely to meet another comparison.
	advancedShare = 8
)

// learn keeps the calls of a case that has reached a new edge. played is the case with its values written out.
func (d *dictionary) learn(drawn, played *testcase.Case, edges []uint32) {
	if d.edges == nil {
		d.edges = map[uint32]bool{}
	}
	known := len(d.edges)
	for _, edge := range edges {
		d.edges[edge] = true
	}
	if len(d.edges) == known || played == nil {
		return
	}
	var calls []testcase.Step
	for _, step := range played.Steps {
		if step.Verb != testcase.Send || step.Method != "tools/call" || step.Form != testcase.JSON || len(step.Data) > longestKeptCall {
			continue
		}
		step.Options = nil
		params := jsontree.MustParse(step.Data)
		tool := d.profile.Tool(params.Get("name").Str())
		if !slices.Contains(d.profile.Callable(), tool) || tool.Slow() || !params.Get("arguments").Is(jsontree.Object) {
			continue
		}
		call := &keptCall{step: step, tool: tool, share: 1}
		if testcase.Reference.MatchString(step.Data) {
			call.before = slices.Clone(calls)
		}
		if calls = append(calls, step); drawn == d.latest {
			call.share = advancedShare
		}
		if len(slots(tool, params.Get("arguments"))) > 0 && len(d.calls) < maxKeptCalls {
			d.calls = append(d.calls, call)
		}
	}
}

// mutate returns c with the next mutant of the call that has had the fewest, or nil if there is none to play now.
func (d *dictionary) mutate(c *testcase.Case, unwanted func(testcase.Step) bool) *testcase.Case {
	if len(d.calls) == 0 {
		return nil
	}
	call := slices.MinFunc(d.calls, func(a, b *keptCall) int { return cmp.Compare(a.tries*b.share, b.tries*a.share) })
	if unwanted(call.step) {
		return nil
	}
	const attempts = 16
	for range attempts {
		step, usable, done := d.substitute(call)
		if call.tries++; done {
			d.calls = slices.DeleteFunc(d.calls, func(other *keptCall) bool { return other == call })
			break
		}
		if usable {
			d.latest = c.With(append(slices.Clone(call.before), step))
			return d.latest
		}
	}
	return nil
}

// substitute makes a call's next mutant. That is not usable if the constant is unsafe in its place, or makes good arguments bad.
func (d *dictionary) substitute(call *keptCall) (step testcase.Step, usable, done bool) {
	params := jsontree.MustParse(call.step.Data)
	args := params.Get("arguments")
	input, _ := call.tool.Schemas()
	all := slots(call.tool, args)
	s, rank := all[call.tries%len(all)], call.tries/len(all)
	value := d.constant(s, rank)
	if value == "" || input == nil {
		return step, false, input == nil || !slices.ContainsFunc(all, func(s slot) bool { return d.constant(s, rank) != "" })
	}
	wasValid := input.Validate([]byte(args.String())) == nil
	s.set(jsontree.MustParse(value))
	step = call.step
	step.Data = params.String()
	return step, input.SafeAt(s.names, []byte(value)) && (!wasValid || input.Validate([]byte(args.String())) == nil), false
}

// constant returns the JSON of a slot's nth constant, or "" past the last. What the code compares with that name comes first.
func (d *dictionary) constant(s slot, n int) string {
	p := d.profile
	named := p.ByName[profile.FoldName(s.names[len(s.names)-1])]
	switch rest := n - len(named); {
	case rest < 0:
		return named[n]
	case s.number && rest < len(p.Numbers):
		return strconv.FormatInt(p.Numbers[rest], 10)
	case !s.number && rest < len(p.Words):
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
