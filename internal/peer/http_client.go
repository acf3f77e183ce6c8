package peer

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// httpClient is the peer's side of Streamable HTTP, or of the legacy HTTP+SSE pair, against a server.
type httpClient struct {
	s      *session
	legacy bool
	idle   []*clientConn
	open   map[*transcript.Stream]*clientConn
	// resuming holds the streams that the peer is about to resume.
	resuming map[*transcript.Stream]bool
	resumed  int
	// issued is every session id that the server gave, so that each can be ended.
	issued []string
	// events is the legacy stream, and endpoint the path that it named.
	events   *transcript.Stream
	endpoint string
}

func newHTTPClient(s *session) *httpClient {
	return &httpClient{
		s: s, legacy: s.p.Profile.Transport == profile.SSE,
		open: map[*transcript.Stream]*clientConn{}, resuming: map[*transcript.Stream]bool{},
	}
}

// header returns what every request of the session carries.
func (l *httpClient) header(accept string) http.Header {
	s := l.s
	header := http.Header{"Host": {s.p.Target.URL.Host}, "Accept": {accept}}
	for name, values := range s.p.Target.Header {
		header[name] = values
	}
	if s.ID != "" {
		header[transcript.SessionHeader] = []string{s.ID}
	}
	if s.Modern() || s.shaken && s.Revision >= schema.Rev20250618 && !l.legacy {
		header[transcript.VersionHeader] = []string{string(s.Revision)}
	}
	return header
}

func (l *httpClient) write(f frame) []*message {
	s := l.s
	path := s.p.Target.URL.RequestURI()
	if l.legacy {
		if path = l.endpoint; path == "" {
			return nil
		}
	}
	header := l.header(acceptBoth)
	header["Content-Type"] = []string{typeJSON}
	// A newer client opens like this, and falls back to the handshake if it is refused.
	opening := f.step.Method == "server/discover" && !s.Modern() && !l.legacy
	if opening {
		delete(header, transcript.SessionHeader)
	}
	if s.Modern() || opening {
		l.mirror(header, f.text)
	}
	st := l.start("POST", path, header, f.step)
	body, isCut := cutShort(f.text, f.step)
	flaws := f.flaws
	if isCut {
		flaws = append([]transcript.Flaw{transcript.NotMessage}, flaws...)
	} else if len(st.Altered) > 0 {
		flaws = append(slices.Clip(flaws), transcript.BadHTTP)
	}
	sent := s.Record(self, body, st, flaws...)
	l.transmit(st, f.text, f.step)
	return sent
}

func (l *httpClient) mirror(header http.Header, body string) {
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

// start records the head of a request, after a step's changes to it.
func (l *httpClient) start(verb, path string, header http.Header, step testcase.Step) *transcript.Stream {
	s := l.s
	altered := s.alterHeaders(header, step)
	if other := step.Get(testcase.HTTPVerb); other != "" && other != verb {
		verb, altered = other, append(altered, "verb")
	}
	if step.Has(testcase.CutAt) {
		altered = append(altered, "cut")
	}
	if verb == "DELETE" && s.ID != "" && !slices.Contains(altered, transcript.SessionHeader) {
		s.Once(&s.Left)
	}
	return s.Open(self, verb, path, header, altered)
}

// settled reports whether the exchange that carried a message has run its course.
func (l *httpClient) settled(m *message) bool {
	st := m.Stream.Last()
	switch {
	case l.legacy:
		return st.Ended.Happened() && (m.Kind != transcript.Request || m.Answer() != nil || !st.Accepted() || l.s.Over())
	case st != m.Stream && m.Answer() != nil:
		return true // a resumed stream is a GET, and may stay open
	case slices.Contains(st.Altered, "cut") || slices.Contains(st.Altered, "verb") && st.Answered.Happened():
		return true
	}
	return st.Ended.Happened() && !l.resuming[st]
}

func (l *httpClient) onHead(st *transcript.Stream, status int, header http.Header) {
	s := l.s
	s.Respond(target, st, status, header)
	id := header.Get(transcript.SessionHeader)
	if id != "" && !slices.Contains(l.issued, id) {
		l.issued = append(l.issued, id)
	}
	if id != "" && !s.shaken && !s.Modern() && len(st.Up) > 0 && st.Up[0].Method == "initialize" && st.Accepted() {
		s.ID = id
	}
	if st.Throttled() {
		s.Disrupt(transcript.Throttled)
		if !s.p.Pace.Virtual {
			if s.notBefore = time.Now().Add(retryAfter(header)); s.p.Backoff != nil {
				s.p.Backoff(retryAfter(header))
			}
		}
	}
	inSession := l.legacy && st != l.events || s.ID != "" && st.Request.Get(transcript.SessionHeader) == s.ID
	if status == http.StatusNotFound && inSession && len(st.Altered) == 0 && !s.Over() && len(st.Up) > 0 && st.Up[0].Plain && st.Up[0].Method == "ping" {
		s.closed("has ended the session")
	}
}

// retryAfter reads the header of that name, within reason.
func retryAfter(header http.Header) time.Duration {
	wait, err := time.ParseDuration(header.Get("Retry-After") + "s")
	if date, dateErr := http.ParseTime(header.Get("Retry-After")); dateErr == nil {
		wait = time.Until(date)
	} else if err != nil {
		wait = time.Second
	}
	return min(wait, time.Minute)
}

func (l *httpClient) onEvent(st *transcript.Stream, e sse.Event) {
	s := l.s
	if !s.hear() {
		return
	}
	st.Events = append(st.Events, transcript.StreamEvent{Event: e, Moment: s.Mark()})
	switch {
	case l.legacy && st.Verb == "GET" && st != l.events: // each legacy stream is a session of its own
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

func (l *httpClient) onBody(st *transcript.Stream, body string) {
	s := l.s
	st.Body = body
	if !s.hear() || strings.TrimSpace(body) == "" || l.legacy && st.Accepted() {
		return
	}
	if st.Accepted() && transcript.MediaType(st.Response) == typeJSON || !st.Accepted() && strings.Contains(body, `"jsonrpc"`) {
		s.receive(s.Record(target, strings.TrimSpace(body), st), nil)
	}
}

// maxResumptions bounds how often one session follows a server that keeps closing its streams.
const maxResumptions = 30

func (l *httpClient) onEnd(st *transcript.Stream, broken bool) {
	s := l.s
	s.End(target, st, broken)
	if st == l.events && !s.Over() {
		s.closed("ends the event stream")
	}
	first := st
	for first.Resumes != nil {
		first = first.Resumes
	}
	unanswered := slices.ContainsFunc(first.Up, func(m *message) bool {
		return m.Kind == transcript.Request && m.Answer() == nil && !m.Cancelled.Happened()
	})
	if !unanswered || !st.Accepted() || st.LastEventID() == "" || s.Modern() || l.legacy || s.Over() || l.resumed >= maxResumptions {
		return
	}
	l.resumed++
	l.resuming[st] = true
	wait, _ := st.Retry()
	s.p.later(s.p.capped(min(wait, time.Minute)), func() {
		if delete(l.resuming, st); !s.Teardown.Happened() && st.ResumedBy == nil {
			l.get(testcase.Step{}, st)
		}
	})
}

// get opens an event stream, which resumes from if that is set.
func (l *httpClient) get(step testcase.Step, from *transcript.Stream) *transcript.Stream {
	l.s.throttle()
	header := l.header(typeEvents)
	if from != nil {
		id := from.LastEventID()
		if i := slices.IndexFunc(from.Events, func(e transcript.StreamEvent) bool { return e.ID != "" }); i >= 0 && step.Is(testcase.Resume, "first") {
			id = from.Events[i].ID
		}
		header.Set("Last-Event-ID", id)
	}
	st := l.start("GET", l.s.p.Target.URL.RequestURI(), header, step)
	if from != nil && len(st.Altered) == 0 {
		st.Resumes, from.ResumedBy = from, st
	}
	l.transmit(st, "", step)
	return st
}

// listen opens a stream and waits for its head, which some servers hold back until they have an event.
func (l *httpClient) listen(step testcase.Step, from *transcript.Stream) {
	if !l.legacy || step.Verb == testcase.Listen {
		st := l.get(step, from)
		l.s.p.await(l.s.p.Pace.Grace, func() bool { return st.Answered.Happened() || st.Ended.Happened() })
	}
}

func (l *httpClient) listenStep(step testcase.Step) {
	for range min(step.Int(testcase.Repeat, 1), maxResumptions) {
		var from *transcript.Stream
		for _, st := range l.s.Streams {
			if step.Has(testcase.Resume) && st.LastEventID() != "" && st.ResumedBy == nil {
				from = st
			}
		}
		if from != nil && !from.Ended.Happened() {
			l.drop(from, "close")
			l.s.p.settle()
		}
		l.listen(step, from)
	}
	l.s.p.settle()
}

// awaitEndpoint opens the legacy stream, once.
func (l *httpClient) awaitEndpoint() {
	if p := l.s.p; l.legacy && l.events == nil {
		p.gate.set(false)
		l.events = l.get(testcase.Step{}, nil)
		if !p.await(p.Pace.Patience, func() bool { return l.endpoint != "" || l.events.Done() }) {
			l.events.Wait = transcript.Wait{Since: l.events.Opened, Until: l.s.Mark()}
		}
	}
}

// cancel closes the stream of a request, which is how 2026-07-28 cancels over HTTP.
func (l *httpClient) cancel(m *message) bool {
	if !l.legacy {
		m.Cancelled = l.s.Mark()
		l.drop(m.Stream, "close")
	}
	return !l.legacy
}

func (l *httpClient) cut(step testcase.Step) {
	s := l.s
	manner := how(step)
	switch {
	case l.legacy:
		if l.events != nil {
			s.Once(&s.Left)
			l.drop(l.events, manner)
		}
	case manner == "delete":
		s.p.await(s.p.Pace.Step, l.delete(s.ID, step).Done)
	case manner == "lose":
		s.Say(self, "forgets the session")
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

func (l *httpClient) delete(id string, step testcase.Step) *transcript.Stream {
	l.s.throttle()
	header := l.header(acceptBoth)
	if id != "" {
		header.Set(transcript.SessionHeader, id)
	}
	st := l.start("DELETE", l.s.p.Target.URL.RequestURI(), header, step)
	l.transmit(st, "", step)
	return st
}

func (l *httpClient) dropAll() {
	for _, st := range l.s.Streams {
		l.drop(st, "close")
	}
}

func (l *httpClient) leave() {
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
		if id != deleted && !p.flooded() {
			s.awaitEnd("DELETE", l.delete(id, testcase.Step{}).Done)
		}
	}
}
