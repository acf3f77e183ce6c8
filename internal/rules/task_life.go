package rules

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

type (
	task      = transcript.Task
	taskState = transcript.TaskState
)

// taskLifeRules judge what the target says of its own tasks.
var taskLifeRules = []*Rule{
	{
		ID: "task-id-unique", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Task ID Requirements",
		Doc: "No two tasks that exist have the same id.", clauses: owes(eachTask(taskIDUnique)),
	},
	{
		ID: "task-id-guessable", Level: finding.Violation, Scope: server.over(profile.HTTP, profile.SSE).in(rev20251125, ""),
		Source: coreTasks + "Task Isolation and Access Control; " + extTasks + "Security Considerations",
		Doc: "Task ids do not count up, and are not short. A short id is a warning, and so is either in 2025-11-25, " +
			"where a server may guard its tasks in another way.",
		clauses: owes(eachTask(taskIDGuessable)),
	},
	{
		ID: "task-starts-working", Level: finding.Warning, Scope: withCoreTasks, Source: coreTasks + "Task Status Lifecycle",
		Doc: "A new task is working. That is a MUST, but a quick task may have moved on before it is announced.",
		clauses: owes(eachTask(func(j *judge, t *task) {
			if status := t.States[0].Status(); j.broken(status != transcript.TaskWorking) {
				j.accuse(nil, "a new task has the status %q", status).at(t.Created.Moment)
			}
		})),
	},
	{
		ID: "task-status-final", Level: finding.Violation, Scope: withTasks, Source: coreTasks + "Task Status Lifecycle",
		Doc:     "A task that is completed, failed or cancelled stays so. In 2026-07-28, which has no MUST for it, this is a warning.",
		clauses: owes(eachTask(taskStatusFinal)),
	},
	{
		ID: "task-timestamps", Level: finding.Violation, Scope: withTasks, Source: coreTasks + "TTL and Resource Management",
		Doc: "createdAt and lastUpdatedAt are ISO 8601 times (a warning in 2026-07-28).", clauses: owes(eachTask(taskTimestamps)),
	},
	{
		ID: "task-result", Level: finding.Violation, Scope: withTasks,
		Source:  coreTasks + "Result Retrieval; " + extTasks + "Task Execution Errors",
		Doc:     "A task ends with what its request would have got: a valid result or an error, the same each time, and as its status says.",
		clauses: owes(eachTask(taskResult), inputs(answeredRequests("tasks/result"), taskAnswerDue|ledger.TaskKept, fetchedResult)),
	},
	{
		ID: "task-input-key", Level: finding.Violation, Scope: modernServer, Source: extTasks + "Task Update Requests",
		Doc:     "A key of inputRequests stands for one request in the life of a task. One that comes back after it was gone is a warning.",
		clauses: owes(eachTask(taskInputKey)),
	},
	{
		ID: "task-related", Level: finding.Violation, Scope: withCoreTasks,
		Source: coreTasks + "Associating Task-Related Messages, § Input Required Status",
		Doc: "A task's result and its requests for input name it in _meta, under io.modelcontextprotocol/related-task. " +
			"For progress, and for a request that may not be the task's, this is a warning.",
		clauses: owes(
			inputs(answeredRequests("tasks/result"), ledger.WellPut, resultRelated),
			outputs(method("sampling/createMessage", "elicitation/create"), ledger.ValidInput, questionRelated),
			outputs(method("notifications/progress"), ledger.ValidInput|ledger.OwnParams, progressRelated),
		),
	},
	{
		ID: "task-progress", Level: finding.Violation, Scope: withCoreTasks, Source: progress + " § Behavior Requirements",
		Doc:     "A task's progress has the token of the request that began it, and stops once it has ended (a warning if it was cancelled).",
		clauses: eachProgress(taskProgress),
	},
	{
		ID: "task-listen-status-only", Level: finding.Violation, Scope: modernServer, Source: extTasks + "Task Status Notifications",
		Doc:     "A subscription to a task carries neither progress nor logs.",
		clauses: owes(outputs(func(m *message) bool { return m.Kind == transcript.Notification }, eraKnown, taskListenStatusOnly)),
	},
}

// eachTask is a clause on the tasks of the target, in a session that was legal throughout.
func eachTask(check func(*judge, *task)) clause {
	return session(ledger.ValidInput, func(j *judge) {
		for _, t := range j.Tasks {
			if t.Created.From == transcript.Target {
				check(j, t)
			}
		}
	})
}

// tasksBefore returns the tasks that the target announced before t.
func (j *judge) tasksBefore(t *task) []*task {
	earlier := slices.Clone(j.Tasks[:slices.Index(j.Tasks, t)])
	return slices.DeleteFunc(earlier, func(other *task) bool { return other.Created.From != transcript.Target })
}

func taskIDUnique(j *judge, t *task) {
	for _, other := range j.tasksBefore(t) {
		if j.broken(other.ID == t.ID && !other.MayBeGone(t.Created.Moment)) {
			j.accuse(nil, "two tasks have the id %q", t.ID).at(other.Created.Moment, t.Created.Moment)
		}
	}
}

var endsInNumber = regexp.MustCompile(`^(.*?)(\d{1,18})(\D*)$`)

// countsUp reports whether two ids are alike but for a number that has grown a little.
func countsUp(first, second string) bool {
	const smallStep = 100
	a, b := endsInNumber.FindStringSubmatch(first), endsInNumber.FindStringSubmatch(second)
	if a == nil || b == nil || a[1] != b[1] || a[3] != b[3] {
		return false
	}
	from, _ := strconv.ParseInt(a[2], 10, 64)
	to, _ := strconv.ParseInt(b[2], 10, 64)
	return from < to && to-from <= smallStep
}

func taskIDGuessable(j *judge, t *task) {
	const shortest = 8
	earlier := j.tasksBefore(t)
	if n := len(earlier); n > 0 && j.broken(countsUp(earlier[n-1].ID, t.ID)) {
		a := j.accuse(place("counts"), "the task id %q follows %q, so another client can guess it", t.ID, earlier[n-1].ID)
		a.at(earlier[n-1].Created.Moment, t.Created.Moment).softly(!j.Modern())
	} else if j.broken(len(t.ID) < shortest) {
		j.accuse(place("short"), "the task id %q is short enough to be guessed", t.ID).at(t.Created.Moment).softly(true)
	}
}

func taskStatusFinal(j *judge, t *task) {
	end := t.End()
	if end == nil {
		return
	}
	for _, state := range t.States {
		// Answers may overtake each other, so an earlier status counts only if it was asked for after the end was known.
		later := state.In != end.In && (state.Terminal() || end.In.Before(state.Since))
		expired := j.Modern() && t.MayBeGone(state.In.Moment) // which lets a server mark it as failed
		if later && !expired && j.broken(state.Status() != end.Status()) {
			a := j.accuse(place(end.Status()), "a task that was %s is later %s", end.Status(), state.Status())
			a.at(end.In.Moment, state.In.Moment).softly(j.Modern())
		}
	}
}

var isoTime = regexp.MustCompile(`^\d{4}-?\d\d-?\d\d[Tt ]\d\d(:?\d\d){0,2}([.,]\d+)?([Zz]|[+-]\d\d(:?\d\d)?)?$`)

func taskTimestamps(j *judge, t *task) {
	for _, state := range t.States {
		for _, name := range []string{"createdAt", "lastUpdatedAt"} {
			if v := state.Get(name); v.Is(jsontree.String) && j.broken(!isoTime.MatchString(v.Str())) {
				j.accuse(place(name), "%s is %s, which is not an ISO 8601 time", name, v.Text).at(state.In.Moment).softly(j.Modern())
			}
		}
	}
}

func taskResult(j *judge, t *task) {
	for _, state := range t.States {
		if j.Modern() && state.Status() == transcript.TaskFailed && j.broken(state.Get("result") != nil && state.Get("error") == nil) {
			j.accuse(place("failed"), "a task with a result has the status failed, which is for JSON-RPC errors only").at(state.In.Moment)
		}
	}
	result, origin := t.Origin().FinalResult(), t.Origin()
	def := j.Method(transcript.Peer, origin.Method)
	if !result.Is(jsontree.Object) || def == nil || def.Notification {
		return
	}
	whole := jsontree.MustParse(result.String())
	if j.Modern() { // the extension's own examples leave it out
		whole.Default("resultType", `"complete"`)
	}
	var invalid *schema.Invalid
	if errors.As(def.Result().Validate([]byte(whole.String())), &invalid); j.broken(invalid != nil && !invalid.Repeated) {
		a := j.accuse(place(invalid.Path, j.toolOf(origin)), "the result of a task is not a valid result of %s: %v", origin.Method, invalid)
		a.at(t.Final().Moment)
	}
}

// fetchedResult compares an answer to tasks/result with the task's status, and with the first answer.
func fetchedResult(j *judge, m *message) {
	if j.Modern() || m.Task == nil || m.Task.End() == nil {
		return
	}
	reply, end, first := m.Answer(), m.Task.End(), m.Task.Final()
	switch {
	case end.Status() == transcript.TaskCompleted && end.In.Before(m.Moment) && j.broken(reply.Error != nil):
		j.accuse(place("error"), "tasks/result of a completed task gets the error %s", reply.Code()).at(end.In.Moment, reply.Moment)
	case first != nil && first != reply && first.Before(m.Moment) && j.broken(payload(first) != payload(reply)):
		j.accuse(place("changes"), "tasks/result gives two different answers for one task").at(first.Moment, reply.Moment)
	}
}

// payload is what a response says, whatever the order of its members, and less _meta.
func payload(reply *message) string {
	if reply.Error != nil {
		return reply.Code()
	}
	return strings.Join(slices.DeleteFunc(leaves(reply.Result), func(leaf string) bool { return strings.HasPrefix(leaf, "_meta") }), " ")
}

func taskInputKey(j *judge, t *task) {
	first, gone := map[string]taskState{}, map[string]moment{}
	for _, state := range t.States {
		for key, was := range first {
			if !gone[key].Happened() && was.In.Before(state.Since) && state.Get("inputRequests", key) == nil {
				gone[key] = state.In.Moment
			}
		}
		for key, ask := range state.Get("inputRequests").Members() {
			switch was, known := first[key]; {
			case !known:
				first[key], j.exercised = state, true
			case !slices.Equal(leaves(was.Get("inputRequests", key)), leaves(ask)):
				j.accuse(nil, "the key %q stands for two different requests for input", key).at(was.In.Moment, state.In.Moment)
			case gone[key].Before(state.Since):
				j.accuse(place("again"), "the key %q is used again after it was gone", key).at(gone[key], state.In.Moment).softly(true)
			}
		}
	}
}

func resultRelated(j *judge, m *message) {
	if reply := m.Answer(); m.Task != nil && reply.Result != nil && j.broken(reply.RelatedTask() != m.Task.ID) {
		j.accuse(place(m.Method), "the result of a task does not name the task in its _meta").at(reply.Moment)
	}
}

// questionRelated judges a request that came while tasks were at work, and no other call had been made.
func questionRelated(j *judge, m *message) {
	var open []*task
	for _, r := range j.Asked {
		switch {
		case !r.RunsHandler() || m.Before(r.Moment):
		case r.Task == nil || m.Before(r.Task.Created.Moment):
			return
		case r.Task.End() == nil || m.Before(r.Task.End().In.Moment):
			open = append(open, r.Task)
		}
	}
	if len(open) > 0 && j.broken(m.RelatedTask() == "") {
		needsInput := slices.ContainsFunc(open[0].States, func(s taskState) bool { return s.Status() == transcript.TaskInputRequired })
		j.accuse(place(m.Method), "%s of a task does not name the task in its _meta", m.Method).at(m.Moment).softly(!needsInput)
	}
}

func progressRelated(j *judge, m *message) {
	offering := j.Offering(transcript.Peer, m.Params.Get("progressToken"))
	if len(offering) == 1 && offering[0].Task != nil && offering[0].Task.Created.Before(m.Moment) && j.broken(m.RelatedTask() == "") {
		j.accuse(place(m.Method), "progress of a task does not name the task in its _meta").at(m.Moment).softly(true)
	}
}

func taskProgress(j *judge, m *message, offering []*message) {
	if named := j.TaskOf(transcript.Target, m.RelatedTask()); named != nil {
		// The token of a request about the task is that request's own.
		ofTask := func(r *message) bool { return r.Task == named }
		if j.broken(!slices.ContainsFunc(offering, ofTask)) {
			j.accuse(place("token"), "progress of a task has another token than the request that began it").at(named.Origin().Moment, m.Moment)
		}
	}
	if len(offering) != 1 || offering[0].Task == nil || offering[0].Task.Origin() != offering[0] {
		return
	}
	for _, state := range offering[0].Task.States { // only one stream has an order
		if state.Terminal() && state.In.Stream == m.Stream && j.broken(state.In.Before(m.Moment)) {
			a := j.accuse(place(state.Status()), "progress goes on after the task is %s", state.Status())
			a.at(state.In.Moment, m.Moment).softly(state.Status() == transcript.TaskCancelled)
		}
	}
}

func taskListenStatusOnly(j *judge, m *message) {
	listen := j.Subscription(m.Meta("subscriptionId"))
	if listen == nil && m.Stream != nil && len(m.Stream.Up) == 1 && m.Stream.Up[0].Method == "subscriptions/listen" {
		listen = m.Stream.Up[0]
	}
	if listen != nil && listen.Wants("taskIds") && j.broken(method("notifications/progress", "notifications/message")(m)) {
		j.accuse(place(m.Method), "%s is sent on a subscription to a task", m.Method).at(m.Moment)
	}
}
