package peer

import (
	"fmt"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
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
		kept.Session, kept.rounds, kept.history, kept.count = p.run.Continue(kept.Session), 0, nil, 0
	} else if p.main = p.dial(transcript.Main); p.main == nil {
		return
	}
	s := p.main
	if kept == nil && !p.hasHandshakeStep(1) && !s.greet(testcase.Step{}) && p.expectsService() {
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
	p.openOthers()
	p.playSteps()

	p.run.Routine = false
	s.answerWithheld()
	p.awaitAllAnswers()
	if !s.Ready.Happened() && !s.Over() && len(p.steps) > 0 {
		p.run.Routine = true
		s.handshake(testcase.Step{})
	}
	s.probeServer()
	for _, other := range p.playing()[1:] {
		if other.Ready.Happened() {
			other.probeServer()
		}
		other.leave()
	}
	if bystander != nil && bystander.Ready.Happened() {
		bystander.probeServer()
	}
	if p.keeps(s) {
		s.rememberOverlooked()
		return
	}
	needFresh := len(p.steps) > 0 && !p.Quick || s.mayHaveHarmedOthers()
	s.leave()
	if p.Explore && p.Profile.Transport != profile.Stdio && s.Ready.Happened() {
		p.exploreAccess()
	}
	if needFresh && p.canFollow(s) {
		if fresh := p.openFresh(false); fresh != nil && fresh.Greeting.Failed() && p.expectsService() {
			p.tryAgain(fresh)
		}
	}
	if bystander != nil {
		bystander.leave()
	}
}

var quietHandshake = testcase.Step{Options: []testcase.Option{{Key: testcase.Skip, Value: "listen"}}}

func (p *Peer) dial(role transcript.Role) *session {
	s := p.newSession(role)
	p.run.Routine = true
	switch p.Profile.Transport {
	case profile.Stdio:
		pipes, err := p.Target.Spawn()
		if err != nil {
			p.run.Err = err
			return nil
		}
		s.link = newStdio(s, pipes)
	case profile.SSE:
		s.link = newSSEClient(s)
	default:
		s.link = newStreamableClient(s)
	}
	p.sessions = append(p.sessions, s)
	return s
}

func (s *session) handshakeStep(i int, step testcase.Step) {
	if step.Method = "initialize"; s.Modern() {
		step.Method = "server/discover"
	}
	if step.Form != testcase.Plain {
		step, _ = s.resolveParams(step)
	}
	resolved := step
	if resolved.Method = ""; s.p.commit(i, resolved) {
		s.pause(step.Duration(testcase.Delay, 0))
		s.handshake(step)
	}
}

// handshake opens the session, with the departures of a handshake step.
func (s *session) handshake(step testcase.Step) {
	p := s.p
	s.noCaps = step.Has(testcase.NoCaps)
	p.gate.set(false)
	if step.Is(testcase.Skip, "all") {
		if s.Modern() {
			s.Once(&s.Ready)
		}
		return
	}
	step.Verb, step.Method = testcase.Handshake, "server/discover"
	if !s.Modern() {
		if step.Method = "initialize"; step.Form == testcase.Plain {
			step.Form = testcase.JSON
			step.Data = fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`, s.Revision, s.capabilities(step), identity)
		}
	}
	s.link.prepare()
	sent := s.write(s.frames(&step)[0])
	if len(sent) == 0 {
		return
	}
	m, limit := sent[0], p.Pace.Patience+p.Pace.Start
	if m.Flaw != transcript.Intact || s.Spoiled().Happened() {
		limit = p.Pace.Grace + p.Pace.Start
	}
	if since := s.Mark(); !p.await(limit, s.allSettled(sent)) {
		m.Wait = transcript.Wait{Since: since, Until: s.Mark()}
	}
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
	if s.shaken = true; step.Is(testcase.Skip, "initialized") {
		return
	}
	p.await(p.Pace.Patience, s.allSettled(s.notify("notifications/initialized", nil)))
	s.Once(&s.Ready)
	if !step.Is(testcase.Skip, "listen") {
		s.link.listen(testcase.Step{})
	}
}

func (s *session) leave() {
	s.p.run.Routine = true
	s.Once(&s.Teardown)
	s.link.leave()
	s.link.release()
}
