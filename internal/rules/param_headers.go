package rules

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const customHeaders = streamable + " § Custom Headers from Tool Parameters"

// paramHeaderRules judge x-mcp-header, and the Mcp-Param headers that it asks for.
var paramHeaderRules = []*Rule{
	{
		ID: "header-annotations", Level: finding.Violation, Scope: modernServer, Own: true, Source: customHeaders,
		Doc: "Each x-mcp-header is a header name, is there once, and is on a string, integer or boolean that only properties lead to. " +
			"A client drops any other tool. On stdio, where it need not, this is a warning.",
		clauses: eachListedTool(func(j *judge, tool *profile.Tool, list *message) {
			if params, err := transcript.HeaderParams(tool.InputTree()); (err != nil || len(params) > 0) && j.broken(err != nil) {
				a := j.accuse(place("tool:"+tool.Name), "in the input schema of %s, %v", tool.Name, err)
				a.at(list.Moment).softly(j.t.Profile.Transport == profile.Stdio)
			}
		}),
	},
	{
		ID: "right-headers-accepted", Level: finding.Violation, Scope: httpServer.in(rev20260728, ""),
		Source: streamable + " § Server Validation",
		Doc: "Headers that match the body do not get -32020: not if they are in base64, " +
			"and not for lack of one whose argument is null or absent.",
		clauses: eachPost(ledger.Established|ledger.Served|ledger.KnownCatalog|ledger.NoProxy, rightHeadersAccepted),
	},
	{
		ID: "param-headers-sent", Level: finding.Violation, Scope: httpClient.in(rev20260728, ""), Source: customHeaders,
		Doc: "A client that has listed a tool puts each argument with x-mcp-header in its header, in base64 if need be, " +
			"and sends none for null or an absent one. A missing header is a warning once the list's ttlMs is over.",
		clauses: owes(calls(func(c *call) bool { return c.Method == "tools/call" && len(c.Requests) > 0 }, ledger.Orderly|ledger.Certain,
			paramHeadersSent)),
	},
	{
		ID: "bad-annotation-dropped", Level: finding.Violation, Scope: httpClient.in(rev20260728, ""), Source: customHeaders,
		Doc: "A tool whose x-mcp-header breaks a constraint is left out of the list that the application gets.",
		clauses: owes(calls(func(c *call) bool { return c.Method == "tools/list" && succeeded(c) },
			ledger.Orderly|ledger.Certain|ledger.NoProxy, badAnnotationDropped)),
	},
}

// headerText returns what the header of an argument holds before it is encoded. It reports false if
// the specification does not say, as for a value of another type than the schema's.
func headerText(param transcript.HeaderParam, value *jsonValue) (string, bool) {
	switch param.Type {
	case "string":
		return value.Str(), value.Is(jsontree.String) && value.Str() != "" // HTTP stacks differ on an empty header
	case "integer":
		_, err := strconv.ParseInt(value.Source(), 10, 53)
		return value.Source(), err == nil && value.Source() != "-0"
	}
	return value.Source(), param.Type == "boolean" && value.Is(jsontree.Bool)
}

func omitted(value *jsonValue) bool { return value == nil || value.Is(jsontree.Null) }

func rightHeadersAccepted(j *judge, st *stream) {
	m := st.Up[0]
	if !requests(m) || m.OrderMatters() || j.Method(transcript.Peer, m.Method) == nil {
		return
	}
	// A server that cannot decode the params finds no name to compare, and that is another fault.
	further := func(name string) bool { return !slices.Contains([]string{"name", "uri", "arguments", "_meta"}, name) }
	if m.Params == nil || slices.ContainsFunc(m.Params.Keys, further) {
		return
	}
	if name := cmp.Or(m.Params.Get("name"), m.Params.Get("uri")); name != nil && name.Str() == "" {
		return
	}
	if tool := j.catalog().Tool(m.Handler()); tool != nil && m.Method == "tools/call" {
		params, err := transcript.HeaderParams(tool.InputTree())
		unsettled := func(param transcript.HeaderParam) bool {
			value := m.Params.Get("arguments").Get(param.Path...)
			_, known := headerText(param, value)
			return !known && !omitted(value)
		}
		if err != nil || slices.ContainsFunc(params, unsettled) || len(params) > 0 && j.breaksSchemaButForNull(m, params) {
			return
		}
	}
	if len(st.Down) > 0 && j.broken(st.Down[0].Code() == "-32020") {
		j.accuse(place(headerKind(st.Request)), "%s gets -32020, though its headers match its body", m.Method).at(st.Down[0].Moment)
	}
}

// breaksSchemaButForNull reports whether a call's arguments have a defect other than an omitted one that would go in a header.
func (j *judge) breaksSchemaButForNull(m *message, params []transcript.HeaderParam) bool {
	var invalid *schema.Invalid
	return errors.As(j.argumentsProblem(m), &invalid) &&
		!slices.ContainsFunc(params, func(param transcript.HeaderParam) bool { return strings.Join(param.Path, ".") == invalid.Path })
}

// headerKind tells the two likely causes of a wrong refusal apart.
func headerKind(header http.Header) string {
	for name := range header {
		if value := header.Get(name); strings.HasPrefix(name, "Mcp-") && transcript.DecodeHeader(value) != value {
			return "base64"
		}
	}
	return "plain"
}

// listingOf returns the peer's reply that told a client of a tool before a call, and the tool's input schema.
// It returns nil if the client has been told other things of the tool as well.
func (j *judge) listingOf(c *call, name string) (listing *message, input *jsonValue) {
	for _, list := range j.Calls {
		for _, m := range list.Requests {
			if m.Method != "tools/list" || !answered(m) {
				continue
			}
			named := slices.DeleteFunc(slices.Clone(m.Outcome().Get("tools").List()),
				func(tool *jsonValue) bool { return tool.Get("name").Str() != name })
			if len(named) != 1 || list.Failed || input != nil && input.Text != named[0].Get("inputSchema").Source() {
				return nil, nil
			}
			if input = named[0].Get("inputSchema"); list.Returned.Before(c.Started) {
				listing = m.Answer()
			}
		}
	}
	return listing, input
}

func paramHeadersSent(j *judge, c *call) {
	m := c.Requests[0]
	listing, input := j.listingOf(c, m.Handler())
	params, _ := transcript.HeaderParams(input)
	if listing == nil || m.OrderMatters() || m.Meta("protocolVersion") == nil {
		return
	}
	for _, param := range params {
		value, got := m.Params.Get("arguments").Get(param.Path...), m.Stream.Request[param.Header]
		switch want, known := headerText(param, value); {
		case omitted(value) && j.broken(got != nil):
			j.accuse(place("extra"), "%s is sent, though its argument is null or absent", param.Header).at(m.Moment)
		case !known:
		case j.broken(got == nil):
			a := j.accuse(place("missing"), "%s is not sent for the argument %s", param.Header, strings.Join(param.Path, "."))
			a.at(listing.Moment, m.Moment).softly(!j.stillFresh(listing, m))
		case transcript.DecodeHeader(got[0]) != want || strings.ContainsFunc(got[0], func(r rune) bool { return r > '~' }):
			j.accuse(place("value"), "the header %s is %.40q, but its argument is %.40q", param.Header, got[0], want).at(m.Moment)
		}
	}
}

// stillFresh reports whether a client could rely on a list, with time to spare, when it sent m.
func (j *judge) stillFresh(listing, m *message) bool {
	ttl, _ := time.ParseDuration(listing.Result.Get("ttlMs").Source() + "ms")
	paged := listing.Result.Get("nextCursor") != nil || listing.Request.Params.Get("cursor") != nil
	return m.At-listing.At+time.Second < ttl && !paged && !slices.ContainsFunc(j.Messages, method("notifications/tools/list_changed"))
}

func badAnnotationDropped(j *judge, c *call) {
	result, _ := jsontree.Parse(c.Result)
	for _, tool := range c.LastRequest().Outcome().Get("tools").List() {
		name := tool.Get("name").Str()
		kept := func(other *jsonValue) bool {
			return other.Get("name").Str() == name && strings.Contains(other.Text, "x-mcp-header")
		}
		_, err := transcript.HeaderParams(tool.Get("inputSchema"))
		if _, input := j.listingOf(c, name); err != nil && input != nil && j.broken(slices.ContainsFunc(result.Get("tools").List(), kept)) {
			j.accuse(nil, "the client keeps the tool %s, though its %v", name, err).at(c.LastRequest().Answer().Moment, c.Returned)
		}
	}
}
