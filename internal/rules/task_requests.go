package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// taskRequestRules judge the target's answers to requests about its tasks.
var taskRequestRules = []*Rule{
	{
		ID: "task-found", Level: finding.Violation, Scope: withTasks, Source: extTasks + "Task Creation",
		Doc: "tasks/get finds a task as soon as it has been announced, and until it expires. " +
			"In 2025-11-25, and for a task that it has found before, this is a warning.",
		clauses: owes(inputs(aboutTask("tasks/get"), taskAnswerDue|ledger.TaskKept, taskFound)),
	},
	{
		ID: "task-id-parameter", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Associating Task-Related Messages",
		Doc:     "tasks/get goes by its taskId, whichever task its _meta names. If it gets no answer while later ones do, this is a warning.",
		clauses: owes(inputs(namesTwoTasks, taskRefusalDue|ledger.TaskKept|ledger.Responsive, taskIDParameter).with(transcript.Unrequested)),
	},
	{
		ID: "task-unknown", Level: finding.Violation, Scope: withTasks,
		Source: coreTasks + "Protocol Errors; " + extTasks + "Protocol Errors",
		Doc: "A task id or a cursor of tasks/list that does not exist gets -32602. " +
			"For tasks/update and tasks/cancel in 2026-07-28 this is a warning.",
		clauses: owes(inputs(namesNoTask, taskAnswerDue, taskUnknown)),
	},
	{
		ID: "task-result-waits", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Result Retrieval",
		Doc:     "tasks/result is not answered before the task has ended.",
		clauses: owes(inputs(aboutTask("tasks/result"), taskAnswerDue|ledger.TaskKept, taskResultWaits)),
	},
	{
		ID: "task-cancelled", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Task Cancellation",
		Doc: "A result of tasks/cancel has the status cancelled.",
		clauses: owes(inputs(aboutTask("tasks/cancel"), taskAnswerDue, func(j *judge, m *message) {
			if status := m.Outcome().Get("status").Str(); status != "" && !endedBefore(m) && j.broken(status != transcript.TaskCancelled) {
				j.accuse(nil, "tasks/cancel succeeds, and the task is %s", status).at(m.Answer().Moment)
			}
		})),
	},
	{
		ID: "task-cancel-terminal", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Task Cancellation",
		Doc: "tasks/cancel of a task that has ended gets -32602.",
		clauses: owes(inputs(aboutTask("tasks/cancel"), taskAnswerDue, func(j *judge, m *message) {
			if reply := m.Answer(); endedBefore(m) && j.broken(reply.Code() != "-32602") {
				end := m.Task.End()
				j.accuse(nil, "tasks/cancel of a %s task gets %s, and not -32602", end.Status(), kindOfAnswer(reply)).at(end.In.Moment, reply.Moment)
			}
		})),
	},
	{
		ID: "task-acknowledged", Level: finding.Violation, Scope: modernServer, Source: extTasks + "Task Update Requests, § Task Cancellation",
		Doc:     "A result of tasks/update or tasks/cancel is empty.",
		clauses: owes(inputs(aboutTask("tasks/update", "tasks/cancel"), taskAnswerDue, taskAcknowledged)),
	},
	{
		ID: "task-listed", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Task Listing", Steady: true,
		Doc:     "A task that tasks/get finds is on some page of tasks/list, each of which has a nextCursor while there is more.",
		clauses: owes(inputs(answeredRequests("tasks/list"), taskAnswerDue, taskListed)),
	},
}

// aboutTask picks the answered requests of some methods that name a task which the target has announced.
func aboutTask(methods ...string) func(*message) bool {
	return func(m *message) bool { return m.Task != nil && answered(m) && slices.Contains(methods, m.Method) }
}

func endedBefore(m *message) bool { return m.Task.End() != nil && m.Task.End().In.Before(m.Moment) }

func findsTask(m *message) bool {
	return m.Method == "tasks/get" && m.Outcome().Get("taskId").Str() == m.Task.ID
}

func taskFound(j *judge, m *message) {
	reply := m.Answer()
	if j.Modern() && !m.TakesTasks() || !j.broken(reply.Code() == "-32602" || reply.Code() == "-32601") {
		return
	}
	foundBefore := slices.ContainsFunc(m.Task.Requests, func(r *message) bool { return r.Before(m.Moment) && findsTask(r) })
	where := place()
	if foundBefore {
		where = place("lost")
	}
	a := j.accuse(where, "tasks/get gets the error %s for a task that has not expired", reply.Code())
	a.at(m.Task.Created.Moment, reply.Moment).got(reply.Error.Source()).softly(foundBefore || !j.Modern())
}

func namesTwoTasks(m *message) bool {
	return m.Method == "tasks/get" && m.Task != nil && m.RelatedTask() != ""
}

func taskIDParameter(j *judge, m *message) {
	plainlyFound := slices.ContainsFunc(m.Task.Requests, func(r *message) bool { return r.RelatedTask() == "" && findsTask(r) })
	switch {
	case !plainlyFound || !j.broken(!findsTask(m)):
	case answered(m):
		j.accuse(nil, "tasks/get does not find its task when _meta names another").at(m.Answer().Moment)
	default:
		j.accuse(place("unanswered"), "tasks/get is not answered when _meta names another task").at(m.Moment).softly(true)
	}
}

func namesNoTask(m *message) bool {
	name := m.Params.Get("taskId")
	if m.Method == "tasks/list" {
		name = m.Params.Get("cursor")
	}
	return answered(m) && strings.HasPrefix(m.Method, "tasks/") && m.Task == nil && strings.HasPrefix(name.Str(), testcase.NoSuch)
}

func taskUnknown(j *judge, m *message) {
	reply, what := m.Answer(), "task"
	if m.Method == "tasks/list" {
		what = "cursor"
	}
	if j.Method(transcript.Peer, m.Method) != nil && (!j.Modern() || m.TakesTasks()) && j.broken(reply.Code() != "-32602") {
		a := j.accuse(place(m.Method), "%s with an unknown %s gets %s, and not -32602", m.Method, what, kindOfAnswer(reply))
		a.at(reply.Moment).softly(j.Modern() && m.Method != "tasks/get")
	}
}

func taskResultWaits(j *judge, m *message) {
	for _, state := range m.Task.States {
		if m.Answer().Before(state.Since) && j.broken(!state.Terminal()) {
			a := j.accuse(nil, "tasks/result gets %s while the task is still %s", kindOfAnswer(m.Answer()), state.Status())
			a.at(m.Answer().Moment, state.In.Moment)
		}
	}
}

func taskAcknowledged(j *judge, m *message) {
	for name := range m.Outcome().Members() {
		if j.broken(name != "resultType" && name != "_meta") {
			j.accuse(place(m.Method), "the result of %s is not empty: it has %q", m.Method, name).at(m.Answer().Moment)
		}
	}
}

// taskPages returns the requests that went through tasks/list from its first page, or nil if they did not get to the last.
func (j *judge) taskPages(first *message) (pages []*message) {
	for _, m := range j.Asked[slices.Index(j.Asked, first):] {
		cursor := m.Params.Get("cursor")
		goesOn := len(pages) > 0 && m.Method == first.Method && transcript.SameID(cursor, pages[len(pages)-1].Outcome().Get("nextCursor"))
		if m.Flaw != transcript.Intact || m.Outcome() == nil || !goesOn && (m != first || cursor != nil) {
			continue
		}
		if pages = append(pages, m); m.Outcome().Get("nextCursor") == nil {
			return pages
		}
	}
	return nil
}

func taskListed(j *judge, first *message) {
	pages := j.taskPages(first)
	if pages == nil {
		return
	}
	last := pages[len(pages)-1].Answer()
	// A task that comes or goes in the meantime may shift the pages.
	shifts := func(t *task) bool { return first.Before(t.Created.Moment) || t.MayBeGone(last.Moment) }
	if len(pages) > 1 && slices.ContainsFunc(j.Tasks, shifts) {
		return
	}
	for _, t := range j.Tasks {
		foundAfter := slices.IndexFunc(t.Requests, func(r *message) bool {
			return r.From == transcript.Peer && last.Before(r.Moment) && findsTask(r)
		})
		listed := slices.ContainsFunc(pages, func(page *message) bool {
			return slices.ContainsFunc(page.Outcome().Get("tasks").List(), func(item *jsonValue) bool { return item.Get("taskId").Str() == t.ID })
		})
		if t.Created.Before(first.Moment) && foundAfter >= 0 && j.broken(!listed) {
			j.accuse(nil, "tasks/list ends without a task that tasks/get finds").at(last.Moment, t.Requests[foundAfter].Answer().Moment)
		}
	}
}
