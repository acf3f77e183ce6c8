package peer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file runs requests of the target as tasks. A task moves on when it is asked about, so no clock is needed.

const (
	tasksExtension = `"extensions":{"` + schema.TasksExtension + `":{}}`
	clientTasks    = `"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}`
	serverTasks    = `"tasks":{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`

	// slowPolls is how often a slow task is still working when it is polled.
	slowPolls = 3
	// patientPolls is how often a task asks for input before it does without. A target need not give any, and would poll for ever.
	patientPolls = 20
)

// An ownTask is one that the peer runs.
type ownTask struct {
	id, life, status string
	origin           *message
	result           *jsontree.Value
	polls            int
	// question is what the peer has asked for the task in 2025-11-25, and waiting the tasks/result that waits for the answer.
	question *message
	waiting  *inbound
}

func (t *ownTask) ended() bool {
	return t.status != transcript.TaskWorking && t.status != transcript.TaskInputRequired
}

// end gives the task the status that its life ends in.
func (t *ownTask) end() {
	if !t.ended() {
		endings := map[string]string{testcase.Fails: transcript.TaskFailed, testcase.IsStopped: transcript.TaskCancelled}
		t.status = cmp.Or(endings[t.life], transcript.TaskCompleted)
	}
}

func taskError(code int, message string) *jsontree.Value {
	return jsontree.MustParse(fmt.Sprintf(`{"code":%d,"message":%q}`, code, message))
}

// asTask returns the result that announces a task, if the request or the step wants one, and otherwise the result itself.
func (s *session) asTask(in *inbound, step testcase.Step, result *jsontree.Value) *jsontree.Value {
	life, chosen := step.Lookup(testcase.AsTask)
	if in.request == nil || strings.HasPrefix(in.method, "tasks/") {
		return result
	}
	asked := in.request.Params.Get("task") != nil && s.RunsAsTask(s.p.Profile.Side.Other(), in.method)
	if !chosen && !asked {
		return result
	}
	id := fmt.Sprintf("task é/%d", len(s.ownTasks)+1) // which a header cannot carry as it is
	t := &ownTask{id: id, life: life, status: transcript.TaskWorking, origin: in.request, result: result}
	s.ownTasks, s.said["$task"] = append(s.ownTasks, t), jsontree.Quote(t.id)
	created := s.describe(t)
	if !s.Modern() {
		return jsontree.MustParse(`{"task":` + created.String() + "}")
	}
	completeResult(in.method, result)
	created.Set("resultType", jsontree.NewString("task"))
	return created
}

func (s *session) describe(t *ownTask) *jsontree.Value {
	ttl, unit := "null", ""
	if t.life == testcase.Expires {
		ttl = "0"
	}
	if s.Modern() {
		unit = "Ms"
	}
	v := jsontree.MustParse(fmt.Sprintf(`{"taskId":%s,"status":%q,%s,"ttl%s":%s,"pollInterval%[4]s":10}`,
		jsontree.Quote(t.id), t.status, taskTimes, unit, ttl))
	switch {
	case !s.Modern():
	case t.status == transcript.TaskCompleted:
		v.Add("result", jsontree.MustParse(t.result.String()))
	case t.status == transcript.TaskFailed:
		v.Add("error", taskError(-32603, "the task failed"))
	case t.status == transcript.TaskInputRequired:
		v.Add("inputRequests", jsontree.MustParse(inputRequired("elicitation")).Get("inputRequests"))
	}
	return v
}

func (s *session) ownTask(in *inbound) *ownTask {
	if in.request == nil {
		return nil
	}
	id := in.request.Params.Get("taskId").Str()
	if i := slices.IndexFunc(s.ownTasks, func(t *ownTask) bool { return t.id == id && t.life != testcase.Expires }); i >= 0 {
		return s.ownTasks[i]
	}
	return nil
}

// serveTask answers a request under tasks/ with a result or an error. It returns neither where the ordinary answer will do.
func (s *session) serveTask(in *inbound, step testcase.Step) (result, failure *jsontree.Value) {
	if in.request == nil || !strings.HasPrefix(in.method, "tasks/") || s.Method(target, in.method) == nil {
		return nil, nil
	}
	switch t := s.ownTask(in); {
	case in.method == "tasks/list":
		return s.listTasks(in.request.Params.Get("cursor"))
	case t == nil && len(step.Options) > 0: // an edit has more to work on in a result
		return nil, nil
	case t == nil:
		return nil, taskError(-32602, "no such task")
	case in.method == "tasks/get":
		s.advance(t)
		return s.describe(t), nil
	case in.method == "tasks/update":
		if t.status == transcript.TaskInputRequired && in.request.Params.Get("inputResponses", "a") != nil {
			t.end()
		}
		return jsontree.MustParse("{}"), nil
	case in.method == "tasks/cancel":
		return s.cancelOwn(t)
	default:
		return s.resultOf(t)
	}
}

// advance moves a task on for one poll.
func (s *session) advance(t *ownTask) {
	switch t.polls++; {
	case t.ended():
	case t.life == testcase.AsksInput && s.mayElicit(t) && t.polls <= patientPolls:
		t.status = transcript.TaskInputRequired
	case t.life != testcase.IsSlow || t.polls > slowPolls:
		t.end()
	}
}

func (s *session) mayElicit(t *ownTask) bool {
	capabilities := s.Capabilities(schema.Client)
	if s.Modern() {
		capabilities = t.origin.Meta("clientCapabilities")
	}
	declared := capabilities.Get("elicitation")
	return !s.asClient() && declared != nil && (declared.Get("form") != nil || declared.Get("url") == nil)
}

func (s *session) listTasks(cursor *jsontree.Value) (result, failure *jsontree.Value) {
	gave := func(m *message) bool { return m.From == self && transcript.SameID(m.Result.Get("nextCursor"), cursor) }
	if cursor != nil && s.latest(gave) == nil {
		return nil, taskError(-32602, "no such cursor")
	}
	var listed []string
	for _, t := range s.ownTasks {
		if cursor == nil && t.life != testcase.Expires {
			listed = append(listed, s.describe(t).String())
		}
	}
	return jsontree.MustParse(`{"tasks":[` + strings.Join(listed, ",") + "]}"), nil
}

func (s *session) cancelOwn(t *ownTask) (result, failure *jsontree.Value) {
	if t.ended() && !s.Modern() {
		return nil, taskError(-32602, "the task has ended")
	}
	if !t.ended() {
		t.status = transcript.TaskCancelled
	}
	if s.Modern() {
		return jsontree.MustParse("{}"), nil
	}
	return s.describe(t), nil
}

func (s *session) resultOf(t *ownTask) (result, failure *jsontree.Value) {
	if t.end(); t.status != transcript.TaskCompleted {
		return nil, taskError(-32603, "the task is "+t.status)
	}
	result = jsontree.MustParse(t.result.String())
	relate(result, t.id)
	return result, nil
}

// relate marks params or a result as belonging to a task.
func relate(body *jsontree.Value, task string) {
	if meta := body.Default("_meta", "{}"); meta.Is(jsontree.Object) {
		meta.Default(transcript.MetaPrefix+"related-task", `{"taskId":`+jsontree.Quote(task)+"}")
	}
}

// asksFirst puts off the answer to a tasks/result whose task needs input, and asks for that. It reports whether it did.
func (s *session) asksFirst(in *inbound) bool {
	t := s.ownTask(in)
	needsInput := t != nil && !t.ended() && t.life == testcase.AsksInput && t.question == nil
	if in.method != "tasks/result" || s.Modern() || !needsInput || !s.mayElicit(t) {
		return false
	}
	step, params := testcase.Step{Method: "elicitation/create"}, jsontree.MustParse(plainParams["elicitation/create"])
	relate(params, t.id)
	sent := s.write(frame{text: s.compose(step, params).String(), step: step, to: in, more: true})
	if len(sent) > 0 {
		t.status, t.question, t.waiting = transcript.TaskInputRequired, sent[0], in
	}
	return len(sent) > 0
}

// noteTaskInput answers the tasks/result that was waiting for a response of the target.
func (s *session) noteTaskInput(response *message) {
	for _, t := range s.ownTasks {
		if in := t.waiting; in != nil && t.question == response.Request {
			t.waiting = nil
			s.answer(in, testcase.Step{Verb: testcase.Reply})
		}
	}
}
