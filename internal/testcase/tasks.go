package testcase

import (
	"math/rand/v2"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	// Task asks for a task, and says how the peer follows it.
	Task Key = "task"
	// AsTask answers with a task, and says how that goes on.
	AsTask Key = "astask"
)

// The values of Task.
const (
	TaskResult = "result"
	TaskPoll   = "poll"
	TaskCancel = "cancel"
	TaskLater  = "later"
	TaskExpire = "expire"
	TaskNone   = "none"
)

// The values of AsTask.
const (
	Completes = "completed"
	IsSlow    = "slow"
	AsksInput = "input"
	Fails     = "failed"
	IsStopped = "cancelled"
	Expires   = "expired"
)

var (
	taskManners = []string{TaskResult, TaskPoll, TaskCancel, TaskLater, TaskExpire, TaskNone}
	taskLives   = []string{Completes, IsSlow, AsksInput, Fails, IsStopped, Expires}

	taskOption = optionSpec{
		key: Task, verbs: []Verb{Send}, weight: [2]int{3, 2}, values: oneOf(taskManners...), is: Racy | SinceFormat3, trait: byKey,
	}
	asTaskOption = optionSpec{
		key: AsTask, verbs: []Verb{Reply}, weight: [2]int{3, 3}, values: oneOf(taskLives...), is: Racy | SinceFormat3, trait: byValue,
	}
)

// TaskTool as the name of a tool stands for one that can run as a task.
const TaskTool = "$task-tool"

// NoSuch starts the ids and cursors that no target can have given out.
const NoSuch = "no-such-"

func sendJSON(method, params string) Step {
	return Step{Verb: Send, Method: method, Form: JSON, Data: params}
}

// TaskLives lists what a requestor can do in the life of a task, one list of steps for each case.
// start is the request that becomes the task.
func TaskLives(start Step, rev schema.Revision) [][]Step {
	as := func(manner string) Step { return start.with(Option{Task, manner}) }
	send := func(method string, options ...Option) Step { return Step{Verb: Send, Method: method, Options: options} }
	unknown := func(method string) Step { return send(method, Option{Set, `params/taskId="` + NoSuch + `task"`}) }
	get, cancel := send("tasks/get"), send("tasks/cancel")
	lives := [][]Step{{as(TaskNone), as(TaskPoll)}, {as(TaskCancel), as(TaskLater), get}, {as(TaskExpire)}}
	if rev >= schema.Rev20260728 {
		undeclared, update := Option{Task, TaskNone}, send("tasks/update")
		listen := sendJSON("subscriptions/listen", `{"notifications":{"taskIds":["$task"]}}`)
		return append(lives,
			[]Step{unknown("tasks/get"), unknown("tasks/update"), unknown("tasks/cancel")},
			[]Step{as(TaskLater), get.with(undeclared), update.with(undeclared), cancel.with(undeclared), listen.with(undeclared)},
			[]Step{as(TaskLater), listen, update},
		)
	}
	list := send("tasks/list")
	if start.Method == "tools/call" { // only a server's lists are paged through
		list = list.with(Option{Key: Pages})
	}
	otherTask := Option{Set, metaPrefix + `related-task={"taskId":"` + NoSuch + `task"}`}
	return append(lives,
		[]Step{unknown("tasks/get"), unknown("tasks/result"), unknown("tasks/cancel"), sendJSON("tasks/list", `{"cursor":"`+NoSuch+`cursor"}`)},
		[]Step{as(TaskLater), send("tasks/result"), list, get, send("tasks/result"), cancel},
		[]Step{as(TaskLater), get.with(otherTask)},
	)
}

// clientTask has a client make a call that the peer runs as a task, and then ask about it.
func clientTask(life string, rev schema.Revision) []Step {
	call := func(method string) Step { return Step{Verb: Call, Method: method} }
	answer := Step{Verb: Reply, Method: "tools/call", Options: []Option{{AsTask, life}}}
	if rev >= schema.Rev20260728 {
		return []Step{answer}
	}
	start := Step{Verb: Call, Method: "tools/call", Options: []Option{{Key: Hold}}, Form: JSON, Data: `{"name":"echo","task":{}}`}
	return []Step{start, answer, call("tasks/get"), call("tasks/list"), call("tasks/result"), call("tasks/cancel")}
}

// tasks is for clients, of which no profile says whether they have tasks. A server's cases follow from its profile.
func (w *sweeper) tasks() {
	if w.target != schema.Client {
		return
	}
	for _, life := range taskLives {
		w.addIn(schema.Rev20251125, clientTask(life, schema.Rev20251125)...)
	}
	w.addIn(schema.Rev20260728, Step{Verb: Reply, Method: "prompts/get", Options: []Option{{AsTask, Completes}}})
	w.addIn(schema.Rev20251125, Step{Verb: Reply, Method: "tasks/list", Options: []Option{{Set, `result/nextCursor="$tag"`}}})
	w.addIn(schema.Rev20251125,
		Step{Verb: Reply, Method: "tools/list", Options: []Option{{Set, `result/tools/0/execution/taskSupport="required"`}}},
		Step{Verb: Call, Method: "tools/call"})
	for _, steps := range TaskLives(Step{Verb: Send, Method: "sampling/createMessage"}, schema.Rev20251125) {
		w.addIn(schema.Rev20251125, steps...)
	}
}

// randomTask returns the start of a task's life, for further steps to bear on.
func randomTask(r *rand.Rand, target schema.Side) []Step {
	rev := pick(byte(r.Uint32()), []schema.Revision{schema.Rev20251125, schema.Rev20260728})
	start := sendJSON("tools/call", `{"name":"`+TaskTool+`"}`)
	if target == schema.Client {
		start = Step{Verb: Send, Method: pick(byte(r.Uint32()), askRequests[:2])}
	}
	lives := TaskLives(start, rev)
	steps := lives[r.IntN(len(lives))]
	if target == schema.Client && r.IntN(2) == 0 {
		steps = clientTask(pick(byte(r.Uint32()), taskLives), rev)
	}
	steps = steps[:1+r.IntN(len(steps))]
	if last := len(steps) - 1; r.IntN(2) == 0 {
		steps[last] = withRandomOption(r, steps[last], target)
	}
	return steps
}
