package peer

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// httpClient is what the peer's two HTTP transports share against a server: connections and exchanges.
type httpClient struct {
	s    *session
	idle []*clientConn
	open map[*transcript.Stream]*clientConn
	// reader is the transport that is built on this.
	reader responseReader
}

// A responseReader is told how each exchange goes.
type responseReader interface {
	// onHead reports whether the request belonged to the session.
	onHead(st *transcript.Stream) (inSession bool)
	onEvent(st *transcript.Stream, e sse.Event)
	// onAccepted gets the body of a response with a 2xx status.
	onAccepted(st *transcript.Stream, body string)
	onEnd(st *transcript.Stream)
}

func newHTTPClient(s *session, reader responseReader) httpClient {
	return httpClient{s: s, open: map[*transcript.Stream]*clientConn{}, reader: reader}
}

// header returns what every request carries.
func (l *httpClient) header(accept string) http.Header {
	header := http.Header{"Host": {l.s.p.Target.URL.Host}, "Accept": {accept}}
	own := l.s.p.Target.UserHeader(l.s.User)
	maps.Copy(header, own)
	l.s.p.run.SentCredentials.Add(own)
	return header
}

func (l *httpClient) post(path string, header http.Header, f frame) []*message {
	header["Content-Type"] = []string{typeJSON}
	st := l.start("POST", path, header, f.step)
	body, isCut := cutShort(f.text, f.step)
	flaws := f.flaws
	if isCut {
		flaws = append([]transcript.Flaw{transcript.NotMessage}, flaws...)
	} else if len(st.Altered) > 0 {
		flaws = append(slices.Clip(flaws), transcript.BadHTTP)
	}
	sent := l.s.Record(self, body, st, flaws...)
	l.transmit(st, f.text, f.step)
	return sent
}

// start records the head of a request, after a step's changes to it.
func (l *httpClient) start(verb, path string, header http.Header, step testcase.Step) *transcript.Stream {
	s := l.s
	altered := s.alterRequest(header, step)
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

// unreadable reports whether a step has changed an exchange so that no answer to its message can be expected.
func unreadable(st *transcript.Stream) bool {
	return slices.Contains(st.Altered, "cut") || slices.Contains(st.Altered, "verb") && st.Answered.Happened()
}

func (l *httpClient) onHead(st *transcript.Stream, status int, header http.Header) {
	s := l.s
	s.Respond(target, st, status, header)
	inSession := l.reader.onHead(st)
	if st.Throttled() {
		s.Disrupt(transcript.Throttled)
		if !s.p.Pace.Virtual {
			if s.notBefore = time.Now().Add(retryAfter(header)); s.p.Backoff != nil {
				s.p.Backoff(retryAfter(header))
			}
		}
	}
	plainPing := len(st.Altered) == 0 && len(st.Up) > 0 && st.Up[0].Plain && st.Up[0].Method == "ping"
	if status == http.StatusNotFound && inSession && plainPing && !s.Over() {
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
	if l.s.hear() {
		st.Events = append(st.Events, transcript.StreamEvent{Event: e, Moment: l.s.Mark()})
		l.reader.onEvent(st, e)
	}
}

func (l *httpClient) onBody(st *transcript.Stream, body string) {
	st.Body = body
	switch body = strings.TrimSpace(body); {
	case !l.s.hear() || body == "":
	case st.Accepted():
		l.reader.onAccepted(st, body)
	case strings.Contains(body, `"jsonrpc"`):
		l.s.receive(l.s.Record(target, body, st), nil)
	}
}

// get opens an event stream, which resumes from if that is set.
func (l *httpClient) get(header http.Header, step testcase.Step, from *transcript.Stream) *transcript.Stream {
	l.s.throttle()
	if from != nil {
		id := from.LastEventID()
		hasID := func(e transcript.StreamEvent) bool { return e.ID != "" }
		if i := slices.IndexFunc(from.Events, hasID); i >= 0 && step.Is(testcase.Resume, "first") {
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

// awaitHead is brief, since some servers hold the head of a stream back until they have an event.
func (l *httpClient) awaitHead(st *transcript.Stream) {
	l.s.p.await(l.s.p.Pace.Grace, func() bool { return st.Answered.Happened() || st.Ended.Happened() })
}

// maxStreams bounds how often one step opens a stream, and how often one session resumes one.
const maxStreams = 30

// listenStep opens streams as a step says. header makes the header of each request.
func (l *httpClient) listenStep(step testcase.Step, header func(accept string) http.Header) {
	if known := l.s.p.Profile.Protection; step.Has(testcase.Metadata) {
		if known.Bearer {
			l.s.discover(known.NamedPath, known.NamedElsewhere)
		}
		return
	}
	for range min(step.Int(testcase.Repeat, 1), maxStreams) {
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
		l.awaitHead(l.get(header(typeEvents), step, from))
	}
	l.s.p.settle()
}

func (l *httpClient) dropAll() {
	for _, st := range l.s.Streams {
		l.drop(st, "close")
	}
}
