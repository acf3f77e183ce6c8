package peer

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// resolveParams writes out the params of a step: generated, or naming "some tool".
// It reports false if the step has nothing to work on.
func (s *session) resolveParams(step testcase.Step) (testcase.Step, bool) {
	var params *jsontree.Value
	switch {
	case step.Form.Generated():
		params = s.generateParams(step)
	case step.Form == testcase.JSON:
		params = jsontree.MustParse(step.Data)
	case plainParams[step.Method] != "":
		params = jsontree.MustParse(plainParams[step.Method])
	}
	if params != nil && !s.nameFromCatalog(step.Method, params) {
		return step, false
	}
	return withPayload(step, params), true
}

func withPayload(step testcase.Step, v *jsontree.Value) testcase.Step {
	step.Form, step.Data = testcase.Plain, ""
	if v != nil && testcase.Storable(v) {
		step.Form, step.Data = testcase.JSON, v.String()
	}
	return step
}

// resolveResult writes out the result of a reply step.
func (s *session) resolveResult(step testcase.Step, in *inbound) testcase.Step {
	if !step.Form.Generated() {
		return step
	}
	g := s.generator(step.Data, in.method)
	if in.method == "elicitation/create" && in.request != nil {
		if form := compiled(in.request.Params.Get("requestedSchema").Source()); form != nil && g.Source.Byte()%4 != 3 {
			content := generate(g, form, step.Form)
			return withPayload(step, jsontree.MustParse(`{"action":"accept","content":`+content.String()+"}"))
		}
	}
	var result *schema.Schema
	if def := s.definition(target, in.method); def != nil {
		result = def.Result()
	}
	if s.Modern() && in.method == "tools/call" && g.Source.Byte()%4 == 3 {
		v := generate(g, s.p.run.Protocol(s.Revision).Definition("InputRequiredResult"), step.Form)
		v.Set("resultType", jsontree.NewString("input_required"))
		return withPayload(step, v)
	}
	return withPayload(step, generate(g, result, step.Form))
}

// definition finds a method in the session's revision, or else in the latest one that has it.
func (s *session) definition(from transcript.Party, method string) *schema.Method {
	if def := s.Method(from, method); def != nil {
		return def
	}
	for _, rev := range slices.Backward(schema.Revisions()) {
		for _, side := range []schema.Side{schema.Client, schema.Server} {
			if def := schema.For(rev).Method(side, method); def != nil {
				return def
			}
		}
	}
	return cmp.Or(schema.Tasks().Method(schema.Client, method), schema.Tasks().Method(schema.Server, method))
}

func generate(g *schema.Generator, from *schema.Schema, form testcase.Form) *jsontree.Value {
	var text []byte
	switch {
	case from == nil:
		return nil
	case form == testcase.Boundary:
		text = g.Boundary(from)
	case form == testcase.Defective:
		text, _, _ = g.Defective(from)
	}
	if text == nil {
		text = g.Valid(from)
	}
	v, err := jsontree.Parse(string(text))
	if err != nil {
		return &jsontree.Value{Kind: jsontree.Object}
	}
	return v
}

func (s *session) generateParams(step testcase.Step) *jsontree.Value {
	g, catalog := s.generator(step.Data, step.Method), s.catalog()
	from := self
	if step.Verb == testcase.Call {
		from = target
	}
	def := s.definition(from, step.Method)
	if def == nil {
		return nil
	}
	// The target's own schemas get the first decisions and most of the defects.
	var own []*jsontree.Value
	which, frameForm := int(g.Source.Byte()), testcase.Valid
	if len(catalog.Tools) > 256 {
		which += 256 * int(g.Source.Byte())
	}
	mode := g.Source.Byte() % 8
	switch tools := s.toolMenu(); {
	case step.Method == "tools/call" && len(tools) > 0 && mode != 7:
		tool, values := s.generateCall(tools[which%len(tools)], step, g)
		own = []*jsontree.Value{jsontree.NewString(tool.Name), values}
	case step.Method == "prompts/get" && len(catalog.Prompts) > 0 && mode != 7:
		prompt := catalog.Prompts[which%len(catalog.Prompts)]
		own = []*jsontree.Value{jsontree.NewString(prompt.Name), s.promptArguments(prompt, step, g)}
	default:
		frameForm = step.Form
	}
	params := &jsontree.Value{Kind: jsontree.Object}
	if own == nil || mode == 6 {
		params = generate(g, def.Params(), frameForm)
	}
	if params == nil {
		return nil
	}
	if own != nil {
		params.Set("name", own[0])
		params.Set("arguments", own[1])
	}
	// addMeta puts these back, and a saved case is shorter without them.
	if meta := params.Get("_meta"); meta.Is(jsontree.Object) && s.Modern() {
		meta.Delete(transcript.MetaPrefix + "protocolVersion")
		if mode != 5 {
			meta.Delete(transcript.MetaPrefix + "clientCapabilities")
		}
		if len(meta.Items) == 0 {
			params.Delete("_meta")
		}
	}
	return params
}

// toolMenu returns the tools to choose from. On the real clock a slow one is seldom worth its time.
func (s *session) toolMenu() []*profile.Tool {
	if !s.asClient() {
		return ownCatalog.Tools
	}
	tools := s.p.Profile.Callable()
	if s.p.Pace.Virtual || !slices.ContainsFunc(tools, (*profile.Tool).Slow) {
		return tools
	}
	quick := slices.DeleteFunc(slices.Clone(tools), (*profile.Tool).Slow)
	if len(quick) == 0 {
		return tools
	}
	// The first places are those of all the tools, so that a step can name one by its number.
	return slices.Concat(tools, slices.Repeat(quick, max(1, 120/len(quick))))
}

// ownCatalog is what the peer offers as a server.
var ownCatalog = profile.Catalog{
	Tools: []*profile.Tool{{
		Name: "echo", ReadOnly: true,
		Input: []byte(jsontree.MustParse(plainResults["tools/list"]).Get("tools").Items[0].Get("inputSchema").Text),
	}},
	Prompts:   []profile.Prompt{{Name: "greet", Arguments: []string{"topic"}}},
	Resources: []string{plainURI},
}

func (s *session) catalog() *profile.Catalog {
	if s.asClient() {
		return s.p.Profile.CatalogIn(s.Revision)
	}
	return &ownCatalog
}

func (s *session) arguments(tool *profile.Tool, form testcase.Form, g *schema.Generator) *jsontree.Value {
	input, _ := tool.Schemas()
	if v := generate(s.forArguments(g), input, form); v != nil {
		return v
	}
	return &jsontree.Value{Kind: jsontree.Object}
}

// forArguments returns g with hints from the target's code, in place of the
// protocol's: a tool's "uri" or "cursor" is its own.
func (s *session) forArguments(g *schema.Generator) *schema.Generator {
	own := *g
	own.Hint = func(path []string) []byte {
		values := s.p.Profile.ByName[profile.FoldName(path[len(path)-1])]
		if len(values) == 0 {
			return nil
		}
		if b := int(g.Source.Byte()); b%2 == 1 {
			return []byte(values[b/2%len(values)])
		}
		return nil
	}
	return &own
}

var schemas = struct {
	sync.Mutex
	of map[string]*schema.Schema
}{of: map[string]*schema.Schema{}}

// compiled returns the schema in doc, or nil. Targets send the same few again and again.
func compiled(doc string) *schema.Schema {
	schemas.Lock()
	defer schemas.Unlock()
	compiled, known := schemas.of[doc]
	if !known {
		if len(schemas.of) >= 256 {
			clear(schemas.of)
		}
		compiled, _ = schema.Compile([]byte(doc))
		schemas.of[strings.Clone(doc)] = compiled
	}
	return compiled
}

// memberHints are the members that mean most when they name something of the session's.
var memberHints = map[string]string{
	"cursor": `"$cursor"`, "taskId": `"$task"`, "requestId": `"$pending"`, "requestState": `"$state"`,
	"protocolVersion": `"$revision"`, "resultType": `"complete"`, "supportedVersions": `["$revision"]`,
}

func (s *session) generator(decisions, method string) *schema.Generator {
	g := &schema.Generator{Source: testcase.NewDecisions([]byte(decisions)), Words: s.p.Profile.Words, Numbers: s.p.Profile.Numbers}
	g.Hint = func(path []string) []byte {
		name, top := path[len(path)-1], len(path) == 1
		text := ""
		switch {
		case name == "uri" && (top || path[0] == "ref"):
			text = s.someURI(g)
		case name == "resourceSubscriptions":
			text = `["$uri"]`
		case name == "name" && path[0] == "ref" || name == "name" && top && method == "prompts/get":
			text = `"$prompt"`
		case name == "name" && top && method == "tools/call":
			return []byte(`"$tool"`)
		case name == "name" && path[0] == "argument" && len(s.catalog().Prompts) > 0:
			text = jsontree.Quote(append(slices.Clip(s.catalog().Prompts[0].Arguments), "")[0])
		case name == "progressToken" && top:
			text = `"$token"`
		case top:
			text = memberHints[name]
		}
		if text == "" || g.Source.Byte()%8 == 7 {
			return nil
		}
		return []byte(text)
	}
	return g
}

// someURI picks a listed resource, or a template as it is or filled in.
func (s *session) someURI(g *schema.Generator) string {
	uris := slices.Concat(s.catalog().Resources, s.catalog().Templates, s.catalog().Templates)
	if len(uris) == 0 {
		return ""
	}
	uri := uris[int(g.Source.Byte())%len(uris)]
	if manner := g.Source.Byte() % 8; manner != 7 {
		uri = expandTemplate(uri, manner < 5, func(name string) (values []string) {
			if value := s.variableFrom(name, g); value != "" {
				return []string{value}
			}
			for range []int{1, 1, 1, 1, 1, 1, 2, 0}[g.Source.Byte()%8] {
				generator := &schema.Generator{Source: g.Source, Words: g.Words}
				values = append(values, generate(generator, compiled(`{"type":"string"}`), testcase.Valid).Str())
			}
			return values
		})
	}
	if !harmlessHost(uri, s.p.Profile) {
		return ""
	}
	return jsontree.Quote(uri)
}

// nameFromCatalog replaces "$tool", "$prompt" and the like with what the target has.
func (s *session) nameFromCatalog(method string, params *jsontree.Value) bool {
	for _, holder := range []*jsontree.Value{params, params.Get("ref")} {
		if holder.Get("name").Str() != "$prompt" {
			continue
		}
		prompt := append(slices.Clip(s.catalog().Prompts), profile.Prompt{Name: "no-such-prompt"})[0]
		if holder.Set("name", jsontree.NewString(prompt.Name)); holder == params {
			params.Default("arguments", s.plainCall(prompt.AsTool()).Get("arguments").String())
		}
	}
	if method != "tools/call" || !params.Get("name").Is(jsontree.String) {
		return true
	}
	name, known := params.Get("name").Str(), s.p.Profile
	if !strings.HasPrefix(name, "$") && (!s.asClient() || known.MayCall(name) || unlisted(name)) {
		return true
	}
	if known.Tool(name) != nil {
		s.p.run.Barred = append(s.p.run.Barred, name)
		return false
	}
	if strings.HasPrefix(name, testcase.TextTool) && s.asClient() {
		return s.callWithText(name, params)
	}
	// A name from another target's case could be a hidden tool here, so it too means "some tool".
	tool := s.someTool(name)
	if tool == nil {
		params.Set("name", jsontree.NewString("no-such-tool"))
		return true
	}
	params.Set("name", jsontree.NewString(tool.Name))
	params.Default("arguments", s.plainCall(tool).Get("arguments").String())
	return true
}

func (s *session) someTool(selector string) *profile.Tool {
	tools := ownCatalog.Tools
	if s.asClient() {
		tools = s.p.Profile.Callable()
	}
	if selector == testcase.TaskTool && len(tools) > 0 {
		tools = slices.Clone(tools)
		profile.SortForTasks(tools)
		return tools[0]
	}
	fits := map[string]func(*profile.Tool) bool{
		"$slow-tool":   func(t *profile.Tool) bool { return t.Slow() && t.Asks == "" && !t.Unfinished },
		"$asking-tool": func(t *profile.Tool) bool { return t.Asks != "" && t.Asks != "ping" },
	}[selector]
	if fits == nil {
		fits = func(t *profile.Tool) bool { return !t.Slow() && t.Asks == "" }
	}
	if selector == "$slow-tool" { // a busy machine makes a quick tool look slow, but seldom this slow
		if i := slices.IndexFunc(tools, func(t *profile.Tool) bool { return fits(t) && t.Takes >= 4*profile.SlowFrom }); i >= 0 {
			return tools[i]
		}
	}
	if i := slices.IndexFunc(tools, fits); i >= 0 {
		return tools[i]
	}
	if i := slices.IndexFunc(tools, (*profile.Tool).Slow); i >= 0 && selector == "$slow-tool" {
		return tools[i]
	}
	if len(tools) == 0 {
		return nil
	}
	return tools[0]
}
