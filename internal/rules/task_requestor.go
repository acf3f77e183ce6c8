package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// taskRequestorRules judge a target whose request the peer runs as a task.
var taskRequestorRules = []*Rule{
	{
		ID: "task-negotiated", Level: finding.Violation, Scope: withTasks,
		Source: coreTasks + "Tool-Level Negotiation; basic/versioning § Extension Negotiation",
		Doc: "A task is asked for only if the other side and the tool have declared that (a warning for sampling and elicitation). " +
			"In 2026-07-28, asking a server that lacks the extension about a task is a warning.",
		clauses: owes(outputs(requests, ledger.Orderly|ledger.Agreed, taskNegotiated)),
	},
	{
		ID: "task-delivered", Level: finding.Violation, Scope: client.in(rev20251125, ""),
		Source:  coreTasks + "Task Notifications; " + extTasks + "Capability Negotiation",
		Doc:     "A call that the client lets become a task does not fail if the task succeeds, even without status notifications.",
		clauses: owes(calls(becameTask, replyDue|ledger.PlainReplies|ledger.PlainTasks, taskDelivered)),
	},
	{
		ID: "task-misplaced", Level: finding.Violation, Scope: modernClient, Source: extTasks + "Capability Negotiation",
		Doc: "A client that has the extension takes a task for an invalid response to anything but tools/call.",
		clauses: owes(calls(becameTask, ledger.OneRound|ledger.Certain, func(j *judge, c *call) {
			if m := c.LastRequest(); m.TakesTasks() && j.broken(!c.Failed) {
				j.accuse(nil, "%s succeeds on a task", c.Method).at(m.Answer().Moment, c.Returned)
			}
		}).with(transcript.Unnegotiated)),
	},
	{
		ID: "task-cancel-method", Level: finding.Violation, Scope: withTasks,
		Source:  cancellation + " § Behavior Requirements; " + extTasks + "Task Cancellation",
		Doc:     "A request that has become a task is cancelled by tasks/cancel, and not by a notification.",
		clauses: owes(outputs(requests, ledger.Orderly, taskCancelMethod)),
	},
	{
		ID: "task-cursor-unchanged", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Task Listing",
		Doc:     "The cursor of a tasks/list is one that the other side gave.",
		clauses: owes(outputs(method("tasks/list"), ledger.Orderly|ledger.OwnParams, taskCursorUnchanged)),
	},
}

// applicationAsksForTask reports whether the task member of a request may be the application's, and not the client's.
func (j *judge) applicationAsksForTask() bool {
	return slices.ContainsFunc(j.Calls, func(c *call) bool { return strings.Contains(strings.ToLower(c.Params), `"task"`) })
}

// listedSupport returns what the peer has said of the tool of a call. It reports false if it has not said the same in every list.
func (j *judge) listedSupport(m *message) (support profile.TaskSupport, known bool) {
	var said []profile.TaskSupport
	for _, list := range j.Said {
		if list.Method != "tools/list" || list.Outcome() == nil || m.Before(list.Answer().Moment) {
			continue
		}
		before := len(said)
		for _, tool := range list.Outcome().Get("tools").List() {
			if tool.Get("name").Str() == m.Handler() {
				said = append(said, profile.ParseTaskSupport(tool.Get("execution", "taskSupport").Str()))
			}
		}
		if len(said) == before {
			return "", false
		}
	}
	if said = slices.Compact(said); len(said) != 1 {
		return "", false
	}
	return said[0], true
}

func taskNegotiated(j *judge, m *message) {
	if j.Modern() {
		ownChoice := j.TasksExtension && strings.HasPrefix(m.Method, "tasks/") && len(j.Tasks) == 0 &&
			!slices.ContainsFunc(j.Calls, func(c *call) bool { return c.Method == m.Method })
		if ownChoice && !j.IsServer() && j.broken(!j.Declares(schema.Server, "extensions", schema.TasksExtension)) {
			j.accuse(place("extension"), "%s is sent to a server that lacks the tasks extension", m.Method).at(m.Moment).softly(true)
		}
		return
	}
	// Any other method ignores the member.
	if m.Params.Get("task") == nil || !method("tools/call", "sampling/createMessage", "elicitation/create")(m) || j.applicationAsksForTask() {
		return
	}
	if j.broken(!j.RunsAsTask(j.t.Profile.Side.Other(), m.Method)) {
		a := j.accuse(place(m.Method), "%s asks for a task, which the other side has not declared", m.Method)
		a.at(m.Moment).softly(m.Method != "tools/call")
	} else if support, known := j.listedSupport(m); known && m.Method == "tools/call" && support == profile.TaskForbidden {
		j.accuse(place("tool"), "%s is called as a task, which its taskSupport does not allow", m.Handler()).at(m.Moment)
	}
}

// requiredTaskUsed binds a client that has tasks. Where an application makes the call, the fault may be that one's.
func requiredTaskUsed(j *judge, m *message) {
	usesTasks := slices.ContainsFunc(j.Said, func(r *message) bool { return requests(r) && r.Params.Get("task") != nil })
	hasTasks := j.Declares(schema.Client, "tasks") || usesTasks && !j.applicationAsksForTask()
	support, _ := j.listedSupport(m)
	if hasTasks && j.RunsAsTask(schema.Server, m.Method) && support == profile.TaskRequired && j.broken(m.Params.Get("task") == nil) {
		j.accuse(nil, "%s requires a task, and is called without one", m.Handler()).at(m.Moment).softly(!j.t.Profile.Undriven || !usesTasks)
	}
}

func becameTask(c *call) bool { return returned(c) && createsTask(c.LastRequest().Answer()) }

func taskDelivered(j *judge, c *call) {
	t := c.LastRequest().Task
	if c.Step < 0 || j.applicationAsksForTask() || t.MayBeGone(c.Returned) {
		return
	}
	// A task that the client never asked about would have succeeded, but a client may wait a while before its first poll.
	const longestFirstPause = 10 * time.Second
	ignored := len(t.Requests) == 0 && (!c.TimedOut() || c.Timeout > longestFirstPause)
	resultInTime := t.Origin().Succeeded() && t.Final().At-c.Started.At < c.Timeout/2
	if (ignored || resultInTime) && j.broken(c.Failed) {
		j.accuse(nil, "%s fails when it is run as a task", c.Method).at(t.Created.Moment, c.Returned).got(c.Err)
	}
}

// taskCancelMethod needs a request about the task to show that the target knew of it.
func taskCancelMethod(j *judge, m *message) {
	t := m.Task
	known := t != nil && t.Origin() == m && len(t.Requests) > 0
	if known && j.broken(m.Cancelled.Happened() && t.Requests[0].Before(m.Cancelled)) {
		j.accuse(nil, "a task is cancelled by notifications/cancelled").at(t.Created.Moment, m.Cancelled)
	}
}

func taskCursorUnchanged(j *judge, m *message) {
	cursor := m.Params.Get("cursor")
	gave := func(list *message) bool { return transcript.SameID(list.Outcome().Get("nextCursor"), cursor) }
	if cursor.Str() != "" && j.broken(!slices.ContainsFunc(j.Said, gave)) {
		j.accuse(nil, "tasks/list has the cursor %s, which no page gave", cursor.Text).at(m.Moment)
	}
}
