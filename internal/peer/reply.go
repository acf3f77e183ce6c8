package peer

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// reply plays a reply step: it gets the target to ask, if it has not, and answers.
func (s *session) reply(i int, step testcase.Step) {
	p := s.p
	in := s.takeWithheld(step.Method)
	if in == nil {
		s.flush()
		s.provoke(step.Method)
		in = s.takeWithheld(step.Method)
	}
	p.played[i] = true
	if in == nil && step.Method != testcase.AnyMethod {
		return
	}
	if in == nil { // nobody asked, so the answer is a stray one
		s.link.prepare()
		in = &inbound{method: "ping"}
	}
	step = s.resolveResult(step, in)
	frames := s.replyFrames(in, &step)
	if !p.commit(i, step) {
		s.answer(in, testcase.Step{Verb: testcase.Reply})
		return
	}
	if step.Has(testcase.Forever) {
		p.standing = append(p.standing, step)
	}
	s.pause(step.Duration(testcase.Delay, 0))
	if step.Has(testcase.Batch) || len(s.batch) > 0 {
		if s.batch = append(s.batch, frames...); !step.Has(testcase.Batch) {
			s.flush()
		}
		return
	}
	s.deliver(in, step, frames)
	s.awaitEffect(in, step)
}

func (s *session) takeWithheld(method string) *inbound {
	i := slices.IndexFunc(s.withheld, func(in *inbound) bool { return s.wants(method, in) })
	if i < 0 {
		return nil
	}
	in := s.withheld[i]
	s.withheld = slices.Delete(s.withheld, i, i+1)
	s.holding = slices.DeleteFunc(s.holding, func(c *transcript.Call) bool { return slices.Contains(c.Requests, in.request) })
	return in
}

func (s *session) hasWithheld(method string) func() bool {
	return func() bool {
		return slices.ContainsFunc(s.withheld, func(in *inbound) bool { return s.wants(method, in) })
	}
}

func (s *session) provoke(method string) {
	if !s.asClient() {
		s.provokeClient(method)
		return
	}
	asked := s.hasWithheld(method)
	if m := s.pending(self); m != nil && m.Method == "tools/call" { // it may be about to ask
		tool := s.p.Profile.Tool(m.Params.Get("name").Str())
		if tool != nil && tool.Asks != "" && s.p.await(s.p.Pace.Step, func() bool { return asked() || s.settled(m) }) && asked() {
			return
		}
	}
	for _, tool := range s.p.Profile.Callable() {
		if tool.Asks == "" || tool.Asks != method && method != testcase.AnyMethod || s.Modern() {
			continue
		}
		if m := s.request("tools/call", s.plainCall(tool)); m != nil {
			s.p.run.AddTrait("tools/call")
			s.p.await(s.p.Pace.Step, func() bool { return asked() || s.settled(m) })
		}
		return
	}
}

// awaitEffect lets the call or request that was waiting for an answer run its course.
func (s *session) awaitEffect(in *inbound, step testcase.Step) {
	held := len(s.withheld)
	for _, c := range s.Calls {
		if !step.Has(testcase.Never) && (slices.Contains(c.Requests, in.request) || c == s.connected) {
			s.p.await(s.p.Pace.Step, func() bool { return c.Returned.Happened() || len(s.withheld) > held })
		}
	}
	s.p.settle()
}

// answer replies to in at once, as a step says; a bare step gives the ordinary answer.
func (s *session) answer(in *inbound, step testcase.Step) {
	if s.asksFirst(in) {
		return
	}
	step = s.resolveResult(step, in)
	s.deliver(in, step, s.replyFrames(in, &step))
}

func (s *session) deliver(in *inbound, step testcase.Step, frames []frame) {
	if step.Has(testcase.Never) {
		s.Remark("mcpfuzz never answers %s", in.method)
		if in.method == "ping" || in.request == nil { // a target may give up on such a peer
			s.Disrupt(transcript.Ignored)
		}
		return
	}
	if in.request == nil && in.exchange != nil {
		in.exchange.l.responder.acknowledge(in.exchange, step)
		return
	}
	if len(frames) == 0 {
		s.openSubscription(in)
	}
	for _, f := range frames {
		for _, m := range s.write(f) {
			m.Plain = step.Form == testcase.Plain && !slices.ContainsFunc(step.Options, departs)
			s.noteAgreement(m)
		}
	}
}

func departs(o testcase.Option) bool { return o.Key != testcase.Delay && o.Key != testcase.AsTask }

// replyFrames builds the answer to in. An answer under another id is followed by
// the real one, as it would be after a mix-up.
func (s *session) replyFrames(in *inbound, step *testcase.Step) []frame {
	natural := jsontree.MustParse(unusedID)
	if in.request != nil {
		natural = in.request.ID
	}
	if step.Form == testcase.Bytes {
		return []frame{{text: step.Data, step: *step, to: in, flaws: []transcript.Flaw{transcript.NotMessage}}}
	}
	if in.method == "subscriptions/listen" && s.Modern() && step.Form == testcase.Plain && len(step.Options) == 0 {
		return nil
	}
	id := s.chooseID(step.Get(testcase.ID), natural)
	frames := s.repeated(*step, func() frame { return s.finish(s.response(in, *step, id), step) })
	if in.request != nil && id != nil && !transcript.SameID(id, natural) {
		frames = append(frames, frame{text: s.response(in, testcase.Step{}, natural).String(), step: testcase.Step{Verb: testcase.Reply}})
	}
	for i := range frames {
		frames[i].to, frames[i].more = in, i < len(frames)-1
	}
	return frames
}

func (s *session) response(in *inbound, step testcase.Step, id *jsontree.Value) *jsontree.Value {
	v, result := envelope(id), s.payload(step)
	var failure *jsontree.Value
	if result == nil {
		if result, failure = s.serveTask(in, step); result == nil && failure == nil {
			result = s.plainResult(in, step)
		}
	}
	if step.Has(testcase.Error) || result == nil && failure == nil {
		failure = s.plainError(step)
	}
	if failure != nil {
		v.Add("error", failure)
		return v
	}
	if result = s.asTask(in, step, result); in.request != nil && in.request.RelatedTask() != "" && !strings.HasPrefix(in.method, "tasks/") {
		relate(result, in.request.RelatedTask())
	}
	if s.Modern() && !s.asClient() && in.method != "initialize" {
		completeResult(in.method, result)
	}
	v.Add("result", result)
	return v
}
