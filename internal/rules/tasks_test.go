package rules_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// tasked gives a server tasks.
func tasked(s server) server {
	s.Tasks = new(fixture.TaskStore)
	return s
}

func taskSays(rewrite fixture.Rewrite) server { return tasked(says(rewrite)) }

func withTaskTool(output string, call fixture.Handler) server {
	return tasked(server{Tools: []fixture.Tool{{Name: "own", TaskSupport: "required", Output: output, Call: call}}})
}

func withTaskIDs(newID func(n int) string) server {
	return server{Tasks: &fixture.TaskStore{NewID: newID}}
}

func taskClient(c fixture.TaskClient) *inproc.Code {
	return &inproc.Code{Transport: stdio, ConnectStdio: fixture.As[inproc.Session](c.ConnectStdio)}
}

// everyOther applies a change to the second, fourth, ... frame that has some text.
func everyOther(text string, change func(string) string) func(string) string {
	var seen atomic.Int32
	return func(frame string) string {
		if strings.Contains(frame, text) && seen.Add(1)%2 == 0 {
			return change(frame)
		}
		return frame
	}
}

// progressAround is a server that reports progress before, or after, each answer to a method.
func progressAround(place func(method, frames string) fixture.Rewrite, method, token string) server {
	return taskSays(func(asked, frame string) string {
		if asked != method || strings.Contains(frame, `"error"`) {
			return frame
		}
		v := jsontree.MustParse(frame).Get("result")
		id := cmp.Or(v.Get("taskId"), v.Get("_meta", "io.modelcontextprotocol/related-task", "taskId"))
		meta := `{"io.modelcontextprotocol/related-task":{"taskId":` + id.Text + "}}"
		return place(method, fixture.Message("", progress, `{"_meta":`+meta+`,"progress":1,"progressToken":`+token+"}"))(asked, frame)
	})
}

const (
	callJob, callBatch = `send tools/call task=result {"name":"job"}`, `send tools/call {"name":"batch"}`
	laterJob           = `send tools/call task=later {"name":"job"}`
	relatedPath        = "_meta/io.modelcontextprotocol~1related-task"
	listenForTask      = `send subscriptions/listen id=7 {"notifications":{"taskIds":["$task"]}}`
)

func taskPairs() []pair {
	return slices.Concat(taskOfferPairs(), taskLifePairs(), taskRequestPairs(), taskRequestorPairs())
}

func core(steps string) scenario { return scenario{stdio, rev20251125, steps} }

func extension(steps string) scenario { return scenario{stdio, rev20260728, steps} }

func taskOfferPairs() []pair {
	correct := tasked(server{})
	refusesTasks := handles("tools/call", func(r *request) (string, error) {
		if r.Params.Get("task") != nil {
			return "", errors.New("tasks are not supported")
		}
		return r.Default()
	})
	const extensionName, otherName = schema.TasksExtension, "com.example/other"
	noneThenTask := extension(`send tools/call task=none {"name":"batch"}; ` + callBatch)
	declaresForAll := tasked(receives(swapping(`"roots":{},`, `"extensions":{"`+extensionName+`":{}},"roots":{},`)))
	return []pair{
		{"task-declared", core(callJob), taskSays(set("initialize", "result/capabilities/tasks", "")), server{}},
		{"task-ignored", core("send tools/call task=result"), refusesTasks, server{}},
		{"task-created", core(callJob), tasked(receives(swapping(`"task":`, `"other":`))), correct},
		{"task-unrequested", extension(`send tools/call task=none {"name":"job"}; ` + callJob), declaresForAll, correct},
		{"task-unrequested", core(`send tools/call {"name":"job"}; ` + callJob),
			tasked(receives(swapping(`"name":"job"`, `"name":"job","task":{}`))), correct},
		{"task-required", core(`send tools/call task=none {"name":"batch"}`),
			tasked(receives(swapping(`"name":"batch"`, `"name":"measure"`))), correct},
		{"task-required", noneThenTask, taskSays(replace("tools/call", extensionName, otherName)), correct},
		{"task-extension-required", extension(laterJob + "; send tasks/get task=none"), declaresForAll, correct},
		{"task-extension-required", extension(laterJob + "; " + strings.Replace(listenForTask, "id=7", "task=none", 1)),
			declaresForAll, correct},
		{"task-result-type", extension(callBatch), taskSays(set("tasks/get", "result/resultType", `"task"`)), correct},
		{"task-result-type", extension(callBatch), taskSays(set("tools/call", "result/ttlMs", "")), correct},
		{"task-result-type", extension(callBatch), taskSays(set("tools/call", "result/resultType", `"complete"`)), correct},
	}
}

func taskLifePairs() []pair {
	correct, twoJobs := tasked(server{}), callJob+"; "+callJob
	interview := `send tools/call task=poll {"name":"interview"}`
	asksTwice := taskSays(only("tasks/get", everyOther("inputRequests", swapping("hello", "again"))))
	asksTwice.Methods = fixture.Methods{"tasks/update": func(*request) (string, error) { return "{}", nil }}
	wrongType := func(*request) (string, error) { return `{"content":[],"structuredContent":{"n":"one"}}`, nil }
	const numberOutput = `{"type":"object","properties":{"n":{"type":"number"}}}`
	const textOutput = `{"type":"object","properties":{"n":{"type":"string"}}}`
	failsWith := func(text string) server {
		return withTaskTool("", func(*request) (string, error) { return "", errors.New(text) })
	}
	const callOwn, ownToken = `send tools/call {"name":"own"}`, `send tools/call task=result {"name":"job","_meta":{"progressToken":"t"}}`
	ofTask := func(method string) server { return taskSays(follow(acknowledged, ofSubscription(method))) }
	pairs := []pair{
		{"task-id-unique", core(twoJobs), withTaskIDs(func(int) string { return "same" }), correct},
		{"task-id-guessable", scenario{streamable, rev20260728, twoJobs},
			withTaskIDs(func(n int) string { return "job-number-" + strconv.Itoa(n) }), correct},
		{"task-starts-working", core(callJob), taskSays(replace("tools/call", "working", "input_required")), correct},
		{"task-status-final", core(callJob + "; send tasks/list"), taskSays(replace("tasks/list", "completed", "working")), correct},
		{"task-status-final", core(`send tools/call task=cancel {"name":"job"}`),
			taskSays(replace("tasks/get", "cancelled", "completed")), correct},
		{"task-timestamps", core(callJob), taskSays(set("tasks/get", "result/createdAt", `"Mon Jan 2"`)),
			taskSays(set("tasks/get", "result/createdAt", `"2026-01-02T03:04:05.678+01:00"`))},
		{"task-result", core(callJob), taskSays(set("tasks/result", "result/content", "")), correct},
		{"task-result", core(callJob + "; send tasks/result"),
			taskSays(only("tasks/result", everyOther("done", swapping("done", "other")))), correct},
		{"task-result", extension(callJob), taskSays(replace("tasks/get", `"content"`, `"other"`)), correct},
		{"task-result", extension(callJob), taskSays(replace("tasks/get", "completed", "failed")), correct},
		{"task-input-key", extension(interview), asksTwice, correct},
		{"task-related", core(callJob), taskSays(set("tasks/result", "result/"+relatedPath, "")), correct},
		{"task-related", core(interview), taskSays(set(sampling, "params/"+relatedPath, "")), correct},
		{"task-progress", core(ownToken), progressAround(follow, "tasks/get", `"t"`), progressAround(prepend, "tasks/get", `"t"`)},
		{"task-progress", core(ownToken), progressAround(prepend, "tasks/result", `"other"`), progressAround(prepend, "tasks/result", `"t"`)},
		{"task-listen-status-only", extension(laterJob + "; " + listenForTask), ofTask(progress), correct},
	}
	for _, sc := range []scenario{core(callOwn), extension(callOwn)} { // the rules about handlers see the end of a task
		pairs = append(pairs,
			pair{"tool-output-schema", sc, withTaskTool(numberOutput, wrongType), withTaskTool(textOutput, wrongType)},
			pair{"handler-exception", sc, failsWith("TypeError: Cannot read properties of undefined (reading 'id')"), failsWith("no such order")},
			pair{"expectation", scenario{sc.via, sc.rev, callOwn + `; expect has "one"`}, failsWith("no such order"), withTaskTool("", wrongType)},
		)
	}
	return pairs
}

func taskRequestPairs() []pair {
	correct := tasked(server{})
	goesByMeta := tasked(handles("tasks/get", func(r *request) (string, error) {
		if named := r.Params.Get("_meta", "io.modelcontextprotocol/related-task", "taskId"); named != nil {
			r.Params.Set("taskId", named)
		}
		return r.Default()
	}))
	const noSuchCursor = `send tasks/list {"cursor":"no-such-cursor"}`
	return []pair{
		{"task-found", extension(callJob), tasked(failsWith("tasks/get", -32602)), correct},
		{"task-id-parameter", core(laterJob + "; send tasks/get set=params/" + relatedPath + `={"taskId":"no-such-task"}`), goesByMeta, correct},
		{"task-unknown", core("send tasks/get"), taskSays(replace("tasks/get", "-32602", "-32603")), correct},
		{"task-unknown", core(noSuchCursor), tasked(returns("tasks/list", `{"tasks":[]}`)), correct},
		{"task-unknown", extension("send tasks/get"), taskSays(replace("tasks/get", "-32602", "-32603")), correct},
		{"task-result-waits", core(callJob), tasked(failsWith("tasks/result", -32602)), correct},
		{"task-cancelled", core(laterJob + "; cancel"), taskSays(replace("tasks/cancel", "cancelled", "working")), correct},
		{"task-cancel-terminal", core(callJob + "; send tasks/cancel"), taskSays(replace("tasks/cancel", "-32602", "-32600")), correct},
		{"task-acknowledged", extension(laterJob + "; send tasks/cancel"),
			taskSays(set("tasks/cancel", "result/status", `"cancelled"`)), correct},
		{"task-listed", core(laterJob + "; send tasks/list pages"), tasked(returns("tasks/list", `{"tasks":[]}`)), correct},
	}
}

func taskRequestorPairs() []pair {
	correct := taskClient(fixture.TaskClient{})
	sends := func(rewrite fixture.Rewrite) subject { return taskClient(fixture.TaskClient{Rewrite: rewrite}) }
	reads := func(change func(string) string) subject { return taskClient(fixture.TaskClient{Receive: change}) }
	listed := func(support string) scenario {
		return core(`reply tools/list set=result/tools/0/execution/taskSupport="` + support + `"; call tools/call`)
	}
	swallow := func(ctx context.Context, method, params string, next fixture.CallFunc) (string, error) {
		result, _ := next(ctx, method, params)
		return cmp.Or(result, "{}"), nil
	}
	ignoresErrors := taskClient(fixture.TaskClient{Call: swallow})
	cancelsCall := sends(follow("tasks/get", fixture.Message("", cancelled, `{"requestId":2}`)))
	listsSecondTool := core(`reply tools/list {"tools":[{"name":"plain","inputSchema":{"type":"object"}},` +
		`{"name":"echo","inputSchema":{"type":"object"},"execution":{"taskSupport":"optional"}}]}; ` +
		`call tools/call {"name":"plain"}; call tools/call`)
	sampler := core("send sampling/createMessage task=result")
	return []pair{
		{"task-negotiated", listsSecondTool,
			reads(swapping(`"name":"plain"`, `"name":"plain","execution":{"taskSupport":"optional"}`)), correct},
		{"task-required", listed("required"), sends(set("tools/call", "params/task", "")), correct},
		{"task-delivered", extension("reply tools/call astask=slow"), reads(swapping(`"completed"`, `"unknown"`)), correct},
		{"task-delivered", core("call tools/call"), sends(omit("tasks/get")), correct},
		{"task-misplaced", extension("reply prompts/get astask=completed"), ignoresErrors, correct},
		{"task-cancel-method", extension("reply tools/call astask=completed"), cancelsCall, correct},
		{"task-cursor-unchanged", core(`reply tasks/list set=result/nextCursor="Ab"`), sends(replace("tasks/list", "Ab", "ab")), correct},
		{"task-related", sampler, sends(set("tasks/result", "result/"+relatedPath, "")), correct},
	}
}

func TestTaskForServerWithoutTasksIsAccused(t *testing.T) {
	sc := core("reply initialize drop=result/capabilities/tasks; call tools/call")
	if o := sc.play(t, clientSays(set("tools/call", "params/task", "{}"))); o.find("task-negotiated") == nil {
		t.Errorf("the fault is missed:\n%v", o)
	}
}

func TestRequestThatClaimsAnUnknownTaskNeedsNoAnswer(t *testing.T) {
	sc := core("send ping set=params/" + relatedPath + `={"taskId":"no-such-task"}`)
	if o := sc.play(t, tasked(receives(dropping("related-task")))); o.fails() {
		t.Error(o)
	}
}

func TestTaskMemberOfAPollIsIgnored(t *testing.T) {
	repeatsTask := taskClient(fixture.TaskClient{Rewrite: set("tasks/get", "params/task", "{}")})
	if o := core("call tools/call").play(t, repeatsTask); len(o.Findings) > 0 {
		t.Error(o)
	}
}

func TestToolThatRequiresATaskIsLearned(t *testing.T) {
	b := newBench(t, tasked(server{}), stdio)
	if batch := b.profile.Tool("batch"); batch.Recipe == nil || batch.Unfinished || !batch.Slow() {
		t.Errorf("got %+v, want a recipe, and the time that its task takes", batch)
	}
}

func TestTaskThatNeverEndsCountsAsUnanswered(t *testing.T) {
	b := newBench(t, taskSays(replace("tasks/get", "completed", "working")), stdio)
	job := trial.Job{Case: trial.PlainCall(b.profile, b.profile.Tool("job"), rev20260728)}
	run, err := b.executor.Play(b.profile, job)
	if err != nil {
		t.Fatal(err)
	}
	if ending, _ := run.Main().Tasks[0].Origin().Ending(); ending != transcript.Unanswered {
		t.Errorf("the call is %q, want unanswered", ending)
	}
	if verdicts := rules.Judge(run.Transcript, nil); len(verdicts) > 0 {
		t.Errorf("a task that is still working is accused: %s", verdicts[0].Key)
	}
}

func TestTaskThatIsStuckIsAHang(t *testing.T) {
	stuck := tasked(handles("tasks/result", func(r *request) (string, error) {
		<-r.Context.Done()
		return "", fixture.ErrNoReply
	}))
	if o := core(callJob).play(t, stuck); o.find("request-answered") == nil {
		t.Errorf("years of virtual time show no hang:\n%v", o)
	}
	slow := tasked(first("tasks/result", func(r *request) { _ = r.Sleep(24 * time.Hour) }))
	if o := core(callJob).play(t, slow); o.fails() {
		t.Errorf("a task that takes a day is accused:\n%v", o)
	}
}

func TestCorrectTargetsWithTasksAreNeverAccused(t *testing.T) {
	check := func(s subject, via profile.Transport) {
		b, r := newBench(t, s, via), rand.New(rand.NewPCG(*seed, 0))
		cases := slices.DeleteFunc(pass.Cases(b.profile, nil), func(c *testcase.Case) bool {
			return !strings.Contains(string(c.Text()), "task") || slices.ContainsFunc(c.Steps, costly)
		})
		for i := range *randomCases {
			c := testcase.Mutate(r, cases[r.IntN(len(cases)-i)], testcase.Random(r, b.profile.Side))
			cases = append(cases, c.With(slices.DeleteFunc(slices.Clone(c.Steps), costly)))
		}
		for _, c := range cases {
			o := b.play(t, trial.Job{Case: c, Mutated: true, Quick: true})
			if o.fails() || slices.ContainsFunc(o.Findings, func(f finding.Finding) bool { return strings.HasPrefix(f.Rule, "task-") }) {
				t.Fatal(o)
			}
		}
	}
	check(tasked(server{}), stdio)
	check(tasked(server{}), streamable)
	check(taskClient(fixture.TaskClient{}), stdio)
}
