// Package profile holds what is known of a target before a case runs.
package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Transport is a way to carry MCP.
type Transport string

const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http" // Streamable HTTP
	SSE   Transport = "sse"  // the legacy HTTP+SSE pair
)

// A Profile is learned once from plain sessions, and shared between processes as JSON.
type Profile struct {
	Side      schema.Side
	Transport Transport
	// Revisions are those in which a plain session got through its handshake, oldest first.
	Revisions []schema.Revision
	// Catalog is what a server listed first, and Catalogs what it lists in the revisions where that differs.
	Catalog
	Catalogs map[schema.Revision]*Catalog `json:",omitempty"`
	// Allowed are the user's patterns for tools that are not read-only.
	Allowed []string
	Filter  ToolFilter
	Constants
	// RealClock says why the virtual clock cannot be used, if it cannot.
	RealClock string
	// Residue lists where goroutines are left by a plain session; those are no leak.
	Residue []string
	// Latency is the real time that a plain probe takes, and Startup a handshake.
	Latency, Startup time.Duration
	// Deadline is how long a call may take on the real clock. Zero means DefaultDeadline.
	Deadline time.Duration
	// Stateless and JSONReplies say how an HTTP server answered a plain handshake: with no session id, and with no event stream.
	Stateless, JSONReplies bool
	// SecondUser says that the server accepts the credentials of a second user.
	SecondUser bool
	Protection Protection
	// HasSettings says that a Go function takes settings from its case.
	HasSettings bool
	// Undriven marks a client process that takes no calls from us, and does as it likes.
	Undriven bool
	// Exits says that such a client ends by itself in a plain session.
	Exits bool
	// SignIn says when a client signs in with OAuth. It is empty for one that does not.
	SignIn SignIn `json:",omitempty"`
	// Relays marks a proxy, which may pass on whatever it is given.
	Relays bool
	// SDK is the target's SDK as module@version, if it is known.
	SDK string
	// Scratch says that each process works in a scratch folder. Files are the files and folders
	// that it starts with: at most 200 relative paths, with slashes, sorted.
	Scratch bool
	Files   []string
	// Examples holds the user's argument objects by tool, and Values the user's values by folded argument name. Both are compact JSON.
	Examples, Values map[string][]string `json:",omitempty"`

	once     sync.Once
	callable []*Tool
}

// DefaultDeadline is how long a call may take, unless the user says otherwise.
const DefaultDeadline = 15 * time.Second

// CallDeadline returns how long a call may take on the real clock.
func (p *Profile) CallDeadline() time.Duration { return cmp.Or(p.Deadline, DefaultDeadline) }

// NeedsReset reports whether the nth case should get a new process, and with it a new scratch folder. The cases
// before it will have removed the seed's files, and what they have stored slows a server down.
func (p *Profile) NeedsReset(n int) bool {
	if p.Startup < 150*time.Millisecond {
		return p.Scratch && n%16 == 0
	}
	return p.Scratch && n%160 == 0
}

// CatalogIn returns what a server lists in a revision.
func (p *Profile) CatalogIn(rev schema.Revision) *Catalog { return cmp.Or(p.Catalogs[rev], &p.Catalog) }

// Constants are values from the target's own code.
type Constants struct {
	Words   []string
	Numbers []int64
	// ByName holds, as JSON, what the code compares each field or variable with. Its keys are folded.
	ByName map[string][]string
}

// FoldName makes the names unit_name, unit-name and UnitName one.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// A Catalog is what a server lists.
type Catalog struct {
	Tools     []*Tool
	Prompts   []Prompt
	Resources []string
	Templates []string
	// Cursors holds one cursor that each list method gave.
	Cursors map[string]string
	// ListErrors holds, by method, why a list that the server declares could not be had.
	ListErrors map[string]string
	// Tasks says that the server runs tool calls as tasks, in the form of the revision.
	Tasks bool `json:",omitempty"`
}

// A Prompt is a prompt and the names of its arguments.
type Prompt struct {
	Name                string
	Arguments, Required []string
}

// promptTools caches AsTool, since a schema takes long to compile.
var promptTools sync.Map

// AsTool returns a tool that takes the prompt's arguments, which are all strings.
func (p Prompt) AsTool() *Tool {
	properties, required := &jsontree.Value{Kind: jsontree.Object}, &jsontree.Value{Kind: jsontree.Array}
	for _, name := range p.Arguments {
		properties.Default(name, `{"type":"string"}`)
		isName := func(v *jsontree.Value) bool { return v.Str() == name }
		if slices.Contains(p.Required, name) && !slices.ContainsFunc(required.Items, isName) {
			required.Items = append(required.Items, jsontree.NewString(name))
		}
	}
	doc := `{"type":"object","properties":` + properties.String() + `,"required":` + required.String() + "}"
	tool, _ := promptTools.LoadOrStore(doc, &Tool{Input: []byte(doc)})
	return tool.(*Tool)
}

// A Tool is a listed tool, and how a plain call of it went.
type Tool struct {
	Name                 string
	Description          string `json:",omitempty"`
	ReadOnly, Idempotent bool
	Input, Output        json.RawMessage `json:",omitempty"`
	TaskSupport          TaskSupport     `json:",omitempty"`
	// Takes is how long a plain call took, and Asks the method of its request to the client.
	Takes time.Duration
	Asks  string
	// PlainArguments are those of that call, as JSON.
	PlainArguments string `json:",omitempty"`
	// Unfinished is set if that call had not ended when the peer stopped waiting.
	Unfinished bool
	// Recipe holds the params of calls, as JSON, of which the last is one of this tool that succeeded after the others.
	Recipe []string `json:",omitempty"`
	// Alternatives are the values that its error messages have named.
	Alternatives []string `json:",omitempty"`

	once          sync.Once
	input, output *schema.Schema
	problem       error
	inputTree     *jsontree.Value
}

// Schemas returns the compiled schemas; one that is absent or does not compile is nil.
func (t *Tool) Schemas() (input, output *schema.Schema) {
	t.once.Do(func() {
		compile := func(doc []byte) *schema.Schema {
			s, err := schema.Compile(doc)
			if len(doc) > 0 && t.problem == nil {
				t.problem = err
			}
			return s
		}
		t.input, t.output = compile(t.Input), compile(t.Output)
		t.inputTree, _ = jsontree.Parse(string(t.Input))
	})
	return t.input, t.output
}

// InputTree returns the input schema as it was written, or nil. It must not be changed.
func (t *Tool) InputTree() *jsontree.Value {
	t.Schemas()
	return t.inputTree
}

// Clone returns a copy to change while t is in use.
func (t *Tool) Clone() *Tool {
	return &Tool{
		Name: t.Name, Description: t.Description, ReadOnly: t.ReadOnly, Idempotent: t.Idempotent, Input: t.Input, Output: t.Output,
		Takes: t.Takes, Asks: t.Asks, PlainArguments: t.PlainArguments, Unfinished: t.Unfinished, Recipe: t.Recipe, Alternatives: t.Alternatives,
		TaskSupport: t.TaskSupport,
	}
}

// SchemaProblem says why a schema of the tool does not compile, if one does not.
func (t *Tool) SchemaProblem() error {
	t.Schemas()
	return t.problem
}

// SlowFrom is how long a slow tool takes, at least.
const SlowFrom = 50 * time.Millisecond

// Slow reports whether a call stays in flight long enough to overlap with another step.
func (t *Tool) Slow() bool { return t.Takes >= SlowFrom || t.Unfinished }

// Tool returns the listed tool of that name, or nil.
func (c *Catalog) Tool(name string) *Tool {
	if i := slices.IndexFunc(c.Tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return c.Tools[i]
	}
	return nil
}

// ResourceName returns a listed URI as it is, and any other as the template that it seems to come from, or else as its scheme.
func (c *Catalog) ResourceName(uri string) string {
	if slices.Contains(c.Resources, uri) {
		return uri
	}
	name, _, _ := strings.Cut(uri, ":")
	name, longest := name[:min(len(name), 20)]+":", 0
	for _, template := range c.Templates {
		if prefix, _, _ := strings.Cut(template, "{"); len(prefix) > longest && strings.HasPrefix(uri, prefix) {
			name, longest = template, len(prefix)
		}
	}
	return name
}

// MayCall reports whether a tool is marked read-only, or allowed by the user.
func (p *Profile) MayCall(name string) bool {
	t := p.Tool(name)
	return (t != nil && t.ReadOnly || p.allows(name)) && !p.excludes(name)
}

func (p *Profile) allows(name string) bool {
	return slices.ContainsFunc(p.Allowed, func(pattern string) bool { return match(pattern, name) })
}

// match knows only * and ?. Unlike path.Match, it lets a star pass the slashes in a tool's name.
func match(pattern, name string) bool {
	if pattern == "*" || !strings.ContainsAny(pattern, "*?") {
		return pattern == "*" || pattern == name
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	ok, _ := regexp.MatchString("(?s)^"+expr+"$", name)
	return ok
}

// Callable returns the listed tools that may be called.
func (p *Profile) Callable() []*Tool {
	p.once.Do(func() {
		for _, t := range p.Tools {
			if (t.ReadOnly || p.allows(t.Name)) && !p.excludes(t.Name) {
				p.callable = append(p.callable, t)
			}
		}
	})
	return p.callable
}

// Skipped returns the names of the listed tools that may not be called because they are not read-only.
func (p *Profile) Skipped() []string {
	var names []string
	for _, t := range p.Tools {
		if !t.ReadOnly && !p.allows(t.Name) && !p.excludes(t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Nearest returns rev if the target speaks it, or else the newest that it does.
func (p *Profile) Nearest(rev schema.Revision) schema.Revision {
	if len(p.Revisions) == 0 || slices.Contains(p.Revisions, rev) {
		return rev
	}
	return p.Revisions[len(p.Revisions)-1]
}

// Clone returns a copy to change while p is in use. The tools are shared.
func (p *Profile) Clone() *Profile {
	return &Profile{
		Side: p.Side, Transport: p.Transport, Revisions: p.Revisions, Catalog: p.Catalog, Allowed: p.Allowed, Filter: p.Filter,
		Constants: p.Constants, RealClock: p.RealClock, Residue: p.Residue,
		Latency: p.Latency, Startup: p.Startup, Undriven: p.Undriven, Relays: p.Relays, SDK: p.SDK,
		Catalogs: p.Catalogs, Exits: p.Exits, Deadline: p.Deadline, Stateless: p.Stateless, JSONReplies: p.JSONReplies,
		HasSettings: p.HasSettings, Protection: p.Protection, SecondUser: p.SecondUser,
		SignIn:  p.SignIn,
		Scratch: p.Scratch, Files: p.Files, Examples: p.Examples, Values: p.Values,
	}
}

// Unlisted returns an error if the target's tools could not be listed, since it then earns no pass.
func (p *Profile) Unlisted() error {
	if why := p.ListErrors["tools/list"]; why != "" {
		return errors.New("no tool was tested, since tools/list fails: " + textsafe.Line(textsafe.Clip(why, 300)))
	}
	return nil
}
