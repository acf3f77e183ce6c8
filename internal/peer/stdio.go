package peer

import (
	"bufio"
	"bytes"
	"errors"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// stdio carries lines over a pair of pipes, in either role.
type stdio struct {
	s      *session
	pipes  *Pipes
	out    *wire.Outbox
	exited bool
	// midLine is set while the last bytes sent did not end a line.
	midLine bool
	// cutOff is set once a step has closed a pipe, and deaf if that is the one that the peer reads.
	cutOff, deaf, released bool
}

func newStdio(s *session, pipes *Pipes) *stdio {
	l := &stdio{s: s, pipes: pipes, out: wire.NewOutbox(pipes.In)}
	go l.read()
	return l
}

func (l *stdio) read() {
	s, p := l.s, l.s.p
	lines := bufio.NewScanner(gatedReader{meteredReader{l.pipes.Out, s}, &p.gate})
	lines.Buffer(make([]byte, 0, 2048), MaxFrame)
	searched := 0
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { // a cut last line is no message
		i := bytes.IndexByte(data[searched:], '\n')
		if i < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		i, searched = i+searched, 0
		return i + 1, data[:i], nil
	})
	for lines.Scan() {
		line := strings.TrimSuffix(lines.Text(), "\r")
		if !p.post(func() {
			if !l.released && s.hear() && strings.TrimSpace(line) != "" && !s.answersEarlierCase(line) {
				s.receive(s.Record(target, line, nil), nil)
			}
		}) {
			return
		}
	}
	tooLong := errors.Is(lines.Err(), bufio.ErrTooLong)
	p.post(func() {
		if tooLong && !l.released {
			s.frameTooLong()
		} else if !l.deaf && !l.released {
			s.closed("closes its stdout")
		}
		if !s.asClient() && !l.deaf { // a server exits when its input ends, and a client may wait for that
			l.closeInput()
		}
	})
	if l.pipes.Exited == nil {
		return
	}
	select {
	case how := <-l.pipes.Exited:
		p.post(func() {
			if l.exited = true; !l.released {
				s.closed(how)
			}
		})
	case <-p.ctx.Done():
	}
}

// closed records that the target has ended the session.
func (s *session) closed(how string) {
	s.ClosedHow = how
	if at := s.Say(target, "%s", how); !s.Closed.Happened() {
		s.Closed = at
	}
}

func (l *stdio) write(f frame) []*message {
	s := l.s
	// A proxy may keep its server for other sessions when the one in front of it is closed.
	if s.Over() && (!s.p.Profile.Relays || l.cutOff || s.Closed.Happened()) {
		return nil
	}
	end := "\n"
	switch {
	case f.step.Has(testcase.Bare):
		end = ""
	case f.step.Is(testcase.Encoding, "crlf"):
		end = "\r\n"
	}
	if l.midLine && len(f.step.Options) == 0 && f.step.Form == testcase.Plain {
		l.out.Write("\n") // a correct peer starts on a line of its own
	}
	data, isCut := cutShort(f.text+end, f.step)
	if isCut {
		f = f.with(transcript.NotMessage)
		f.text = data
	}
	sent := s.Record(self, f.text, nil, f.flaws...)
	if end == "\r\n" {
		s.Say(self, "ends that line with CR LF")
	}
	l.midLine = !strings.HasSuffix(data, "\n")
	s.writeSplit(l.out, data, f.step, asIs)
	if isCut && how(f.step) != "stall" {
		l.cut(f.step)
	}
	return sent
}

func (l *stdio) prepare()                {}
func (l *stdio) listen(testcase.Step)    {}
func (l *stdio) abandon(*message) bool   { return false }
func (l *stdio) settled(m *message) bool { return l.s.answered(m) }

func (l *stdio) cut(step testcase.Step) {
	s := l.s
	if !s.asClient() && s.closeOnDelete(step) {
		return
	}
	s.Once(&s.Left)
	if l.cutOff = true; how(step) == "reset" || how(step) == "close" {
		s.Say(self, "closes the target's stdout")
		l.deaf = true
		_ = l.pipes.Out.Close()
	}
	if how(step) != "reset" {
		s.Say(self, "closes the target's stdin")
		l.closeInput()
	}
}

func (l *stdio) closeInput() { l.out.Then(func() { _ = l.pipes.In.Close() }) }

func (l *stdio) leave() {
	s, p := l.s, l.s.p
	if !s.asClient() {
		if s.Closed.Happened() || l.deaf {
			l.closeInput()
		}
		s.dismissClient()
		return
	}
	s.Say(self, "closes the target's stdin")
	s.Once(&s.Left)
	l.closeInput()
	gone := func() bool { return l.exited }
	if !s.awaitEnd("its input ended", gone) {
		l.pipes.Kill()
		p.await(p.Pace.Step, gone)
	}
}

func (l *stdio) release() {
	l.released = true
	if l.pipes.Kill != nil && !l.exited { // first, or it might die of the closed pipes, and be blamed
		l.pipes.Kill()
	}
	_, _ = l.pipes.In.Close(), l.pipes.Out.Close()
}
