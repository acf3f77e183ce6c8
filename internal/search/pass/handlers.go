package pass

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// maxHandlerCases bounds the cases that build on recipes, for a server with many tools.
const maxHandlerCases = 1500

// longestParams leaves out a tool whose smallest arguments are huge.
const longestParams = 20_000

// handlerCases builds on the recipes: it changes one thing at a time in calls that are known to get in.
type handlerCases struct {
	p *profile.Profile
	r *rand.Rand
}

// handlers returns cases for the lists, and then one for each tool in turn, and then a second, and so on.
func handlers(p *profile.Profile) (cases []*testcase.Case) {
	h := handlerCases{p, rand.New(rand.NewPCG(seed, 1))}
	all := h.lists()
	var byTool [][][]testcase.Step
	for _, tool := range p.Callable() {
		if tool.Recipe != nil && len(tool.Recipe[len(tool.Recipe)-1]) < longestParams && (p.RealClock == "" || !tool.Slow()) {
			byTool = append(byTool, alternate(alternate(h.hurting(tool), h.mismatches(tool)), alternate(h.effects(tool), h.aftermath(tool))))
		}
	}
	for round := 0; len(byTool) > 0 && len(all) < maxHandlerCases; round++ {
		byTool = slices.DeleteFunc(byTool, func(own [][]testcase.Step) bool { return round >= len(own) })
		for _, own := range byTool {
			all = append(all, own[round])
		}
	}
	for _, steps := range all {
		cases = append(cases, &testcase.Case{Target: schema.Server, Revision: p.Nearest(schema.Rev20251125), Steps: steps})
	}
	return alternate(h.clients(), cases)
}

func request(method, params string, options ...testcase.Option) testcase.Step {
	return testcase.Step{Verb: testcase.Send, Method: method, Options: options, Form: testcase.JSON, Data: params}
}

var allPages = testcase.Option{Key: testcase.Pages}

// lists goes through the pages of each list, reads the listed resources, and gives the prompts values that hurt.
func (h handlerCases) lists() (cases [][]testcase.Step) {
	for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
		cases = append(cases, []testcase.Step{request(method, "{}", allPages)})
	}
	for i := range min(len(h.p.Resources), 8) { // a URI may differ from one process to the next
		uri := fmt.Sprintf(`{"uri":"${resources/list result/resources/%d/uri}"}`, i)
		cases = append(cases, []testcase.Step{request("resources/list", "{}"), request("resources/read", uri)})
	}
	for uris := range slices.Chunk(h.p.Resources[:min(len(h.p.Resources), trial.MostResources)], 8) {
		steps := []testcase.Step{request("resources/list", "{}", allPages)}
		for _, uri := range uris {
			steps = append(steps, request("resources/read", `{"uri":`+jsontree.Quote(uri)+"}"))
		}
		cases = append(cases, steps)
	}
	for _, prompt := range h.p.Prompts[:min(len(h.p.Prompts), 40)] {
		values := &jsontree.Value{Kind: jsontree.Object}
		input, _ := prompt.AsTool().Schemas()
		for _, name := range prompt.Arguments {
			if input.SafeAt([]string{name}, []byte(`"word"`)) {
				values.Default(name, `"word"`)
			}
		}
		params := `{"name":` + jsontree.Quote(prompt.Name) + `,"arguments":` + values.String() + "}"
		for some := range slices.Chunk(append(variants(prompt.AsTool(), params), params), callsPerCase) {
			var steps []testcase.Step
			for _, variant := range some {
				steps = append(steps, request("prompts/get", variant))
			}
			cases = append(cases, steps)
		}
	}
	return cases
}

// setupAndCall splits a tool's recipe, with new names in it.
func (h handlerCases) setupAndCall(tool *profile.Tool) ([]testcase.Step, testcase.Step) {
	steps := arguments.After(nil, tool.Recipe, h.r)
	return slices.Clip(steps[:len(steps)-1]), steps[len(steps)-1]
}

const callsPerCase, mostAtOnce = 6, 6

// hurting gives each argument in turn each value that hurts. A tool that changes something gets a new setup for each.
func (h handlerCases) hurting(tool *profile.Tool) (cases [][]testcase.Step) {
	size := callsPerCase
	if len(tool.Recipe) > 1 && !arguments.Observes(tool) && !arguments.Creates(tool) {
		size = 1
	}
	for some := range slices.Chunk(variants(tool, tool.Recipe[len(tool.Recipe)-1]), size) {
		steps, _ := h.setupAndCall(tool)
		for _, params := range some {
			steps = append(steps, arguments.Step(arguments.Refresh(params, h.r)))
		}
		cases = append(cases, steps)
	}
	return cases
}

// variants returns params with one argument absent, hurting, or the same as another.
func variants(tool *profile.Tool, params string) (all []string) {
	const mostPlaces = 14
	input, _ := tool.Schemas()
	places := jsontree.MustParse(params).Get("arguments").Places()
	places = places[:min(len(places), mostPlaces)]
	for i, place := range places {
		values := append([]*jsontree.Value{nil}, arguments.Hurting(place.Value())...)
		for _, other := range places {
			if other.Parent == place.Parent && other.Path != place.Path && other.Value().Kind == place.Value().Kind {
				values = append(values, other.Value())
			}
		}
		for _, value := range values {
			changed := jsontree.MustParse(params)
			switch at := changed.Get("arguments").Places()[i]; {
			case value == nil:
				at.Remove()
			case input != nil && (input.SafeAt(arguments.Names(at.Path), []byte(value.String())) || strings.HasPrefix(value.Str(), "${")):
				at.Replace(value)
			}
			if text := changed.String(); text != params && !slices.Contains(all, text) {
				all = append(all, text)
			}
		}
	}
	return all
}

// withText returns a call in which each argument that holds a made-up word holds this text, and reports whether there is one.
func withText(call testcase.Step, text func(word string) string) (testcase.Step, bool) {
	params, changed := jsontree.MustParse(call.Data), false
	params.Get("arguments").Walk(func(v *jsontree.Value) {
		if arguments.IsFresh(v.Str()) {
			*v, changed = *jsontree.NewString(text(v.Str())), true
		}
	})
	return arguments.Step(params.String()), changed
}

// related returns up to n other tools that have a recipe and fit, the closest first.
func (h handlerCases) related(tool *profile.Tool, n int, fits func(*profile.Tool) bool) []*profile.Tool {
	others := slices.DeleteFunc(arguments.Related(tool, h.p.Callable()), func(other *profile.Tool) bool {
		return other.Recipe == nil || h.p.RealClock != "" && other.Slow() || !fits(other)
	})
	return others[:min(len(others), n)]
}

// aftermath calls the related tools after this one has removed something, or has stored text that hurts.
func (h handlerCases) aftermath(tool *profile.Tool) (cases [][]testcase.Step) {
	if arguments.Observes(tool) {
		return nil
	}
	for _, other := range append(h.related(tool, 8, func(*profile.Tool) bool { return true }), tool) {
		// The other tool's setup comes first, so that it is about the same things.
		setup, call := h.setupAndCall(other)
		cases = append(cases, append(arguments.After(setup, tool.Recipe, h.r), call))
		steps := arguments.After(append(setup, call), tool.Recipe, h.r)
		if steps = append(steps, call); len(h.p.Resources)+len(h.p.Templates) > 0 {
			steps = append(steps, request("resources/list", "{}"), request("resources/read", `{"uri":"${resources/list result/resources/-1/uri}"}`))
		}
		cases = append(cases, steps)
	}
	// Each related tool is used on the same things, before this one and again after it.
	var uses, again []testcase.Step
	users := h.related(tool, 6, func(other *profile.Tool) bool { return !arguments.Removes(other) })
	slices.SortStableFunc(users, func(a, b *profile.Tool) int { return len(a.Recipe) - len(b.Recipe) }) // so that nothing is made twice
	for _, other := range users {
		if uses = arguments.After(uses, other.Recipe, h.r); len(other.Recipe) > 1 || arguments.Observes(other) {
			again = append(again, uses[len(uses)-1])
		}
	}
	cases = slices.Insert(cases, 0, slices.Concat(arguments.After(uses, tool.Recipe, h.r), again))
	readers := h.related(tool, 5, arguments.Observes)
	for _, text := range arguments.HurtingTexts {
		steps, call := h.setupAndCall(tool)
		call, hasText := withText(call, func(string) string { return text })
		if !hasText {
			break
		}
		steps = append(steps, call)
		for _, reader := range readers {
			_, read := h.setupAndCall(reader)
			read, _ = withText(read, func(string) string { return text[strings.LastIndex(text, " ")+1:] })
			steps = append(steps, read, arguments.CallOf(h.r, slices.Index(h.p.Callable(), reader), arguments.Filled))
		}
		cases = append(cases, steps)
	}
	return cases
}

// mismatches gives each string a short run that ends in a mismatch, and then a long one. Go's patterns take linear time,
// and the virtual clock would not see it otherwise.
func (h handlerCases) mismatches(tool *profile.Tool) (cases [][]testcase.Step) {
	const short, long, mostPlaces = 4, 27, 10
	input, _ := tool.Schemas()
	if h.p.RealClock == "" || input == nil {
		return nil
	}
	for kind := range arguments.Mismatches(short) {
		for i := range mostPlaces {
			steps, call := h.setupAndCall(tool)
			params := jsontree.MustParse(call.Data)
			places := params.Get("arguments").Places()
			if i >= len(places) || !places[i].Value().Is(jsontree.String) || !input.SafeAt(arguments.Names(places[i].Path), []byte(`"a!"`)) {
				continue
			}
			for _, n := range []int{short, long} {
				places[i].Replace(jsontree.NewString(arguments.Mismatches(n)[kind]))
				steps = append(steps, arguments.Step(params.String()))
			}
			cases = append(cases, steps)
		}
	}
	return cases
}

// effects sets up the experiments for the tool's hints, for writes that overlap, and for its pages.
func (h handlerCases) effects(tool *profile.Tool) (cases [][]testcase.Step) {
	atOnce := mostAtOnce
	if h.p.RealClock == "" { // the case has to be short enough for an engine
		atOnce /= 2
	}
	shows := func(other *profile.Tool) bool { return arguments.Observes(other) && other.Asks == "" && !other.Slow() }
	for _, observer := range h.related(tool, 3, shows) {
		look := observation(observer)
		setup, call := h.setupAndCall(tool)
		setup = arguments.After(setup, observer.Recipe, h.r)
		setup = slices.Clip(setup[:len(setup)-1])
		switch {
		case tool.ReadOnly:
			cases = append(cases, append(h.stocked(tool, setup), look, look, call, look, look))
		case tool.Idempotent:
			cases = append(cases, append(setup, call, look, look, call, look, look))
		}
		if !arguments.Observes(tool) && !arguments.Removes(tool) {
			write, _ := withText(call, func(word string) string { return word + testcase.Counter })
			burst := request("tools/call", write.Data, testcase.Option{Key: testcase.Repeat, Value: strconv.Itoa(atOnce)})
			oneByOne := slices.Repeat([]testcase.Step{write, look}, atOnce)
			cases = append(cases, slices.Concat(setup, []testcase.Step{look, look, burst, look}, oneByOne))
		}
	}
	if _, paged := arguments.PagingOf(tool); paged {
		walk := request("tools/call", observation(tool).Data, allPages)
		setup, _ := h.setupAndCall(tool)
		cases = append(cases, append(setup, walk)) // over what the server holds already
		for _, creator := range h.related(tool, 2, arguments.Creates) {
			steps := arguments.After(nil, creator.Recipe, h.r)
			for range 5 {
				steps = arguments.After(steps, creator.Recipe, h.r)
			}
			cases = append(cases, append(steps, walk))
		}
	}
	return cases
}

// stocked makes sure that there is something for a tool to change.
func (h handlerCases) stocked(tool *profile.Tool, setup []testcase.Step) []testcase.Step {
	if creators := h.related(tool, 1, arguments.Creates); len(setup) == 0 && len(creators) > 0 {
		return arguments.After(nil, creators[0].Recipe, h.r)
	}
	return setup
}

// observation returns the call of a tool that shows most: without the optional arguments, which filter.
func observation(tool *profile.Tool) testcase.Step {
	params := jsontree.MustParse(tool.Recipe[len(tool.Recipe)-1])
	values := params.Get("arguments")
	for _, name := range slices.Clone(values.Keys) {
		if !slices.ContainsFunc(tool.InputTree().Get("required").List(), func(v *jsontree.Value) bool { return v.Str() == name }) {
			values.Delete(name)
		}
	}
	return arguments.Step(params.String())
}
