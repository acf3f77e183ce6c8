package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// catalogRules judge what a server lists.
var catalogRules = []*Rule{
	{
		ID: "tool-schema-valid", Level: finding.Violation, Scope: server, Source: "basic/index § JSON Schema Usage", Own: true,
		Doc:     "A tool's input and output schemas are valid JSON Schema, in some draft.",
		clauses: eachListedTool(toolSchemaValid),
	},
	{
		ID: "tool-schema-portable", Level: finding.Warning, Scope: server, Own: true,
		Doc: "An input schema has nothing that hosts are known to refuse: an array without items (VS Code, the OpenAI API), " +
			"or oneOf, anyOf or allOf at its top (the Anthropic and OpenAI APIs).",
		clauses: eachListedTool(toolSchemaPortable),
	},
	{
		ID: "list-served", Level: finding.Violation, Scope: server, Source: "each feature § Capabilities (2026-07-28)",
		Doc: "A server that declares tools, prompts or resources lists them. " +
			"Before 2026-07-28, and for any error but -32601, this is a warning.",
		clauses: owes(inputs(answeredRequests("tools/list", "prompts/list", "resources/list"),
			ledger.WellPut|ledger.Agreed|ledger.Served|ledger.Considered|ledger.NoProxy, listServed)),
	},
	{
		ID: "resource-missing-empty", Level: finding.Warning, Scope: modernServer, Source: "server/resources § Error Handling", Own: true,
		Doc: "A resource that does not exist gives an error, and no empty contents. " +
			"That is a MUST, but only the server knows what exists.",
		clauses: owes(inputs(answeredRequests("resources/read"), ledger.WellPut|ledger.KnownCatalog|ledger.NoProxy, resourceMissingEmpty)),
	},
	{
		ID: "pages-consistent", Level: finding.Violation, Scope: server, Source: policy, Own: true, Steady: true,
		Doc: "The pages of a list that does not change hold each item once. " +
			"That goes for a tool with a limit and a cursor or an offset, too.",
		clauses: owes(session(ledger.Orderly|ledger.Alone, pagesConsistent)),
	},
}

func eachListedTool(check func(j *judge, tool *profile.Tool, list *message)) []clause {
	return owes(inputs(answeredRequests("tools/list"), ledger.WellPut, func(j *judge, m *message) {
		const mostTools = 500 // each schema takes a millisecond to compile
		items := m.Outcome().Get("tools").List()
		for _, item := range items[:min(len(items), mostTools)] {
			// The catalog has the schemas compiled.
			if tool := j.catalog().Tool(item.Get("name").Str()); tool != nil && string(tool.Input) == item.Get("inputSchema").Source() {
				check(j, tool, m.Answer())
			}
		}
	}))
}

func toolSchemaValid(j *judge, tool *profile.Tool, list *message) {
	if err := tool.SchemaProblem(); j.broken(errors.Is(err, schema.ErrMalformed)) {
		j.accuse(place("tool:"+tool.Name), "a schema of %s is not valid JSON Schema: %v", tool.Name, err).at(list.Moment)
	}
}

func toolSchemaPortable(j *judge, tool *profile.Tool, list *message) {
	input := tool.InputTree()
	for _, combinator := range []string{"oneOf", "anyOf", "allOf"} {
		if j.broken(input.Get(combinator) != nil) {
			j.accuse(place("tool:"+tool.Name, combinator),
				"the input schema of %s has %s at its top, which some hosts refuse", tool.Name, combinator).at(list.Moment)
		}
	}
	if path, found := arrayWithoutItems(input, "inputSchema"); j.broken(found) {
		j.accuse(place("tool:"+tool.Name, "items"), "%s has an array without items, which VS Code refuses: %s", tool.Name, path).at(list.Moment)
	}
}

func arrayWithoutItems(s *jsonValue, path string) (string, bool) {
	isArray := func(name *jsonValue) bool { return name.Str() == "array" }
	if (isArray(s.Get("type")) || slices.ContainsFunc(s.Get("type").List(), isArray)) && s.Get("items") == nil {
		return path, true
	}
	for keyword, value := range s.Members() {
		subschemas, names := value.Items, value.Keys
		if keyword == "items" || keyword == "additionalProperties" {
			subschemas, names = []*jsonValue{value}, nil
		} else if !slices.Contains([]string{"properties", "$defs", "definitions", "anyOf", "oneOf", "allOf"}, keyword) {
			continue
		}
		for i, subschema := range subschemas {
			inner := path + "." + keyword
			if names != nil {
				inner += "." + names[i]
			}
			if where, found := arrayWithoutItems(subschema, inner); found {
				return where, true
			}
		}
	}
	return "", false
}

func listServed(j *judge, m *message) {
	further := func(name string) bool { return name != "_meta" }
	if m.Params != nil && slices.ContainsFunc(m.Params.Keys, further) || !j.Declares(schema.Server, transcript.Capability(m.Method)) {
		return
	}
	if reply := m.Answer(); j.broken(reply.Error != nil) {
		a := j.accuse(place(m.Method, reply.Code()), "the server declares %s, and %s gets the error %s", transcript.Capability(m.Method),
			m.Method, reply.Code())
		a.at(reply.Moment).got(reply.Error.Get("message").Str()).softly(!j.Modern() || reply.Code() != "-32601")
	}
}

func resourceMissingEmpty(j *judge, m *message) {
	// A URI that a template covers goes by the name of that.
	unlisted := strings.HasSuffix(j.catalog().ResourceName(m.Handler()), ":") && !slices.Contains(j.catalog().Resources, m.Handler())
	if unlisted && j.broken(m.Succeeded() && len(m.Outcome().Get("contents").List()) == 0) {
		j.accuse(nil, "%.80q is not listed, and reading it gives empty contents in place of an error", m.Handler()).at(m.Answer().Moment)
	}
}

// itemsOf names the items on a page.
func itemsOf(m *message) (names []string) {
	if m != nil && m.Method == "tools/call" {
		items, _, _ := arguments.Page(m.Outcome())
		for _, item := range items {
			names = append(names, withoutTimes(item.String()))
		}
		return names
	}
	for _, member := range []string{"tools", "prompts", "resources", "resourceTemplates"} {
		for _, item := range m.Outcome().Get(member).List() {
			names = append(names, cmp.Or(item.Get("uri"), item.Get("uriTemplate"), item.Get("name")).Str())
		}
	}
	return names
}

func pagesConsistent(j *judge) {
	for _, walk := range j.Walks {
		if len(walk.Pages) > 1 && !slices.ContainsFunc(walk.Pages, j.overlapsCall) {
			judgeWalk(j, walk)
		}
	}
}

func judgeWalk(j *judge, walk *transcript.Walk) {
	first := walk.Pages[0]
	name, inControls := cmp.Or(first.Handler(), first.Method), map[string]int{}
	for _, control := range walk.Controls {
		for _, item := range itemsOf(control) {
			inControls[item]++
		}
	}
	pageOf := map[string]*message{}
	for _, page := range walk.Pages {
		for _, item := range itemsOf(page) {
			// The items of a tool have no name that has to be unique, so two may be alike.
			unique := first.Method != "tools/call" || inControls[item] == 1 && walk.Complete && holdsAll(walk)
			if earlier := pageOf[item]; j.broken(earlier != nil && earlier != page && unique) {
				j.accuse(place(j.handlerOf(first), "repeat"), "two pages of %s hold %s", name, item).at(earlier.Answer().Moment, page.Answer().Moment)
			}
			pageOf[item] = page
		}
	}
	for _, control := range walk.Controls {
		for _, item := range itemsOf(control) {
			// A control that shares nothing with the pages is of a list that changes by itself.
			related := slices.ContainsFunc(itemsOf(control), func(other string) bool { return pageOf[other] != nil }) || len(itemsOf(control)) == 1
			if walk.Complete && j.broken(pageOf[item] == nil && related) {
				j.accuse(place(j.handlerOf(first), "skip"), "no page of %s holds %s, which the server lists otherwise", name, item).
					at(control.Answer().Moment)
				return
			}
		}
	}
}

// holdsAll reports whether the control of a tool's walk had room for the whole list.
func holdsAll(walk *transcript.Walk) bool {
	whole := itemsOf(walk.Controls[0])
	return !slices.ContainsFunc(itemsOf(walk.Pages[len(walk.Pages)-1]), func(item string) bool { return !slices.Contains(whole, item) })
}
