package testcase

import "github.com/mcpfuzz/mcpfuzz/schema"

// SweepPages gives a client lists that go on: with cursors that do not survive being parsed or escaped, and after a page with no items.
func SweepPages() (cases []*Case) {
	add := func(rev schema.Revision, list, cursor string, options ...Option) {
		page := Step{Verb: Reply, Method: list + "/list", Options: append(options, Option{Set, `result/nextCursor="` + cursor + `"`})}
		cases = append(cases, &Case{Target: schema.Client, Revision: rev, Steps: []Step{page}})
	}
	for _, list := range []string{"tools", "prompts", "resources"} {
		add(schema.Rev20251125, list, " 02+a/b=%41&é ")
	}
	add(schema.Rev20251125, "tools", "002", Option{Set, "result/tools=[]"})
	add(schema.Rev20260728, "tools", "002")
	add(schema.Rev20260728, "tools", "")
	return cases
}
