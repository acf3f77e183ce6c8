package transcript

import "github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"

// CreatedTask returns the id of the task that a response creates, in the form of 2025-11-25 or of the extension, or "".
func (m *Message) CreatedTask() string { return m.createdTask().Get("taskId").Str() }

// createdTask returns the object that describes the task in such a response, or nil.
func (m *Message) createdTask() *jsontree.Value {
	switch {
	case m == nil:
		return nil
	case m.Result.Get("resultType").Str() == "task":
		return m.Result
	}
	return m.Result.Get("task")
}
