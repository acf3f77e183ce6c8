package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// featureCases collects the cases for the rules that need several steps in order, which chance would seldom give.
// A target gets only those for the revisions, the transport and the features that it has.
type featureCases struct {
	p     *profile.Profile
	cases []*testcase.Case
}

const handshakeEra, statelessEra = schema.Rev20251125, schema.Rev20260728

func features(p *profile.Profile) []*testcase.Case {
	f := &featureCases{p: p}
	if p.Side == schema.Client {
		f.questions()
		f.outputSchemas()
		f.caches()
		f.clientProtocol()
	} else {
		f.partialClients()
		f.paramHeaders()
		f.serverProtocol()
	}
	return f.cases
}

// featureStarts is how much longer these cases make the pass of a process, so that they crowd out no others.
func featureStarts(p *profile.Profile) int {
	return len(slices.DeleteFunc(features(p), func(c *testcase.Case) bool { return SharesProcess(p, c) }))
}

func (f *featureCases) add(rev schema.Revision, steps ...testcase.Step) {
	if slices.Contains(f.p.Revisions, rev) && len(steps) > 0 {
		f.cases = append(f.cases, &testcase.Case{Target: f.p.Side, Revision: rev, Steps: steps})
	}
}

// steps parses lines of a case that are written in this package.
func (f *featureCases) steps(lines ...string) []testcase.Step {
	text := fmt.Sprintf("-- case --\nformat %d\ntarget %s\nrevision %s\n-- steps --\n%s\n", testcase.Format, f.p.Side, handshakeEra,
		strings.Join(lines, "\n"))
	c, err := testcase.Parse("a fixed case", []byte(text))
	if err != nil {
		panic(err)
	}
	return c.Steps
}

func (f *featureCases) write(rev schema.Revision, lines ...string) { f.add(rev, f.steps(lines...)...) }

// mostTools bounds the tools that a case of these calls.
const mostTools = 4

// callOf returns a call that is likely to get into a tool's handler.
func (f *featureCases) callOf(tool *profile.Tool, options ...testcase.Option) testcase.Step {
	if len(tool.Recipe) == 1 && !strings.Contains(tool.Recipe[0], "${") {
		return request("tools/call", tool.Recipe[0], options...)
	}
	return request("tools/call", trial.PlainCall(f.p, tool, handshakeEra).Steps[0].Data, options...)
}

// callsThatAsk calls each tool that asks the client with a method, or with any if that is "".
func (f *featureCases) callsThatAsk(method string, options ...testcase.Option) (calls []testcase.Step) {
	for _, tool := range f.p.Callable() {
		if tool.Asks != "" && tool.Asks != "ping" && (method == "" || tool.Asks == method) && len(calls) < mostTools {
			calls = append(calls, f.callOf(tool, options...))
		}
	}
	return calls
}

// partialClients has the peer lack a part of a capability, turn a question down, and spoil a retry.
func (f *featureCases) partialClients() {
	if len(f.callsThatAsk("")) == 0 {
		return
	}
	for _, capabilities := range []string{`{"sampling":{},"elicitation":{"form":{}}}`, `{"sampling":{},"elicitation":{"url":{}}}`} {
		f.add(handshakeEra, append(f.steps("handshake set=params/capabilities="+capabilities), f.callsThatAsk("")...)...)
		declare := testcase.Option{Key: testcase.Set, Value: "params/_meta/io.modelcontextprotocol~1clientCapabilities=" + capabilities}
		f.add(statelessEra, f.callsThatAsk("", declare)...)
	}
	for _, reply := range f.steps(
		`reply elicitation/create {"action":"decline"}`,
		`reply elicitation/create {"action":"cancel"}`,
	) {
		var steps []testcase.Step
		for _, call := range f.callsThatAsk(reply.Method) {
			steps = append(steps, call, reply)
		}
		f.add(handshakeEra, steps...)
		f.add(statelessEra, steps...)
	}
	for _, how := range []string{"altered", "unanswered"} {
		f.add(statelessEra, f.callsThatAsk("", testcase.Option{Key: testcase.Retry, Value: how})...)
	}
}

// paramHeaders gives each string that goes in a header a value that needs base64, then null, then none.
func (f *featureCases) paramHeaders() {
	if f.p.Transport != profile.HTTP {
		return
	}
	f.write(statelessEra, `send tools/call {"name":"no-such-é✓"}`)
	annotated := 0
	for _, tool := range f.p.Callable() {
		if !strings.Contains(string(tool.Input), "x-mcp-header") {
			continue
		}
		input, _ := tool.Schemas()
		params, _ := transcript.HeaderParams(tool.InputTree())
		if annotated++; input == nil || annotated > mostTools {
			continue
		}
		var steps []testcase.Step
		for _, param := range params[:min(len(params), mostTools)] {
			for _, value := range []string{`" é✓"`, "null", ""} {
				call := jsontree.MustParse(f.callOf(tool).Data)
				switch place, ok := call.Find("arguments/"+strings.Join(param.Path, "/"), value != ""); {
				case ok && value == "":
					place.Remove()
				case ok && (value == "null" || param.Type == "string" && input.SafeAt(param.Path, []byte(value))):
					place.Replace(jsontree.MustParse(value))
				case value != "":
					continue
				}
				steps = append(steps, request("tools/call", call.String()))
			}
		}
		f.add(statelessEra, steps...)
	}
}

func (f *featureCases) serverProtocol() {
	for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
		if f.p.CatalogIn(statelessEra).Cursors[method] != "" {
			f.add(statelessEra, request(method, "{}", allPages))
		}
	}
	f.write(statelessEra, "send prompts/list", "send resources/list", `send resources/read {"uri":"test://mcpfuzz.invalid/missing"}`)
	if f.p.Transport == profile.Stdio && slices.ContainsFunc(f.p.Callable(), (*profile.Tool).Slow) {
		f.write(statelessEra, `send tools/call hold {"name":"$slow-tool"}`, "cancel", "wait for=2s")
	}
}
