package peer

import (
	"slices"
	"strconv"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file asks the target for tasks, and follows each to its end while the steps go on.

const (
	// These keep the answers to the peer's own polling far below what counts as a flood.
	maxFollowed, maxPolls = 8, 24
	// maxIdlePolls bounds the polls of a task that goes on asking for input that it has been given.
	maxIdlePolls = 4
	// shortLife is the ttl that task=expire asks for.
	shortLife = 50 * time.Millisecond
)

// askForTask adds params.task where a step wants a task, or the tool requires one.
func (s *session) askForTask(step testcase.Step, params *jsontree.Value) {
	manner, chosen := step.Lookup(testcase.Task)
	required := step.Method == "tools/call" && s.asClient() && s.TaskSupport(params.Get("name").Str()) == profile.TaskRequired
	switch {
	case s.Modern() || !params.Is(jsontree.Object) || manner == testcase.TaskNone:
	case manner == testcase.TaskExpire:
		params.Default("task", `{"ttl":`+strconv.FormatInt(shortLife.Milliseconds(), 10)+"}")
	case chosen || required:
		params.Default("task", "{}")
	}
}

// A follower sees one task of the target through.
type follower struct {
	*transcript.Task
	s      *session
	manner string
	held   bool

	started, done, noted bool
	// asked is the request in flight, and then what to do on its answer.
	asked *message
	then  func(answer *message)

	polls, idlePolls int
	answeredKeys     []string
}

// active reports whether the follower has more to do by itself.
func (f *follower) active() bool {
	return f.started && !f.done && !f.s.Over() && (f.asked == nil || !f.s.settled(f.asked))
}

// noteTask takes in a message of the target that belongs to a task.
func (s *session) noteTask(m *message) {
	if m.Task.Created == m {
		s.said["$task"] = jsontree.Quote(m.Task.ID)
		s.follow(m.Task)
		return
	}
	for _, f := range s.followers {
		if f.Task != m.Task {
			continue
		}
		if !f.noted && f.Final() != nil {
			f.noted = true
			s.noteAnswer(f.Origin())
		}
		if f.asked != nil && f.asked == m.Request {
			f.asked = nil
			f.then(m)
		}
	}
}

func (s *session) follow(task *transcript.Task) {
	// A session that serves several cases still has the followers of the earlier ones.
	s.followers = slices.DeleteFunc(s.followers, func(f *follower) bool { return !slices.Contains(s.Tasks, f.Task) })
	if len(s.followers) >= maxFollowed {
		return
	}
	f := &follower{Task: task, s: s}
	if i := task.Origin().Step; i >= 0 && i < len(s.p.steps) {
		f.manner, f.held = s.p.steps[i].Get(testcase.Task), s.p.steps[i].Has(testcase.Hold)
	}
	if s.followers = append(s.followers, f); f.manner != testcase.TaskLater && f.manner != testcase.TaskExpire {
		f.start()
	}
}

func (f *follower) start() {
	switch f.started = true; {
	case f.manner == testcase.TaskCancel && (f.s.Modern() || f.s.Declares(f.s.p.Profile.Side, "tasks", "cancel")):
		f.ask("tasks/cancel", nil, func(*message) { f.poll() })
	case f.manner == testcase.TaskExpire && f.Life() <= f.s.longestPause():
		f.s.p.later(f.Life()+shortLife, f.poll)
	case f.manner == testcase.TaskPoll || f.s.Modern():
		f.poll()
	default:
		f.fetch()
	}
}

// ask sends a request about the task. It belongs to no step, whichever is being played.
func (f *follower) ask(method string, inputResponses *jsontree.Value, then func(*message)) {
	s, run := f.s, f.s.p.run
	if f.done || s.Over() || s.Teardown.Happened() || s.p.flooded() || !slices.Contains(s.Tasks, f.Task) {
		f.done = true
		return
	}
	params := &jsontree.Value{Kind: jsontree.Object}
	if params.Add("taskId", jsontree.NewString(f.ID)); inputResponses != nil {
		params.Add("inputResponses", inputResponses)
	}
	defer func(step int) { run.Step = step }(run.Step)
	run.Step = -1
	f.asked, f.then = s.request(method, params), then
	f.done = f.asked == nil
}

// fetch waits for the result, and then looks at the status that the task has ended in.
func (f *follower) fetch() { f.ask("tasks/result", nil, func(*message) { f.poll() }) }

func (f *follower) poll() {
	f.polls++
	f.ask("tasks/get", nil, func(answer *message) {
		state := transcript.TaskState{Value: answer.Result}
		needsInput := state.Status() == transcript.TaskInputRequired
		switch {
		case answer.Result == nil || f.polls >= maxPolls || f.idlePolls >= maxIdlePolls:
			f.done = true
		case !f.s.Modern() && (needsInput || state.Terminal()) && !f.fetched() && state.Status() != transcript.TaskCancelled:
			f.fetch()
		case state.Terminal():
			f.done = true
		case needsInput && f.s.Modern():
			f.supplyInput(state)
		default:
			f.s.p.later(f.interval(), f.poll)
		}
	})
}

// fetched reports whether tasks/result has given a result, or was asked after the task had ended.
func (f *follower) fetched() bool {
	return f.Final() != nil || slices.ContainsFunc(f.Requests, func(m *message) bool {
		return m.Method == "tasks/result" && m.Step < 0 && (f.End() == nil || f.End().In.Before(m.Moment))
	})
}

func (f *follower) supplyInput(state transcript.TaskState) {
	responses := &jsontree.Value{Kind: jsontree.Object}
	for key, ask := range state.Get("inputRequests").Members() {
		if slices.Contains(f.answeredKeys, key) {
			continue
		}
		if f.answeredKeys = append(f.answeredKeys, key); len(f.answeredKeys) <= maxRounds {
			f.s.addInputResponse(responses, key, ask)
		}
	}
	if len(responses.Items) > 0 {
		f.ask("tasks/update", responses, func(*message) { f.poll() })
		return
	}
	f.idlePolls++
	f.s.p.later(f.interval(), f.poll)
}

// interval is the one that the task asks for, within reason. It grows with each poll, so that a few cover a long task.
func (f *follower) interval() time.Duration {
	wait := 5 * time.Millisecond << min(f.polls, 16)
	for _, name := range []string{"pollInterval", "pollIntervalMs"} {
		if ms, err := strconv.ParseInt(f.Latest().Get(name).Source(), 10, 32); err == nil {
			wait = max(wait, time.Duration(ms)*time.Millisecond)
		}
	}
	return min(wait, f.s.longestPause())
}

// longestPause is the most that the peer waits between two requests about a task.
func (s *session) longestPause() time.Duration {
	if s.p.Pace.Virtual {
		return s.p.Pace.Patience / 2
	}
	return max(time.Second, s.p.Profile.CallDeadline()/(maxPolls*2/3)) // so that the polls last until the deadline
}

// tasksSettled reports whether no task is being followed, but for those of steps that were held on purpose.
func (s *session) tasksSettled() bool {
	return !slices.ContainsFunc(s.followers, func(f *follower) bool { return f.active() && !f.held })
}

// followed reports whether the task that a request became, if any, has been followed as far as it will be.
// It starts to follow one that was left for later.
func (s *session) followed(m *message) bool {
	for _, f := range s.followers {
		if f.Origin() == m && !f.started {
			f.start()
		}
		if f.Origin() == m {
			return !f.active()
		}
	}
	return true
}

// awaitTasks follows every task, for as long as its request could have taken without one.
func (s *session) awaitTasks() {
	if len(s.Tasks) == 0 {
		return
	}
	p, since := s.p, s.Mark()
	for _, f := range s.followers {
		s.followed(f.Origin())
	}
	for _, f := range s.followers {
		if !p.await(since.At+f.patience()-p.run.Now(), func() bool { return !f.active() }) && !s.blocked() {
			f.Origin().Wait = transcript.Wait{Since: since, Until: s.Remark("the task %s has not ended", f.ID)}
		}
	}
	for _, f := range s.followers {
		f.done = true
	}
	for _, task := range s.Tasks { // work that goes on is no leak, and may keep a server from ending
		p.run.Busy = p.run.Busy || task.Created.From == target && task.End() == nil && task.Final() == nil
	}
}

// patience returns how long the peer waits for the task after the last step.
func (f *follower) patience() time.Duration {
	p := f.s.p
	allowance, known := ledger.TaskAllowance(p.run.Transcript, f.Task)
	tool := p.Profile.Tool(f.Origin().Handler())
	switch {
	case f.s.blocked() || f.s.Spoiled().Happened():
		return p.Pace.Step
	case !known || p.Pace.Virtual:
		return p.Pace.Patience
	case tool != nil && tool.Takes == 0 && !tool.Unfinished && len(p.steps) == 1 && len(p.steps[0].Options) == 0:
		return p.Profile.CallDeadline() // learning had no time for this tool, and a late task gets no rerun
	}
	return allowance
}

// cancelTask cancels the latest task, unless it has ended or a request came after it. It reports whether it did.
func (s *session) cancelTask() bool {
	latest := s.latest(func(m *message) bool { return m.From == self && m.Kind == transcript.Request && m.Step >= 0 })
	if latest == nil || latest.Task == nil || latest.Task.Origin() != latest || latest.Task.End() != nil {
		return false
	}
	if m := s.request("tasks/cancel", jsontree.MustParse(`{"taskId":`+jsontree.Quote(latest.Task.ID)+"}")); m != nil {
		s.p.await(s.p.Pace.Step, s.allSettled([]*message{m}))
	}
	return true
}

// tasksEnded reports whether every task is the target's and has given its result, so that nothing more can come of any.
func (s *session) tasksEnded() bool {
	return !slices.ContainsFunc(s.Tasks, func(t *transcript.Task) bool { return t.Created.From == self || t.Final() == nil })
}

// declaresTasks reports whether the server runs tool calls as tasks, in either form.
func (s *session) declaresTasks() bool {
	return s.RunsAsTask(schema.Server, "tools/call") || s.TasksExtension
}
