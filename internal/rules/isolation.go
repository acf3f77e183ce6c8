package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const taskIsolation = "basic/utilities/tasks § Task Isolation and Access Control"

var sharedServer = server.over(profile.HTTP, profile.SSE)

// isolationRules keep the clients of one server apart.
var isolationRules = []*Rule{
	{
		ID: "cross-session", Level: finding.Violation, Scope: sharedServer, overrides: true, Source: "basic/index § Responses; " + resuming,
		Doc: "A response, progress, a server's request, a task's status or a replayed event reaches only the client that it is for.",
		clauses: owes(
			outputs(every, ledger.ValidInput, crossSession),
			exchanges(resumes, always, replaysToOther).with(transcript.BadHTTP),
		),
	},
	{
		ID: "session-of-other-user", Level: finding.Violation, Scope: withSessions, overrides: true,
		Doc:     "A session id does not work with the credentials of another user.",
		Source:  policy + "; Security Best Practices § Session Hijacking",
		clauses: eachAltered(transcript.SessionHeader, ledger.Available, sessionOfOtherUser),
	},
	{
		ID: "task-of-other-user", Level: finding.Violation, Scope: sharedServer.in(rev20251125, ""), Source: taskIsolation,
		Doc: "A user can neither read, list nor cancel another user's task. " +
			"Without users, listing another session's task is a warning, and serving it to whoever has its id is a note.",
		clauses: owes(inputs(func(m *message) bool { return answered(m) && strings.HasPrefix(m.Method, "tasks/") }, ledger.Legal, taskOfOther)),
	},
	{
		ID: "shared-call-state", Level: finding.Warning, Scope: sharedServer, Own: true,
		Doc: "A handler that shows its own arguments does not show another client's instead when the two calls overlap. " +
			"That comes of keeping the current call or user in a shared variable.",
		clauses: owes(inputs(answeredHandlers, ledger.Orderly, sharedCallState)),
	},
	{
		ID: "list-per-connection", Level: finding.Violation, Scope: httpServer.in(rev20260728, ""), Steady: true,
		Doc: "Two clients of one user get the same tools, prompts and resources.", Source: "server/tools § Capabilities",
		clauses: owes(inputs(answeredRequests("tools/list", "prompts/list", "resources/list"), ledger.Orderly, listPerConnection)),
	},
}

// kindOfMessage names what has crossed, for a key and for a title.
func kindOfMessage(m *message) string {
	if m.Kind == transcript.Response {
		return "response"
	}
	return m.Method
}

func crossSession(j *judge, m *message) {
	if len(j.t.Sessions) < 2 {
		return
	}
	if owner := j.Owner(m); j.broken(owner != nil) {
		j.accuse(place(kindOfMessage(m)), "one client gets the %s that belongs to another client's %s", kindOfMessage(m), owner.Method).
			at(owner.Moment, m.Moment)
	}
}

func replaysToOther(j *judge, st *stream) {
	from := st.Request.Get("Last-Event-ID")
	for other := range j.Others() {
		// Each session may count its events from the start, so the id may as well be one of its own.
		if !j.Distinct(other) || !other.HasEvent(from, st.Opened) || j.HasEvent(from, st.Opened) {
			continue
		}
		j.exercised = true
		for _, m := range st.Down {
			copied := func(first *message) bool {
				return first.From == transcript.Target && first.Frame == m.Frame && first.EventID == m.EventID && first.Before(st.Opened)
			}
			forOneClient := m.Kind != transcript.Notification || m.Method == "notifications/progress"
			if i := slices.IndexFunc(other.Messages, copied); i >= 0 && forOneClient && !slices.ContainsFunc(j.Messages, copied) {
				j.accuse(place("replay"), "a client that gives another client's Last-Event-ID gets that client's messages").
					at(other.Messages[i].Moment, st.Opened, m.Moment)
			}
		}
	}
}

// lender returns the other session that has this id, or nil.
func (j *judge) lender(id string) *transcript.Session {
	for other := range j.Others() {
		if id != "" && other.ID == id {
			return other
		}
	}
	return nil
}

func sessionOfOtherUser(j *judge, st *stream, values []string) {
	lender := j.lender(strings.Join(values, ""))
	if lender == nil || lender.User == j.User {
		return
	}
	served := st.Verb == "GET" && streams(st) || len(st.Up) > 0 && st.Up[0].Method != "initialize" && st.Up[0].Outcome() != nil
	if j.broken(served) {
		j.accuse(nil, "a request with one user's session id and another user's credentials is served").at(st.Opened, st.Answered)
	}
}

func taskOfOther(j *judge, m *message) {
	created := func(s *transcript.Session, id string) int {
		return slices.IndexFunc(s.Messages, func(r *message) bool { return r.From == transcript.Target && id != "" && r.CreatedTask() == id })
	}
	ids := []string{m.Params.Get("taskId").Str()}
	if m.Method == "tasks/list" {
		j.exercised = true
		for _, task := range m.Outcome().Get("tasks").List() {
			ids = append(ids, task.Get("taskId").Str())
		}
	}
	// In 2026-07-28 an update or a cancellation may be acknowledged and ignored, whatever task it names.
	telling := !j.Modern() || m.Method == "tasks/get"
	for other := range j.Others() {
		for _, id := range ids {
			i := created(other, id)
			if i < 0 || !telling || created(j.Session, id) >= 0 || !j.Distinct(other) || !j.broken(m.Outcome() != nil) {
				continue
			}
			blamed := []moment{other.Messages[i].Moment, m.Answer().Moment}
			switch {
			case other.User != j.User:
				j.accuse(place(m.Method), "%s serves the task of another user", m.Method).at(blamed...)
			case j.Streams[0].Request.Get("Authorization") != "": // they are the user's own tasks
			case m.Method == "tasks/list":
				j.accuse(place(m.Method, "no-users"), "tasks/list shows the task of another session").at(blamed...).softly(true)
			default:
				j.accuse(place("no-users"), "%s serves the task of another session", m.Method).at(blamed...).v.Level = finding.Note
			}
		}
	}
}

func sharedCallState(j *judge, m *message) {
	for other := range j.Others() {
		for _, r := range other.Messages {
			overlaps := r.RunsHandler() && answered(r) && r.Before(m.Answer().Moment) && m.Before(r.Answer().Moment)
			if overlaps && m.Succeeded() && ledger.Shows(r.Answer(), r, m) && j.broken(ledger.ShowsInstead(m, r)) {
				j.accuse(place(j.toolOf(m)), "%s shows one client the arguments of another client's call, and not its own", m.Handler()).
					at(m.Moment, r.Moment, m.Answer().Moment)
			}
		}
	}
}

// listPerConnection compares a list with those that another client got just before and after it, since a list may change with time.
func listPerConnection(j *judge, m *message) {
	whole := func(r *message) bool {
		return r.Method == m.Method && r.Outcome() != nil && r.Params.Get("cursor") == nil && r.Outcome().Get("nextCursor") == nil &&
			r.Meta("clientCapabilities").Source() == m.Meta("clientCapabilities").Source()
	}
	names := func(r *message) []string { return slices.Sorted(slices.Values(itemsOf(r))) }
	for _, other := range j.Indistinct() {
		lists := slices.DeleteFunc(slices.Clone(other.Messages), func(r *message) bool { return !whole(r) })
		quiet := !slices.ContainsFunc(slices.Concat(j.Asked, other.Messages), (*message).RunsHandler)
		if len(lists) < 2 || !whole(m) || !quiet {
			continue
		}
		before, after := lists[0], lists[len(lists)-1]
		around := before.Answer().Before(m.Moment) && m.Answer().Before(after.Moment)
		if around && slices.Equal(names(before), names(after)) && j.broken(!slices.Equal(names(m), names(before))) {
			j.accuse(place(m.Method), "%s gives two clients different lists", m.Method).at(before.Answer().Moment, m.Answer().Moment)
		}
	}
}
