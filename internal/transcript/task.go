package transcript

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file links the messages of a task: of 2025-11-25, where it is asked for, and of the extension to 2026-07-28.

// The statuses of a task.
const (
	TaskWorking       = "working"
	TaskInputRequired = "input_required"
	TaskCompleted     = "completed"
	TaskFailed        = "failed"
	TaskCancelled     = "cancelled"
)

// A Task is a request that goes on after its response.
type Task struct {
	ID string
	// Created is the response that announced it. Its sender runs the task.
	Created *Message
	// Requests are those under tasks/ that name it.
	Requests []*Message
	// States are all that its owner has said of it, in the order of arrival. The first is that of Created.
	States []TaskState
}

// A TaskState is one description of a task. It held at some time between Since and the arrival of In.
type TaskState struct {
	*jsontree.Value
	In    *Message
	Since Moment
}

// Status returns the status in the description.
func (s TaskState) Status() string { return s.Get("status").Str() }

// Terminal reports whether the status is one that never changes.
func (s TaskState) Terminal() bool {
	return slices.Contains([]string{TaskCompleted, TaskFailed, TaskCancelled}, s.Status())
}

// Origin returns the request that became the task.
func (t *Task) Origin() *Message { return t.Created.Request }

// Latest returns the description that arrived last.
func (t *Task) Latest() TaskState { return t.States[len(t.States)-1] }

// End returns the first description with a terminal status, or nil.
func (t *Task) End() *TaskState {
	if i := slices.IndexFunc(t.States, TaskState.Terminal); i >= 0 {
		return &t.States[i]
	}
	return nil
}

// assumedLife is how long a task without a limit is taken to be kept. No side has to keep one for ever.
const assumedLife = time.Minute

// Life returns the shortest time for which the owner has promised to keep the task.
func (t *Task) Life() time.Duration {
	life := float64(math.MaxInt64 / 2)
	for _, state := range t.States {
		ttl := state.Get("ttl")
		if ttl == nil {
			ttl = state.Get("ttlMs")
		}
		if ms, err := strconv.ParseFloat(ttl.Source(), 64); err == nil {
			life = min(life, max(ms, 0)*float64(time.Millisecond))
		} else {
			life = min(life, float64(assumedLife))
		}
	}
	return time.Duration(life)
}

// MayBeGone reports whether the owner had the right to delete the task by a moment: it has expired, or was cancelled.
func (t *Task) MayBeGone(at Moment) bool {
	const clockSlack = time.Second // createdAt may be rounded down to that
	cancels := func(m *Message) bool { return m.Method == "tasks/cancel" && m.Before(at) }
	cancelled := func(s TaskState) bool { return s.Status() == TaskCancelled }
	return at.At-t.Origin().At+clockSlack >= t.Life() || slices.ContainsFunc(t.Requests, cancels) || slices.ContainsFunc(t.States, cancelled)
}

// Final returns the response that the request would have had without a task, or nil if the task has not given one.
// In the extension that is a part of a message, and it is returned as if it were the whole.
func (t *Task) Final() *Message {
	end := t.End()
	if t.Created.Result.Get("task") == nil {
		i := slices.IndexFunc(t.States, func(s TaskState) bool { return s.Terminal() && (s.Get("result") != nil || s.Get("error") != nil) })
		if i < 0 {
			return nil
		}
		state, final := t.States[i], *t.States[i].In
		if final.Result, final.Error = state.Get("result"), state.Get("error"); final.Error != nil && t.MayBeGone(final.Moment) {
			return nil
		}
		return &final
	}
	for _, m := range t.Requests {
		switch answer := m.Answer(); {
		case m.Method != "tasks/result" || m.Flaw != Intact || answer == nil || end != nil && end.Status() == TaskCancelled:
		case answer.Result != nil:
			return answer
		case end != nil && end.Status() == TaskFailed && !t.MayBeGone(answer.Moment): // any other error is about tasks/result itself
			return answer
		}
	}
	return nil
}

// CreatedTask returns the id of the task that a response creates, in the form of 2025-11-25 or of the extension, or "".
func (m *Message) CreatedTask() string { return m.createdTask().Get("taskId").Str() }

// createdTask returns the object that describes the task in such a response, or nil.
func (m *Message) createdTask() *jsontree.Value {
	switch {
	case m == nil || m.Request == nil:
		return nil
	case m.Request.Meta("protocolVersion") != nil:
		if m.Result.Get("resultType").Str() == "task" && !strings.HasPrefix(m.Request.Method, "tasks/") {
			return m.Result
		}
		return nil
	}
	// A whole result may have any further member, and so one of this name.
	whole := m.Result.Get("content") != nil || m.Result.Get("action") != nil
	if taskCapability(m.Request.Method) == nil || whole && m.Request.Params.Get("task") == nil {
		return nil
	}
	return m.Result.Get("task")
}

// taskCapability returns the path of what a receiver declares in 2025-11-25 to run a method as a task, or nil if none can.
func taskCapability(method string) []string {
	if !slices.Contains([]string{"tools/call", "sampling/createMessage", "elicitation/create"}, method) {
		return nil
	}
	return append([]string{"tasks", "requests"}, strings.Split(method, "/")...)
}

// RunsAsTask reports whether a side has declared, in 2025-11-25, that it runs a method as a task.
func (s *Session) RunsAsTask(side schema.Side, method string) bool {
	path := taskCapability(method)
	return path != nil && s.Revision == schema.Rev20251125 && s.Declares(side, path...)
}

// TakesTasks reports whether a request declares the extension.
func (m *Message) TakesTasks() bool {
	return m != nil && declared(m.Meta("clientCapabilities"), "extensions", schema.TasksExtension)
}

// RelatedTask returns the id of the task that a message says that it belongs to, or "".
func (m *Message) RelatedTask() string {
	body := m.Params
	if m.Kind == Response {
		body = m.Result
	}
	return body.Get("_meta", MetaPrefix+"related-task", "taskId").Str()
}

// TaskOf returns the latest task of that id which a party runs, or nil.
func (s *Session) TaskOf(owner Party, id string) *Task {
	for _, t := range slices.Backward(s.Tasks) {
		if t.ID == id && t.Created.From == owner {
			return t
		}
	}
	return nil
}

// noteExtension notes that the target has shown to have the extension. Until then its methods are unknown ones.
func (s *Session) noteExtension(m *Message) {
	if m.From == Target && s.Modern() && !s.TasksExtension {
		discovered := m.Request != nil && m.Request.Method == "server/discover"
		s.TasksExtension = m.TakesTasks() || m.CreatedTask() != "" ||
			discovered && declared(m.Result.Get("capabilities"), "extensions", schema.TasksExtension)
	}
}

// noteTask links a message to its task, and notes what it says of any.
func (s *Session) noteTask(m *Message) {
	note := func(v *jsontree.Value, since Moment) *Task {
		t := s.TaskOf(m.From, v.Get("taskId").Str())
		if t != nil && v.Get("status") != nil {
			t.States = append(t.States, TaskState{v, m, since})
		}
		return t
	}
	switch r := m.Request; {
	case m.Kind == Request && strings.HasPrefix(m.Method, "tasks/"):
		if m.Task = s.TaskOf(1-m.From, m.Params.Get("taskId").Str()); m.Task != nil {
			m.Task.Requests = append(m.Task.Requests, m)
		}
	case m.Method == "notifications/tasks/status" || m.Method == "notifications/tasks":
		m.Task = note(m.Params, Moment{Seq: 1}) // it may have waited in a queue for any time
	case r.Answer() != m:
	case m.CreatedTask() != "":
		m.Task = &Task{ID: m.CreatedTask(), Created: m, States: []TaskState{{m.createdTask(), m, r.Moment}}}
		r.Task, s.Tasks = m.Task, append(s.Tasks, m.Task)
	case r.Method == "tasks/list":
		for _, item := range m.Result.Get("tasks").List() {
			note(item, r.Moment)
		}
	case r.Task != nil:
		if m.Task = r.Task; r.Method != "tasks/result" && m.Result.Get("taskId").Str() == r.Task.ID && m.Result.Get("status") != nil {
			r.Task.States = append(r.Task.States, TaskState{m.Result, m, r.Moment})
		}
	}
}
