package schema

import (
	_ "embed"
	"sync"
)

// TasksExtension is the name under which a side declares the extension that [Tasks] describes.
const TasksExtension = "io.modelcontextprotocol/tasks"

// resultTask is the resultType that the extension adds.
const resultTask = "task"

//go:embed tasks.txt
var tasksDescription string

var taskEntries = sync.OnceValue(func() map[string]entry { return split(tasksDescription) })

var tasks = sync.OnceValue(func() *Protocol {
	e := editionOf(Rev20260728)
	e.extension = taskEntries()
	return describe(Rev20260728, e)
})

// Tasks returns the messages that the tasks extension adds to 2026-07-28. Its methods are
// those of the extension alone. In 2025-11-25 tasks are part of the protocol itself.
func Tasks() *Protocol { return tasks() }
