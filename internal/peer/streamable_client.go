package peer

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// streamableClient is the peer's side of Streamable HTTP against a server.
type streamableClient struct {
	httpClient
	// resuming holds the streams that the peer is about to resume.
	resuming map[*transcript.Stream]bool
	resumed  int
	// issued is every session id that the server gave, so that each can be ended.
	issued []string
}

func newStreamableClient(s *session) *streamableClient {
	l := &streamableClient{resuming: map[*transcript.Stream]bool{}}
	l.httpClient = newHTTPClient(s, l)
	return l
}

// sessionHeader returns what every request of the session carries.
func (l *streamableClient) sessionHeader(accept string) http.Header {
	s, header := l.s, l.header(accept)
	if s.ID != "" {
		header[transcript.SessionHeader] = []string{s.ID}
	}
	if s.Modern() || s.shaken && s.Revision >= schema.Rev20250618 {
		header[transcript.VersionHeader] = []string{string(s.Revision)}
	}
	return header
}

func (l *streamableClient) prepare() {}

// write gives a request the headers of the era that it is written in, which need not be the session's.
func (l *streamableClient) write(f frame) []*message {
	header := l.sessionHeader(acceptBoth)
	f.step = l.s.borrow(f.step)
	if l.s.Modern() || f.step.Verb != testcase.Reply && strings.Contains(f.text, transcript.MetaPrefix+"protocolVersion") {
		delete(header, transcript.SessionHeader)
		l.mirror(header, f.text)
	}
	return l.post(l.s.p.Target.URL.RequestURI(), header, f)
}

func (l *streamableClient) mirror(header http.Header, body string) {
	request, err := jsontree.Parse(body)
	if err != nil {
		return
	}
	var input *jsontree.Value
	tool := l.s.p.Profile.CatalogIn(l.s.Revision).Tool(request.Get("params", "name").Str())
	if tool != nil && strings.Contains(string(tool.Input), "x-mcp-header") {
		input, _ = jsontree.Parse(string(tool.Input))
	}
	for name, value := range transcript.Mirrored(request, input) {
		header[name] = []string{transcript.EncodeHeader(value)}
	}
}

func (l *streamableClient) settled(m *message) bool {
	if m.Stream == nil {
		return l.s.answered(m)
	}
	st := m.Stream.Last()
	answeredOnResume := st != m.Stream && m.Answer() != nil // that stream is a GET, and may stay open
	return answeredOnResume || unreadable(st) || st.Ended.Happened() && !l.resuming[st]
}

func (l *streamableClient) onHead(st *transcript.Stream) (inSession bool) {
	s, id := l.s, st.Response.Get(transcript.SessionHeader)
	if id != "" && !slices.Contains(l.issued, id) {
		l.issued = append(l.issued, id)
	}
	if id != "" && !s.shaken && !s.Modern() && len(st.Up) > 0 && st.Up[0].Method == "initialize" && st.Accepted() {
		s.ID = id
	}
	return s.ID != "" && st.Request.Get(transcript.SessionHeader) == s.ID
}

func (l *streamableClient) onEvent(st *transcript.Stream, e sse.Event) {
	if e.IsMessage() {
		l.s.receive(l.s.RecordEvent(e.Data, st, e.ID), nil)
	}
}

func (l *streamableClient) onAccepted(st *transcript.Stream, body string) {
	if transcript.MediaType(st.Response) == typeJSON {
		l.s.receive(l.s.Record(target, body, st), nil)
	}
}

// onEnd resumes a stream that still owes an answer.
func (l *streamableClient) onEnd(st *transcript.Stream) {
	s := l.s
	unanswered := slices.ContainsFunc(st.First().Up, func(m *message) bool {
		// An invalid request may have been answered under another id, or none.
		return m.Kind == transcript.Request && m.Flaw == transcript.Intact && m.Answer() == nil && !m.Cancelled.Happened()
	})
	if !unanswered || !st.Accepted() || st.LastEventID() == "" || s.Modern() || s.Over() || l.resumed >= maxStreams {
		return
	}
	l.resumed++
	l.resuming[st] = true
	wait, _ := st.Retry()
	s.p.later(s.p.capped(min(wait, time.Minute)), func() {
		if delete(l.resuming, st); !s.Teardown.Happened() && st.ResumedBy == nil {
			l.get(l.sessionHeader(typeEvents), testcase.Step{}, st)
		}
	})
}

func (l *streamableClient) listen(step testcase.Step) {
	switch {
	case step.Is(testcase.Resume, "listening"):
		l.resumeListening(step)
	case step.Verb == testcase.Listen:
		l.listenStep(l.s.borrow(step), l.sessionHeader)
	default:
		l.awaitHead(l.get(l.sessionHeader(typeEvents), step, nil))
	}
}

// resumeListening drops the stream that the client listens to, and resumes it, if it has had an event with an id.
func (l *streamableClient) resumeListening(step testcase.Step) {
	p := l.s.p
	p.settle()
	for _, st := range slices.Backward(l.s.Streams) {
		if from := st.Last(); st.Verb == "GET" && st.Resumes == nil && from.LastEventID() != "" {
			l.drop(from, "close")
			p.sleep(p.Pace.Grace) // a server refuses a second stream until it has seen the first one go
			l.awaitHead(l.get(l.sessionHeader(typeEvents), step, from))
			p.settle()
			return
		}
	}
}

func (l *streamableClient) abandon(m *message) bool {
	m.Cancelled = l.s.Mark()
	l.drop(m.Stream, "close")
	return true
}

func (l *streamableClient) cut(step testcase.Step) {
	s := l.s
	switch manner := how(step); manner {
	case "delete":
		s.p.await(s.p.Pace.Step, l.delete(s.ID, step).Done)
	case "lose":
		s.Say(self, "forgets the session id")
		s.Once(&s.Left)
		l.dropAll()
	default:
		for _, st := range s.Streams {
			if listens := st.Verb == "GET" && st.Resumes == nil; listens == (manner == "stream") {
				l.drop(st, manner)
			}
		}
	}
}

func (l *streamableClient) delete(id string, step testcase.Step) *transcript.Stream {
	l.s.throttle()
	header := l.sessionHeader(acceptBoth)
	if id != "" {
		header.Set(transcript.SessionHeader, id)
	}
	st := l.start("DELETE", l.s.p.Target.URL.RequestURI(), header, step)
	l.transmit(st, "", step)
	return st
}

func (l *streamableClient) leave() {
	s, p := l.s, l.s.p
	deleted := ""
	for _, st := range s.Streams {
		if st.Verb == "DELETE" && st.Accepted() && len(st.Altered) == 0 {
			deleted = st.Request.Get(transcript.SessionHeader)
		}
	}
	if deleted != "" && s.Role == transcript.Main {
		p.run.Routine = false
		if m := s.request("ping", nil); m != nil {
			p.await(p.Pace.Step, m.Stream.Done)
		}
		p.run.Routine = true
	}
	s.Once(&s.Left)
	l.dropAll()
	for _, id := range l.issued {
		if id != deleted && !p.flooded() && !p.Abandon {
			s.awaitEnd("DELETE", l.delete(id, testcase.Step{}).Done)
		}
	}
}
