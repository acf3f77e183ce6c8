package control

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// translations returns the cases that may do to the control what c does to the target. The first calls the tools
// that behave as the target's. The others stand for what the profile does not tell of the target.
func translations(c *testcase.Case, target, control *profile.Profile) []*testcase.Case {
	if target.Side == schema.Client {
		return []*testcase.Case{c.With(c.Steps)}
	}
	like := translator{target, control, quickTool}.translate(c)
	// A quick tool may still be in flight at the next step, or report progress.
	cases := []*testcase.Case{like, translator{target, control, slowTool}.translate(c)}
	if slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Verb == testcase.Cut }) {
		cases = append(cases, withCallInFlight(like))
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(cases, func(c *testcase.Case) bool {
		repeated := seen[c.Hash()]
		seen[c.Hash()] = true
		return repeated
	})
}

// views returns the profiles under which to play c on the control. A reply step first has a tool ask something, if one
// can. So where none of the target's can, the control's are hidden as well, unless the target asked of its own accord.
func views(c *testcase.Case, target, control *profile.Profile) []*profile.Profile {
	if target.Side == schema.Server && len(target.Resources) == 0 { // so that $uri names a missing resource on both
		control = control.Clone()
		control.Resources, control.Catalogs = nil, nil
	}
	asks := func(t *profile.Tool) bool { return t.Asks != "" }
	replies := slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Verb == testcase.Reply })
	if target.Side == schema.Client || !replies || slices.ContainsFunc(target.Callable(), asks) {
		return []*profile.Profile{control}
	}
	silent := control.Clone()
	silent.Tools, silent.Catalogs = slices.DeleteFunc(slices.Clone(control.Tools), asks), nil
	return []*profile.Profile{silent, control}
}

// withCallInFlight stands for a target that has something to send of its own accord when its client goes.
func withCallInFlight(c *testcase.Case) *testcase.Case {
	call := testcase.Step{
		Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: `{"name":"` + slowTool + `","arguments":{}}`,
		Options: []testcase.Option{{Key: testcase.Hold}},
	}
	return c.With(append([]testcase.Step{call}, c.Steps...))
}

// A translator puts the control's tools, prompt and resource in place of the target's.
type translator struct {
	target, control *profile.Profile
	// quick is the tool that stands for the target's quick ones.
	quick string
}

func (t translator) translate(c *testcase.Case) *testcase.Case {
	out := c.With(t.steps(c.Steps))
	out.Before = slices.Clone(c.Before)
	for i := range out.Before {
		out.Before[i].Steps = t.steps(out.Before[i].Steps)
	}
	return out
}

func (t translator) steps(steps []testcase.Step) []testcase.Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		textMember := ""
		switch {
		case step.Form == testcase.Bytes:
			step.Data = t.rawText(step.Data)
		case step.Verb == testcase.Send && step.Form == testcase.JSON:
			if params, err := jsontree.Parse(step.Data); err == nil {
				textMember = t.params(step.Method, params)
				step.Data = params.String()
			}
		}
		step.Options = slices.Clone(step.Options)
		for j, o := range step.Options {
			step.Options[j].Value = t.option(step.Method, o, textMember)
		}
		steps[i] = step
	}
	return steps
}

// params translates a request's params in place. It returns the argument that has become the control's string argument.
func (t translator) params(method string, params *jsontree.Value) (textMember string) {
	name, arguments := params.Get("name").Str(), params.Get("arguments")
	if tool := t.target.Tool(name); tool != nil && method == "tools/call" {
		textMember = toolArguments(tool, arguments)
	}
	if prompt := t.prompt(name); prompt != nil && method == "prompts/get" {
		textMember = promptArguments(prompt, arguments)
	}
	for _, holder := range []*jsontree.Value{params, params.Get("ref")} {
		for member, value := range holder.Members() {
			if other := t.name(method, value.Str()); other != "" && (member == "name" || member == "uri") {
				*value = *jsontree.NewString(other)
			}
		}
	}
	return textMember
}

// name returns the control's name for a tool, prompt or resource of the target, or "" for any other text.
func (t translator) name(method, name string) string {
	fromTemplate := func(template string) bool {
		prefix, _, _ := strings.Cut(template, "{")
		return prefix != "" && strings.HasPrefix(name, prefix)
	}
	namesPrompt := method == "prompts/get" || method == "completion/complete"
	switch tool := t.target.Tool(name); {
	case tool != nil && !namesPrompt:
		return t.tool(tool)
	case t.prompt(name) != nil:
		return ownPrompt
	case slices.Contains(t.target.Resources, name) || slices.ContainsFunc(t.target.Templates, fromTemplate):
		return ownResource
	}
	return ""
}

func (t translator) tool(tool *profile.Tool) string {
	switch asking := askingTools[tool.Asks]; {
	case t.control.Tool(asking) != nil:
		return asking
	case tool.Slow() || tool.Asks != "":
		return slowTool
	}
	return t.quick
}

func (t translator) prompt(name string) *profile.Prompt {
	if i := slices.IndexFunc(t.target.Prompts, func(p profile.Prompt) bool { return p.Name == name }); i >= 0 {
		return &t.target.Prompts[i]
	}
	return nil
}

// toolArguments rewrites arguments so that the SDK has the same values to decode, and
// takes them if the target's schema does. It returns the member that has become "text".
func toolArguments(tool *profile.Tool, arguments *jsontree.Value) (textMember string) {
	if !arguments.Is(jsontree.Object) {
		return ""
	}
	original := *arguments
	*arguments = jsontree.Value{Kind: jsontree.Object}
	for member, value := range original.Members() {
		if value.Is(jsontree.String) {
			textMember = member
			arguments.Add("text", value)
			break
		}
	}
	if input, _ := tool.Schemas(); input != nil && input.Validate([]byte(original.String())) != nil {
		arguments.Set("text", jsontree.MustParse("[]"))
	}
	arguments.Add("data", &original)
	return textMember
}

// promptArguments is toolArguments for a prompt.
func promptArguments(prompt *profile.Prompt, arguments *jsontree.Value) (textMember string) {
	if !arguments.Is(jsontree.Object) {
		return ""
	}
	complete := !slices.ContainsFunc(prompt.Required, func(name string) bool { return arguments.Get(name) == nil })
	topic := jsontree.NewString("a")
	for member, value := range arguments.Members() {
		if textMember == "" || !value.Is(jsontree.String) {
			textMember, topic = member, value
		}
	}
	if *arguments = (jsontree.Value{Kind: jsontree.Object}); complete {
		arguments.Add(promptArgument, topic)
	}
	return textMember
}

// rawText translates the names in a frame that need not be JSON.
func (t translator) rawText(text string) string {
	for _, tool := range t.target.Tools {
		text = strings.ReplaceAll(text, `"name":`+jsontree.Quote(tool.Name), `"name":"`+t.tool(tool)+`"`)
	}
	for _, uri := range t.target.Resources {
		text = strings.ReplaceAll(text, jsontree.Quote(uri), `"`+ownResource+`"`)
	}
	return text
}

// option returns the value of an option: with a name in a header translated, and an edit moved to where its argument has gone.
func (t translator) option(method string, o testcase.Option, textMember string) string {
	if o.Key == testcase.Header || o.Key == testcase.Extra {
		header, value, _ := strings.Cut(o.Value, ":")
		if other := t.name(method, strings.TrimSpace(value)); other != "" && strings.EqualFold(header, "Mcp-Name") {
			return header + ":" + other
		}
		return o.Value
	}
	const inArguments = "params/arguments/"
	before, path, found := strings.Cut(o.Value, inArguments)
	member, _, _ := strings.Cut(path, "=")
	switch rest := path[len(member):]; {
	case !found:
		return o.Value
	case method == "prompts/get" && member == textMember:
		path = promptArgument + rest
	case method == "tools/call" && member == textMember:
		path = "text" + rest
	case method == "tools/call":
		path = "data/" + path
	}
	return before + inArguments + path
}
