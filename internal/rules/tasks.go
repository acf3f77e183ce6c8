package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file holds the rules on who may ask for a task, and who has to give one.

// Tasks are described on a page of 2025-11-25, and for 2026-07-28 by an extension.
const coreTasks, extTasks = "basic/utilities/tasks § ", "tasks extension § "

var (
	withTasks     = both.in(rev20251125, "")
	withCoreTasks = both.in(rev20251125, rev20251125)
)

// taskAnswerDue is a legal request about a task, whose answer is about that request.
const taskAnswerDue = ledger.WellPut | ledger.Undisturbed | ledger.Served | ledger.Considered | ledger.Open

// taskRefusalDue is the same for a request with one defect.
const taskRefusalDue = taskAnswerDue&^ledger.ValidInput | ledger.Agreed

var taskRules = slices.Concat(taskOfferRules, taskLifeRules, taskRequestRules, taskRequestorRules)

var taskOfferRules = []*Rule{
	{
		ID: "task-declared", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Capabilities",
		Doc:     "A side that runs a request as a task has declared that under capabilities.tasks.requests.",
		clauses: owes(inputs(asksForTask, taskRefusalDue, taskDeclared).with(transcript.Unnegotiated)),
	},
	{
		ID: "task-ignored", Level: finding.Warning, Scope: withCoreTasks, Source: coreTasks + "Task Support and Handling",
		Doc: "A side that has not declared tasks serves a request as if it had no task member. " +
			"That is a MUST, but a correct program never asks.",
		clauses: owes(inputs(asksForTask, taskRefusalDue, taskIgnored).with(transcript.Unnegotiated)),
	},
	{
		ID: "task-created", Level: finding.Violation, Scope: withCoreTasks, Source: coreTasks + "Result Retrieval",
		Doc:     "A request for a task that is not refused gets a task, and not its result.",
		clauses: owes(inputs(asksForTask, ledger.WellPut|ledger.KnownCatalog, taskCreated)),
	},
	{
		ID: "task-unrequested", Level: finding.Violation, Scope: withTasks,
		Source: coreTasks + "Creating Tasks; " + extTasks + "Capability Negotiation; basic/versioning § Extension Negotiation",
		Doc:    "A task is given only to a request that asks for one, or in 2026-07-28 that declares the extension itself.",
		clauses: owes(outputs(createsTask, ledger.ValidInput, func(j *judge, m *message) {
			if r := m.Request; j.broken(r.Params.Get("task") == nil && !r.TakesTasks()) {
				j.accuse(place(j.toolOf(r)), "%s gets a task, which its sender has not said that it can take", r.Method).at(r.Moment, m.Moment)
			}
		})),
	},
	{
		ID: "task-required", Level: finding.Violation, Scope: withTasks, Steady: true,
		Source: coreTasks + "Tool-Level Negotiation; " + extTasks + "Capability Negotiation",
		Doc: "A tool that needs a task is called as one. A call without gets -32601, or in 2026-07-28 -32021 with the extension's name. " +
			"Another kind of refusal is a warning.",
		clauses: owes(
			inputs(answeredRequests("tools/call"), taskRefusalDue|ledger.KnownCatalog, plainCallRefused).with(transcript.Unnegotiated).on(server),
			inputs(answeredRequests("tools/call"), taskAnswerDue, extensionNamed).on(server),
			outputs(method("tools/call"), ledger.Orderly|ledger.Agreed, requiredTaskUsed).on(client),
		),
	},
	{
		ID: "task-extension-required", Level: finding.Violation, Scope: modernServer, Source: extTasks + "Protocol Errors",
		Doc: "A request about a task, or a subscription to one, that does not declare the extension gets -32021. " +
			"A subscription that is acknowledged without the task is a warning.",
		clauses: owes(inputs(usesExtensionUndeclared, taskAnswerDue, extensionRequired)),
	},
	{
		ID: "task-result-type", Level: finding.Violation, Scope: modernServer, Source: extTasks + "Polymorphic Results",
		Doc:     `resultType is "task" on a well-formed new task for tools/call and nowhere else, and "complete" on an answer about a task.`,
		clauses: owes(outputs(func(m *message) bool { return m.Result != nil && m.Request != nil }, eraKnown, taskResultType)),
	},
}

func asksForTask(m *message) bool { return requests(m) && answered(m) && m.Params.Get("task") != nil }

func createsTask(m *message) bool { return m.CreatedTask() != "" }

func taskDeclared(j *judge, m *message) {
	if !j.RunsAsTask(j.t.Profile.Side, m.Method) && j.broken(createsTask(m.Answer())) {
		j.accuse(place(m.Method), "%s is run as a task, which the capabilities do not declare", m.Method).at(m.Answer().Moment)
	}
}

// taskIgnored needs the error to speak of tasks, since the request may have failed in any case.
func taskIgnored(j *judge, m *message) {
	text, _ := m.ErrorText()
	text = strings.ToLower(strings.ReplaceAll(text, m.Handler(), ""))
	if !j.RunsAsTask(j.t.Profile.Side, m.Method) && j.broken(m.Answer().Error != nil && strings.Contains(text, "task")) {
		j.accuse(nil, "%s is refused for its task member", m.Method).at(m.Answer().Moment).got(m.Answer().Error.Source())
	}
}

func taskCreated(j *judge, m *message) {
	if m.Answer().Flaw == transcript.Intact && j.broken(!createsTask(m.Answer()) && m.Succeeded()) {
		j.accuse(place(m.Method, j.toolOf(m)), "%s asks for a task, and gets its result at once", m.Method).at(m.Answer().Moment)
	}
}

func plainCallRefused(j *judge, m *message) {
	if m.Params.Get("task") != nil || j.TaskSupport(m.Handler()) != profile.TaskRequired || j.argumentsProblem(m) != nil {
		return
	}
	// The section on errors allows -32600 for this too.
	switch reply := m.Answer(); {
	case !j.broken(reply.Code() != "-32601" && reply.Code() != "-32600"):
	case m.Succeeded() || createsTask(reply):
		j.accuse(place(j.handlerOf(m)), "%s requires a task, and runs without being asked for one", m.Handler()).at(reply.Moment)
	default:
		j.accuse(place("code"), "a call of %s without a task is refused, but not with -32601", m.Handler()).at(reply.Moment).softly(true)
	}
}

// extensionNamed compares a refused call with the next, which differs only in declaring the extension, and succeeds as a task.
func extensionNamed(j *judge, m *message) {
	i := slices.Index(j.Asked, m) + 1
	if !j.Modern() || m.TakesTasks() || i == len(j.Asked) || m.Meta("clientCapabilities").Get("elicitation") == nil {
		return
	}
	if next := j.Asked[i]; !m.SameRequest(next) || !next.TakesTasks() || next.Task == nil || !next.Succeeded() {
		return
	}
	reply := m.Answer()
	named := reply.Code() == "-32021" && reply.Error.Get("data", "requiredCapabilities", "extensions", schema.TasksExtension) != nil
	if _, failed := m.ErrorText(); j.broken(failed && !named) {
		a := j.accuse(place("extension"), "%s works only as a task, and its refusal does not name the extension under -32021", m.Handler())
		a.at(reply.Moment).got(reply.Value.Source()).softly(reply.Code() != "-32021")
	}
}

func usesExtensionUndeclared(m *message) bool {
	listens := m.Method == "subscriptions/listen" && m.Wants("taskIds")
	return requests(m) && !m.TakesTasks() && (listens || answered(m) && method("tasks/get", "tasks/update", "tasks/cancel")(m))
}

func extensionRequired(j *judge, m *message) {
	reply := m.Answer()
	acknowledges := func(a *message) bool {
		return a.Filter() == transcript.Acknowledgment && transcript.SameID(a.Meta("subscriptionId"), m.ID)
	}
	if i := slices.IndexFunc(j.Said, acknowledges); i >= 0 {
		reply = j.Said[i]
	}
	// A task that may not exist is a second reason to refuse.
	missing := reply.Code() == "-32602" && (m.Task == nil || !j.meets(ledger.TaskKept))
	if j.TasksExtension && reply != nil && j.broken(reply.Code() != "-32021" && !missing) {
		a := j.accuse(place(m.Method), "%s without the tasks extension gets %s, and not -32021", m.Method, kindOfAnswer(reply))
		a.at(m.Moment, reply.Moment).softly(acknowledges(reply) && !reply.Wants("taskIds"))
	}
}

func kindOfAnswer(reply *message) string {
	switch {
	case reply.Error != nil:
		return "the error " + reply.Code()
	case reply.Result == nil:
		return "an acknowledgment"
	}
	return "a result"
}

func taskResultType(j *judge, m *message) {
	kind, asked := m.Result.Get("resultType").Str(), topic(m)
	looksLikeTask := m.Result.Get("taskId") != nil && m.Result.Get("createdAt") != nil && m.Result.Get("content") == nil
	switch {
	case j.TasksExtension && strings.HasPrefix(asked, "tasks/") && j.Method(transcript.Peer, asked) != nil:
		if j.broken(kind != "complete") {
			j.accuse(place(asked), "the result of %s has the resultType %q", asked, kind).at(m.Moment)
		}
	case kind == "task" && asked != "tools/call":
		j.accuse(place(asked), "%s gets a task, which only tools/call may", asked).at(m.Moment)
	case kind == "task" && j.broken(m.Flaw == transcript.BadResult):
		j.accuse(place(asked, m.Path), "a new task does not fit the schema: %s", m.Why).at(m.Moment)
	case kind != "task" && asked == "tools/call" && looksLikeTask:
		j.accuse(place(asked), "a new task has the resultType %q", kind).at(m.Moment)
	}
}
