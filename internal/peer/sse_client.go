package peer

import (
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// sseClient is the peer's side of the legacy HTTP+SSE pair against a server.
type sseClient struct {
	httpClient
	// events is the session's stream, and endpoint the path that it named.
	events   *transcript.Stream
	endpoint string
}

func newSSEClient(s *session) *sseClient {
	l := &sseClient{}
	l.httpClient = newHTTPClient(s, l)
	return l
}

// prepare opens the stream, once.
func (l *sseClient) prepare() {
	if p := l.s.p; l.events == nil {
		p.gate.set(false)
		l.events = l.get(l.header(typeEvents), testcase.Step{}, nil)
		if !p.await(p.Pace.Patience, func() bool { return l.endpoint != "" || l.events.Done() }) {
			l.events.Wait = transcript.Wait{Since: l.events.Opened, Until: l.s.Mark()}
		}
	}
}

func (l *sseClient) write(f frame) []*message {
	if l.endpoint == "" {
		return nil
	}
	return l.post(l.endpoint, l.header(acceptBoth), f)
}

func (l *sseClient) settled(m *message) bool {
	if m.Stream == nil {
		return l.s.answered(m)
	}
	return m.Stream.Ended.Happened() && (m.Kind != transcript.Request || m.Answer() != nil || !m.Stream.Accepted() || l.s.Over())
}

func (l *sseClient) onHead(st *transcript.Stream) (inSession bool) { return st != l.events }

func (l *sseClient) onEvent(st *transcript.Stream, e sse.Event) {
	s := l.s
	switch {
	case st.Verb == "GET" && st != l.events: // each stream is a session of its own
	case e.IsMessage():
		s.receive(s.RecordEvent(e.Data, st, e.ID), nil)
	case e.Type == "endpoint" && st == l.events && l.endpoint == "":
		s.Say(target, "endpoint %s", e.Data)
		// Only the path is taken: whatever host the event names, the peer dials the target.
		if u, err := s.p.Target.URL.Parse(strings.TrimSpace(e.Data)); err == nil {
			l.endpoint = u.RequestURI()
		}
	}
}

func (l *sseClient) onAccepted(*transcript.Stream, string) {}

func (l *sseClient) onEnd(st *transcript.Stream) {
	if st == l.events && !l.s.Over() {
		l.s.closed("ends the event stream")
	}
}

func (l *sseClient) listen(step testcase.Step) {
	if step.Verb == testcase.Listen {
		l.listenStep(step, l.header)
	}
}

func (l *sseClient) abandon(*message) bool { return false }

func (l *sseClient) cut(step testcase.Step) {
	if l.events != nil {
		l.s.Once(&l.s.Left)
		l.drop(l.events, how(step))
	}
}

func (l *sseClient) leave() {
	l.s.Once(&l.s.Left)
	l.dropAll()
}
