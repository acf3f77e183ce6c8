package peer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const self, target = transcript.Peer, transcript.Target

type message = transcript.Message

// A link is one transport in one role.
type link interface {
	// write records a frame and sends it. It returns no messages if there is no way to send it.
	write(f frame) []*message
	// prepare makes sure that there is a stream to write on.
	prepare()
	// settled reports whether nothing more is to come of a message of the peer.
	settled(m *message) bool
	// abandon cancels a request by closing its stream, and reports whether the transport can.
	abandon(m *message) bool
	// listen has the client open an event stream: as a listen step says, or with the zero step as after a handshake.
	listen(step testcase.Step)
	cut(step testcase.Step)
	// leave ends the session as a polite peer would, and waits for the target to follow.
	leave()
	// release closes everything at once.
	release()
}

// A frame is text to send, with the step that says how.
type frame struct {
	text string
	step testcase.Step
	// flaws are those that the text may not show.
	flaws []transcript.Flaw
	// to is what the frame answers, if anything.
	to *inbound
	// more says that another frame for the same request follows.
	more bool
}

// with returns f with more flaws.
func (f frame) with(flaws ...transcript.Flaw) frame {
	for _, flaw := range flaws {
		if flaw != transcript.Intact && !slices.Contains(f.flaws, flaw) {
			f.flaws = append(slices.Clip(f.flaws), flaw)
		}
	}
	return f
}

// An inbound is something of the target's that awaits the peer's answer: a request,
// or on HTTP also a notification's POST, a GET or a DELETE.
type inbound struct {
	method   string
	request  *message
	exchange *served
}

// A session adds what the peer must remember to what the transcript records.
type session struct {
	*transcript.Session
	p    *Peer
	link link

	lastID   int
	withheld []*inbound
	batch    []frame
	// said holds the latest value of each placeholder that the target supplies.
	said map[string]string
	// unsafe is all that was sent since the first bytes that were no whole message.
	unsafe string
	// noise is written again for each frame that arrives, as a stray log line would be.
	noise *frame
	// notBefore is when a server's Retry-After runs out.
	notBefore time.Time

	// followers see the target's tasks through, and ownTasks are those that the peer runs.
	followers []*follower
	ownTasks  []*ownTask

	// Against a server:
	noCaps, shaken bool
	rounds         int
	// history is the calls of this case, and count the payloads that have had references.
	history arguments.History
	count   int
	// overlookedIDs holds the IDKey of each invalid request that an earlier case got no answer to.
	overlookedIDs map[string]bool
	// stuck is set once a wait has run its full length.
	stuck bool
	// Against a client:
	client    *Client
	connected *transcript.Call
	cancels   map[*transcript.Call]func()
	holding   []*transcript.Call
	// catching is the method that a reply step is waiting for.
	catching string
	// oauth is nil on stdio.
	oauth *oauthServer
}

func (p *Peer) newSession(role transcript.Role) *session {
	return &session{Session: p.run.NewSession(role, p.run.Case.Revision), p: p, said: map[string]string{}}
}

func (s *session) asClient() bool { return s.p.Profile.Side == schema.Server }

func (s *session) probeMethod() string {
	if s.Modern() {
		return "server/discover"
	}
	return "ping"
}

// newID skips the ids that steps have taken.
func (s *session) newID() *jsontree.Value {
	for {
		s.lastID++
		if id := jsontree.MustParse(strconv.Itoa(s.lastID)); len(s.Requests(self, id)) == 0 {
			return id
		}
	}
}

// write sends a frame, unless it might call a barred tool, or is a repeat in a case that was cut short.
func (s *session) write(f frame) []*message {
	if s.p.flooded() && f.step.Has(testcase.Repeat) || s.asClient() && !s.safe(f) {
		return nil
	}
	s.throttle()
	return s.link.write(f)
}

// throttle waits until the target may be sent something.
func (s *session) throttle() {
	if wait := time.Until(s.notBefore); wait > 0 {
		time.Sleep(wait)
	}
	if s.p.Throttle != nil {
		s.p.Throttle()
	}
}

// latest returns the last message that match picks, or nil.
func (s *session) latest(match func(*message) bool) *message {
	for _, m := range slices.Backward(s.Messages) {
		if match(m) {
			return m
		}
	}
	return nil
}

// pending returns the latest request of a party that is in flight, or nil.
func (s *session) pending(from transcript.Party) *message {
	return s.latest(func(m *message) bool {
		return m.From == from && m.Kind == transcript.Request && m.Replays == nil && !s.settled(m) && !m.Cancelled.Happened()
	})
}

// settled reports whether nothing more is to come of a message.
func (s *session) settled(m *message) bool {
	if m.From == self {
		return s.link.settled(m)
	}
	return s.answered(m)
}

// answered is settled for a message that has no exchange of its own.
func (s *session) answered(m *message) bool {
	return m.Kind != transcript.Request || m.Answer() != nil || s.Closed.Happened()
}

func (s *session) allSettled(messages []*message) func() bool {
	return func() bool {
		for len(messages) > 0 && s.settled(messages[0]) {
			messages = messages[1:]
		}
		return len(messages) == 0
	}
}

// receive takes in messages of the target, and answers or withholds its requests.
func (s *session) receive(messages []*message, exchange *served) {
	// If the noise is itself a request, a loop of answers would be the peer's own doing.
	answers := len(messages) > 0 && (messages[0].Result != nil || messages[0].Request != nil)
	if s.noise != nil && !s.Teardown.Happened() && !answers {
		s.write(*s.noise)
	}
	for _, m := range messages {
		switch {
		case m.Replays != nil:
		case m.Kind == transcript.Request:
			s.remember("$token", m.Token())
			s.noteCarryingOn(m)
			s.arrive(&inbound{m.Method, m, exchange}, s.attribute(m))
		case m.Kind == transcript.Response && m.Request != nil:
			if m.Task == nil {
				s.noteAnswer(m.Request)
			}
			s.remember("$cursor", m.Result.Get("nextCursor"))
			s.noteTaskInput(m)
			s.remember("$state", m.Result.Get("requestState"))
			if s.asClient() && m.Result.Get("resultType").Str() == "input_required" {
				s.supplyInput(m)
			}
		case m.Method == "notifications/initialized" && !s.asClient():
			s.Once(&s.Ready)
		}
		if m.Task != nil && m.Kind != transcript.Request {
			s.noteTask(m)
		}
	}
}

// noteCarryingOn takes a client's first ordinary request for the end of its handshake.
// It may skip server/discover, and may wrongly skip notifications/initialized.
func (s *session) noteCarryingOn(m *message) {
	if s.asClient() || s.Ready.Happened() || m.Method == "initialize" || m.Method == "server/discover" {
		return
	}
	acceptedInitialize := func(r *message) bool { return r.Method == "initialize" && r.Outcome() != nil }
	if s.Modern() && m.Meta("protocolVersion") != nil || s.latest(acceptedInitialize) != nil {
		s.Once(&s.Ready)
	}
}

func (s *session) remember(placeholder string, v *jsontree.Value) {
	if transcript.IsID(v) {
		s.said[placeholder] = v.Text
	}
}

// arrive answers something now, unless a step wants it.
func (s *session) arrive(in *inbound, call *transcript.Call) {
	if s.Role == transcript.Main && !s.Teardown.Happened() {
		for _, step := range s.p.standing {
			if s.wants(step.Method, in) {
				s.answer(in, step)
				return
			}
		}
		if s.awaited(in) || call != nil && slices.Contains(s.holding, call) {
			s.withheld = append(s.withheld, in)
			return
		}
	}
	s.answer(in, testcase.Step{Verb: testcase.Reply})
}

// wants reports whether a reply step for the method is meant for in. A star passes
// over what a client sends by itself, while it connects.
func (s *session) wants(method string, in *inbound) bool {
	if method != testcase.AnyMethod {
		return method == in.method
	}
	return in.request != nil && !slices.Contains([]string{"initialize", "server/discover", "subscriptions/listen"}, in.method)
}

// awaited reports whether the reply steps to come outnumber what is withheld for them.
func (s *session) awaited(in *inbound) bool {
	spare := 0
	for i, step := range s.p.steps {
		if step.Verb == testcase.Reply && !s.p.played[i] && s.wants(step.Method, in) {
			spare++
		}
	}
	for _, other := range s.withheld {
		if other.method == in.method {
			spare--
		}
	}
	return spare > 0 || s.catching != "" && s.wants(s.catching, in) && len(s.withheld) == 0
}

// answerWithheld answers in the ordinary way whatever no step has taken.
func (s *session) answerWithheld() {
	s.holding, s.noise = nil, nil
	for i := range s.p.played {
		s.p.played[i] = true
	}
	for _, in := range s.withheld {
		s.answer(in, testcase.Step{Verb: testcase.Reply})
	}
	s.withheld = nil
}

// act plays a step that sends no message of its own making.
func (s *session) act(step testcase.Step) {
	p := s.p
	switch step.Verb {
	case testcase.Raw:
		s.raw(step)
	case testcase.Wait:
		s.pause(step.Duration(testcase.For, time.Second))
		p.gate.set(false)
	case testcase.Stall:
		s.Say(self, "stops reading")
		s.Disrupt(transcript.StoppedReading)
		p.gate.set(true)
	case testcase.Cancel:
		s.cancel(step)
		p.settle()
	case testcase.Cut:
		s.link.cut(step)
		p.settle()
	case testcase.Expect:
		s.expect(step)
	case testcase.Listen:
		s.link.listen(step)
	}
}

func (s *session) raw(step testcase.Step) {
	text := step.Data
	if size := step.Int(testcase.Size, 0); size > 0 && text != "" {
		text = strings.Repeat(text, size/len(text)+1)[:size]
	}
	f := frame{text: text, step: step}
	if step.Has(testcase.Bare) || strings.ContainsAny(text, "\r\n") {
		f = f.with(transcript.NotMessage)
	}
	s.link.prepare()
	s.pause(step.Duration(testcase.Delay, 0))
	var sent []*message
	for range step.Int(testcase.Repeat, 1) {
		sent = append(sent, s.write(f)...)
	}
	if step.Has(testcase.Forever) && !s.asClient() { // a server is right to answer each with an error
		s.noise = &f
	}
	s.awaitReaction(sent)
}

// awaitReaction waits for what the messages bring, or until the target needs a later step.
func (s *session) awaitReaction(sent []*message) {
	p, limit, settled, held := s.p, s.p.Pace.Step, s.allSettled(sent), len(s.withheld)
	if settled() || p.gate.shut {
		p.settle()
		return
	}
	if first := sent[0]; first.Flaw != transcript.Intact && first.Stream == nil || first.Method == "subscriptions/listen" {
		limit = p.Pace.Grace
	}
	p.await(limit, func() bool { return settled() || len(s.withheld) > held || s.acknowledged(sent[0]) })
	if s.rounds > 0 {
		p.await(p.Pace.Step, s.allSettled(s.unsettled()))
	}
	p.await(p.Pace.Step, func() bool { return s.tasksSettled() || len(s.withheld) > held })
}

func (s *session) acknowledged(m *message) bool {
	return m.Method == "subscriptions/listen" && s.Messages[len(s.Messages)-1].Method == "notifications/subscriptions/acknowledged"
}

func (s *session) cancel(step testcase.Step) {
	if !step.Has(testcase.ID) && s.cancelTask() {
		return
	}
	if !s.asClient() {
		s.cancelCall()
		return
	}
	m := s.pending(self)
	if s.Modern() && m != nil && s.link.abandon(m) {
		return
	}
	id := jsontree.MustParse(unusedID)
	if step.Has(testcase.ID) {
		id = s.chooseID(step.Get(testcase.ID), id)
	} else if m != nil {
		id = m.ID
	}
	params := &jsontree.Value{Kind: jsontree.Object}
	if id != nil {
		params.Add("requestId", id)
	}
	s.p.await(s.p.Pace.Step, s.allSettled(s.notify("notifications/cancelled", params)))
}
