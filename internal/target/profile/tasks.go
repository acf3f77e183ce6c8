package profile

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// TaskSupport says whether a tool runs as a task in 2025-11-25.
type TaskSupport string

const (
	TaskForbidden TaskSupport = ""
	TaskOptional  TaskSupport = "optional"
	TaskRequired  TaskSupport = "required"
)

// ParseTaskSupport reads a tool's execution.taskSupport.
func ParseTaskSupport(listed string) TaskSupport {
	if support := TaskSupport(listed); support == TaskOptional || support == TaskRequired {
		return support
	}
	return TaskForbidden
}

// MayBecomeTask reports whether an ordinary call of a tool can give a task. With the extension, the server decides for each call.
func (p *Profile) MayBecomeTask(tool *Tool, rev schema.Revision) bool {
	return p.CatalogIn(rev).Tasks && (rev >= schema.Rev20260728 || tool.TaskSupport == TaskRequired)
}

// SortForTasks puts first the tools that are likeliest to give a task: those that say so, and then the slow ones.
func SortForTasks(tools []*Tool) {
	rank := func(t *Tool) int {
		return slices.Index([]bool{t.TaskSupport == TaskRequired, t.TaskSupport == TaskOptional, t.Slow(), true}, true)
	}
	slices.SortStableFunc(tools, func(a, b *Tool) int { return rank(a) - rank(b) })
}
