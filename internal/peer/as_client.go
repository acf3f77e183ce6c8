package peer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// playClient plays a case against a server. kept is a live session to go on with, or nil.
func (p *Peer) playClient(kept *session) {
	var bystander *session
	if p.Profile.Transport != profile.Stdio && !p.Quick {
		if bystander = p.dial(transcript.Bystander); bystander != nil {
			bystander.greet(quietHandshake)
		}
	}
	if p.main = kept; kept != nil {
		kept.Session, kept.rounds = p.run.Continue(kept.Session), 0
	} else if p.main = p.dial(transcript.Main); p.main == nil {
		return
	}
	s := p.main
	if kept == nil && !p.run.Case.Uses(script.Handshake) && !s.greet(script.Step{}) && p.expectsService() {
		s.probeServer()
		s.leave()
		p.tryAgain(s)
		if bystander != nil {
			bystander.leave()
		}
		return
	}
	if p.Explore {
		s.explore()
	}
	p.playSteps()

	p.run.Routine = false
	s.answerWithheld()
	s.awaitOwed()
	if !s.Ready.Happened() && !s.Over() && len(p.steps) > 0 {
		p.run.Routine = true
		s.handshake(script.Step{})
	}
	s.probeServer()
	if bystander != nil && bystander.Ready.Happened() {
		bystander.probeServer()
	}
	if p.keeps(s) {
		return
	}
	needFresh := len(p.steps) > 0 && !p.Quick || s.mayHaveHarmedOthers()
	s.leave()
	if needFresh && p.canFollow(s) {
		if fresh := p.openFresh(false); fresh != nil && fresh.Greeting.Failed() && p.expectsService() {
			p.tryAgain(fresh)
		}
	}
	if bystander != nil {
		bystander.leave()
	}
}

var quietHandshake = script.Step{Options: []script.Option{{Key: script.Skip, Value: "listen"}}}

func (p *Peer) dial(role transcript.Role) *session {
	s := p.newSession(role)
	p.run.Routine = true
	if p.Profile.Transport == profile.Stdio {
		pipes, err := p.Target.Spawn()
		if err != nil {
			p.run.Err = err
			return nil
		}
		s.link = newStdio(s, pipes)
	} else {
		s.link = newHTTPClient(s)
	}
	p.sessions = append(p.sessions, s)
	return s
}

func (s *session) handshakeStep(i int, step script.Step) {
	if step.Method = "initialize"; s.Modern() {
		step.Method = "server/discover"
	}
	if step.Form != script.Plain {
		step, _ = s.resolveParams(step)
	}
	resolved := step
	if resolved.Method = ""; s.p.commit(i, resolved) {
		s.pause(step.Duration(script.Delay, 0))
		s.handshake(step)
	}
}

// handshake opens the session, with the departures of a handshake step.
func (s *session) handshake(step script.Step) {
	p := s.p
	s.noCaps = step.Has(script.NoCaps)
	p.gate.set(false)
	if step.Is(script.Skip, "all") {
		if s.Modern() {
			s.Once(&s.Ready)
		}
		return
	}
	step.Verb, step.Method = script.Handshake, "server/discover"
	if !s.Modern() {
		if step.Method = "initialize"; step.Form == script.Plain {
			step.Form = script.JSON
			step.Data = fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`, s.Revision, s.capabilities(step), identity)
		}
	}
	s.openChannel()
	sent := s.write(s.frames(&step)[0])
	if len(sent) == 0 {
		return
	}
	m, limit := sent[0], p.Pace.Patience+p.Pace.Start
	if m.Flaw != transcript.Intact || s.Spoiled.Happened() {
		limit = p.Pace.Grace + p.Pace.Start
	}
	m.Overdue = !p.await(limit, s.allSettled(sent)) && !s.Spoiled.Happened()
	result := m.Outcome()
	if s.Modern() {
		if slices.ContainsFunc(result.Get("supportedVersions").List(), func(v *jsontree.Value) bool { return v.Str() == string(s.Revision) }) {
			s.Once(&s.Ready)
		}
		return
	}
	if result == nil {
		return
	}
	s.agree(result)
	if s.shaken = true; step.Is(script.Skip, "initialized") {
		return
	}
	p.await(p.Pace.Patience, s.allSettled(s.notify("notifications/initialized", nil)))
	s.Once(&s.Ready)
	if link, ok := s.link.(*httpClient); ok && !step.Is(script.Skip, "listen") {
		link.listen(script.Step{}, nil)
	}
}

// owed returns the peer's messages that a correct target still has to settle.
func (s *session) owed() []*message {
	var owed []*message
	for _, m := range s.Messages {
		if m.From != self || m.Method == "subscriptions/listen" || m.Replays != nil || s.settled(m) {
			continue
		}
		// An HTTP exchange has to end whatever it held; elsewhere silence may follow a flaw.
		exchange := m.Stream != nil && s.asClient() && s.p.Profile.Transport == profile.HTTP
		if exchange || m.Flaw == transcript.Intact && !m.Cancelled.Happened() && !s.Left.Happened() {
			owed = append(owed, m)
		}
	}
	return owed
}

// awaitOwed waits for all that is owed, and marks what is overdue beyond doubt.
func (s *session) awaitOwed() {
	p := s.p
	limit := p.Pace.Patience
	if s.pendingAsk() || s.Spoiled.Happened() && p.Profile.Transport != profile.HTTP {
		limit = p.Pace.Step
	}
	began := time.Now()
	for owed := s.owed(); len(owed) > 0; owed = s.owed() {
		if !p.await(limit, s.allSettled(owed)) {
			break
		}
	}
	owed := s.owed()
	if len(owed) == 0 || p.flooded() {
		return
	}
	handlers := slices.ContainsFunc(owed, runsHandler)
	outlasted := handlers && limit == p.Pace.Patience && p.outlast(s.allSettled(owed))
	if owed = s.owed(); len(owed) > 0 {
		s.Remark("%s pass", roughly(time.Since(began)))
		p.overdue()
	}
	for _, m := range owed {
		sure := limit == p.Pace.Patience && (!runsHandler(m) || s.knownToBeQuicker(m, limit) || outlasted && !hasLargeNumber(m.Params) ||
			p.Pace.Virtual && !strings.ContainsAny(m.Params.Get("arguments").Source(), "123456789") && !s.finishedSlowly(m))
		if m.Overdue = m.Overdue || sure; m.Stream != nil && s.asClient() {
			m.Stream.Last().Overdue = sure
		}
		p.run.Busy = p.run.Busy || !sure && runsHandler(m) && !s.pendingAsk()
	}
}

func roughly(d time.Duration) string {
	if d > 48*time.Hour {
		return fmt.Sprintf("%d days of virtual time", d/(24*time.Hour))
	}
	return d.Round(time.Millisecond).String()
}

// pendingAsk reports whether the target is waiting for an answer that the peer has kept back or garbled.
func (s *session) pendingAsk() bool { return s.asClient() && s.AwaitsPeer() }

// runsHandler reports whether a request runs the user's code, which may take as long as it likes.
func runsHandler(m *message) bool {
	return m.Method == "tools/call" || m.Method == "resources/read" || m.Method == "prompts/get" || m.Method == "tasks/result"
}

// knownToBeQuicker reports whether this very call was timed, and took a fraction of limit.
func (s *session) knownToBeQuicker(m *message, limit time.Duration) bool {
	tool := s.p.Profile.Tool(m.Params.Get("name").Str())
	return m.Method == "tools/call" && tool != nil && tool.Takes > 0 && 3*tool.Takes < limit && m.Params.Get("task") == nil &&
		m.Params.Get("arguments").String() == s.plainCall(tool).Get("arguments").String() && len(s.Messages) < 40
}

// finishedSlowly reports whether the tool of a call is known to take long, and to end.
func (s *session) finishedSlowly(m *message) bool {
	tool := s.p.Profile.Tool(m.Params.Get("name").Str())
	return tool != nil && tool.Slow() && !tool.Unfinished
}

// hasLargeNumber reports whether a value could ask a tool to sleep for longer than outlast waits.
func hasLargeNumber(params *jsontree.Value) (found bool) {
	params.Get("arguments").Walk(func(v *jsontree.Value) {
		digits := strings.TrimRight(strings.Trim(v.Text, `"`), "hms")
		n, err := strconv.ParseFloat(digits, 64)
		found = found || err == nil && (n > 1e4 || n < -1e4)
	})
	return found
}

// outlast is Pace.Outlast for something that the peer awaits. It stops if the target keeps talking.
func (p *Peer) outlast(done func() bool) bool {
	heard := p.heard
	return p.Pace.Outlast(func(d time.Duration) bool {
		return p.await(d, func() bool { return done() || p.heard > heard })
	})
}

func (s *session) leave() {
	s.p.run.Routine = true
	s.Once(&s.Teardown)
	began := time.Now()
	s.link.leave()
	s.Cleanup = time.Since(began)
	s.link.release()
}

// lingers records that the target did not follow the peer's goodbye.
func (s *session) lingers(what string, waited time.Duration) {
	if !s.p.flooded() {
		s.p.run.Routine = false
		s.p.overdue()
		s.Lingers = s.Remark("%v after %s, the target has not finished", waited, what)
		s.p.run.Routine = true
	}
}
