package pass

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// maxTaskTools bounds the tools that get a case of their own in each revision.
const maxTaskTools = 6

// tasks takes one tool through each life of a task, and some others through the plainest. A server that declares no tasks gets no case.
func tasks(p *profile.Profile) (cases []*testcase.Case) {
	for _, rev := range []schema.Revision{schema.Rev20251125, schema.Rev20260728} {
		if !slices.Contains(p.Revisions, rev) || !p.CatalogIn(rev).Tasks {
			continue
		}
		add := func(steps []testcase.Step) {
			cases = append(cases, &testcase.Case{Target: schema.Server, Revision: rev, Steps: steps})
		}
		some := testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: `{"name":"` + testcase.TaskTool + `"}`}
		for _, steps := range testcase.TaskLives(some, rev) {
			add(steps)
		}
		tools := slices.DeleteFunc(slices.Clone(p.Callable()), func(tool *profile.Tool) bool {
			return tool.TaskSupport == profile.TaskForbidden && !p.MayBecomeTask(tool, rev)
		})
		profile.SortForTasks(tools)
		for _, tool := range tools[:min(len(tools), maxTaskTools)] {
			add(testcase.TaskLives(trial.PlainCall(p, tool, rev).Steps[0], rev)[0])
		}
	}
	return cases
}
