package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const schemaUsage = "basic/index § JSON Schema Usage"

// dialectRules judge which draft of JSON Schema a target reads and writes.
var dialectRules = []*Rule{
	{
		ID: "default-dialect", Level: finding.Warning, Scope: both.in(rev20251125, ""), Source: schemaUsage,
		Doc: "A schema without $schema is 2020-12: a server does not write a tuple or an exclusive bound as older drafts do, " +
			"and a client takes output that fits prefixItems. That is a MUST, but many hosts guess the draft.",
		clauses: owes(
			eachListedTool(writesDefaultDialect)[0].on(server),
			calls(gotStructuredContent, replyDue, readsDefaultDialect).on(client),
		),
	},
	{
		ID: "unknown-dialect", Level: finding.Warning, Scope: client.in(rev20251125, ""), Source: schemaUsage,
		Doc:     "A client that checks a tool's output does not pass it by a schema in a dialect that nobody knows.",
		clauses: owes(calls(gotStructuredContent, replyDue, unknownDialect)),
	},
}

func writesDefaultDialect(j *judge, tool *profile.Tool, list *message) {
	for _, doc := range [][]byte{tool.Input, tool.Output} {
		s, _ := jsontree.Parse(string(doc))
		if s == nil || s.Get("$schema") != nil {
			continue
		}
		if keyword := olderKeyword(s); j.broken(keyword != "") {
			j.accuse(place("tool:"+tool.Name), "a schema of %s has no $schema, and uses %s as only drafts before 2020-12 do", tool.Name,
				keyword).at(list.Moment)
		}
	}
}

// olderKeyword returns a keyword of a schema whose value has a form that 2020-12 has dropped, or "".
func olderKeyword(s *jsonValue) string {
	for keyword, value := range s.Members() {
		if keyword == "items" && value.Is(jsontree.Array) || strings.HasPrefix(keyword, "exclusiveM") && value.Is(jsontree.Bool) {
			return keyword
		}
		for _, inner := range transcript.Subschemas(keyword, value) {
			if found := olderKeyword(inner); found != "" {
				return found
			}
		}
	}
	return ""
}

func gotStructuredContent(c *call) bool {
	result := c.LastRequest().Outcome()
	return c.Method == "tools/call" && gotOrdinaryResult(c) && result.Get("structuredContent") != nil && result.Get("isError") == nil
}

// outputSchemaOf returns the schema that the peer gave for the tool of a call, if it gave only one.
func (j *judge) outputSchemaOf(c *call) (output *jsonValue) {
	for _, m := range j.Said {
		for _, tool := range m.Outcome().Get("tools").List() {
			if tool.Get("name").Str() != c.LastRequest().Handler() || !m.Answer().Before(c.Returned) {
				continue
			}
			if tool.Get("outputSchema") == nil || output != nil && output.Text != tool.Get("outputSchema").Text {
				return nil
			}
			output = tool.Get("outputSchema")
		}
	}
	return output
}

// misfit validates the output of a call. It reports false if there is no schema to do that with.
func (j *judge) misfit(c *call) (misfits, known bool) {
	output := j.outputSchemaOf(c)
	if output == nil || output.Get("$schema") != nil {
		return false, false
	}
	compiled, err := schema.Compile([]byte(output.Text))
	return err == nil && compiled.Validate([]byte(c.LastRequest().Outcome().Get("structuredContent").Text)) != nil, err == nil
}

func readsDefaultDialect(j *judge, c *call) {
	if !strings.Contains(j.outputSchemaOf(c).Source(), `"prefixItems"`) || len(c.LastRequest().Outcome().Get("content").List()) > 0 {
		return // content of its own may be what the client objects to
	}
	if misfits, known := j.misfit(c); known && !misfits && j.broken(c.Failed) {
		j.accuse(nil, "the client refuses output that fits its schema in 2020-12").at(c.LastRequest().Answer().Moment, c.Returned).got(c.Err)
	}
}

func unknownDialect(j *judge, c *call) {
	checksOutput := func(other *call) bool {
		if !gotStructuredContent(other) || !other.Failed || other.TimedOut() {
			return false
		}
		misfits, _ := j.misfit(other)
		return misfits
	}
	dialect := j.outputSchemaOf(c).Get("$schema").Str()
	if strings.Contains(dialect, ".invalid/") && slices.ContainsFunc(j.Calls, checksOutput) && j.broken(!c.Failed) {
		j.accuse(nil, "the client checks output, and passes it by a schema in the dialect %s", dialect).at(c.Returned)
	}
}
