package peer

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// LegacyEndpoint is where the peer takes POSTs on the legacy transport.
const LegacyEndpoint = "/messages?session=1"

// httpServer is the peer's side of Streamable HTTP, or of the legacy HTTP+SSE pair, against a client.
type httpServer struct {
	s         *session
	legacy    bool
	listener  net.Listener
	exchanges []*served
	// lost holds the session ids that now draw 404.
	lost []string
	// parked holds, by event id, the replies that wait for the client to resume.
	parked   map[string]frame
	eventIDs int

	mu       sync.Mutex
	conns    map[net.Conn]bool
	released bool
}

func newHTTPServer(s *session, listener net.Listener) *httpServer {
	l := &httpServer{
		s: s, legacy: s.p.Profile.Transport == profile.SSE, listener: listener,
		parked: map[string]frame{}, conns: map[net.Conn]bool{},
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			l.mu.Lock()
			if l.released {
				_ = conn.Close()
			}
			l.conns[conn] = true
			l.mu.Unlock()
			go l.serve(conn)
		}
	}()
	return l
}

// serve reads requests by hand, so that steps can answer in ways that net/http's server would not.
func (l *httpServer) serve(conn net.Conn) {
	s, in, out := l.s, newHeadReader(conn), wire.NewOutbox(conn)
	var current *served
	for {
		lift := in.limitHead()
		r, err := http.ReadRequest(in.Reader)
		lift()
		var body strings.Builder
		if err == nil && r.ContentLength != 0 {
			if strings.EqualFold(r.Header.Get("Expect"), "100-continue") {
				out.Write("HTTP/1.1 100 Continue\r\n\r\n")
			}
			_, err = io.CopyBuffer(&body, io.LimitReader(meteredReader{r.Body, s}, MaxFrame), make([]byte, 1024))
		}
		if err != nil {
			break
		}
		x := &served{l: l, conn: conn, out: out}
		current = x
		s.p.post(func() {
			if !l.released && s.hear() {
				x.Stream = s.Open(target, r.Method, r.URL.RequestURI(), r.Header, nil)
				l.exchanges = append(l.exchanges, x)
				l.route(x, body.String())
			}
		})
	}
	_ = conn.Close()
	l.mu.Lock()
	delete(l.conns, conn)
	l.mu.Unlock()
	s.p.post(func() {
		if current != nil && current.Stream != nil {
			s.End(target, current.Stream, true)
		}
	})
}

func (l *httpServer) route(x *served, body string) {
	s := l.s
	var messages []*message
	if x.Verb == "POST" {
		messages = s.Record(target, strings.TrimSpace(body), x.Stream)
	}
	resumeFrom := x.Request.Get("Last-Event-ID")
	for _, other := range l.exchanges {
		if resumeFrom != "" && other != x && other.LastEventID() == resumeFrom {
			x.Resumes = other.Stream
		}
	}
	if x.Resumes != nil {
		x.Resumes.ResumedBy = x.Stream
	}
	parked, resumes := l.parked[resumeFrom]
	requests := slices.ContainsFunc(messages, func(m *message) bool { return m.Kind == transcript.Request })
	switch {
	case strings.Contains(x.Path, "/.well-known/") || slices.Contains(l.lost, x.Request.Get(transcript.SessionHeader)):
		x.refuse(http.StatusNotFound)
	case l.legacy && x.Verb == "POST" && (x.Path != LegacyEndpoint || l.listening() == nil):
		x.refuse(http.StatusNotFound)
	case x.Verb == "GET" && resumes:
		delete(l.parked, resumeFrom)
		parked.to.exchange, parked.step = x, parked.step.Without(func(o testcase.Option) bool { return !parked.step.Has(testcase.Forever) })
		l.write(parked)
	case x.Verb == "GET" || x.Verb == "DELETE":
		s.arrive(&inbound{method: x.Verb, exchange: x}, nil)
	case x.Verb != "POST":
		x.refuse(http.StatusMethodNotAllowed)
	case requests:
		if l.legacy && !l.statusComing(messages[0].Method) {
			x.acknowledge(testcase.Step{})
		}
		s.receive(messages, x)
	default:
		s.receive(messages, x)
		s.arrive(&inbound{method: messages[0].Method, exchange: x}, nil)
	}
}

// statusComing reports whether a step will want to answer the POST itself.
func (l *httpServer) statusComing(method string) bool {
	p := l.s.p
	for i, step := range p.steps {
		if step.Has(testcase.Status) && (step.Method == method || step.Method == testcase.AnyMethod) && (!p.played[i] || step.Has(testcase.Forever)) {
			return true
		}
	}
	return false
}

// listening returns the client's open GET stream, or nil.
func (l *httpServer) listening() *served {
	for _, x := range slices.Backward(l.exchanges) {
		if x.Verb == "GET" && x.streaming && !x.Done() {
			return x
		}
	}
	return nil
}

func (l *httpServer) endListening() bool {
	x := l.listening()
	if x != nil && !l.legacy {
		l.s.Disrupt(transcript.CutStream)
		x.end("close")
	}
	return x != nil && !l.legacy
}

// outlet picks the exchange for a frame: that of the request that it answers, else
// that of a request in flight, else the stream that the client listens to.
func (l *httpServer) outlet(f frame) *served {
	if l.legacy {
		return l.listening()
	}
	if f.to != nil && f.to.exchange != nil {
		return f.to.exchange
	}
	var inFlight, subscription *served
	for _, x := range l.exchanges {
		switch {
		case x.Done() || len(x.Up) == 0 || x.Up[0].Kind != transcript.Request || x.Answered.Happened() && !x.streaming:
		case x.Up[0].Method == "subscriptions/listen":
			subscription = x
		case !x.stalled:
			inFlight = x
		}
	}
	if subscription != nil && subscribed(f.step.Method) {
		return subscription
	}
	if listening := l.listening(); listening != nil && (inFlight == nil || subscribed(f.step.Method)) {
		return listening
	}
	return inFlight
}

func (l *httpServer) write(f frame) []*message {
	if f.to != nil && f.to.exchange != nil && l.legacy && !f.to.exchange.Answered.Happened() {
		if f.to.exchange.acknowledge(f.step); !f.to.exchange.Accepted() {
			return nil
		}
	}
	x := l.outlet(f)
	if x == nil || x.Done() || x.stalled {
		return nil
	}
	answers := f.to != nil && f.to.exchange == x
	wantsEvents := f.more || f.step.Has(testcase.SSE) || f.step.Is(testcase.As, "sse") || f.step.Is(testcase.CutAt, "0") || x.Verb == "GET"
	wantsBody := !wantsEvents || f.step.Is(testcase.As, "json") && !f.step.Has(testcase.SSE) || f.step.Has(testcase.Status)
	if answers && !x.streaming && (wantsBody || x.statusFor(f) != http.StatusOK) {
		return x.writeBody(f)
	}
	return x.writeEvent(f, answers && !f.more)
}

func (l *httpServer) cut(step testcase.Step) {
	s, manner := l.s, how(step)
	if manner == "delete" {
		if s.usable() {
			s.closeClient()
		}
		return
	}
	if s.Disrupt(transcript.CutStream); l.legacy || manner == "lose" {
		s.Once(&s.Left)
	}
	if manner == "lose" && s.ID != "" {
		s.Say(self, "forgets the session")
		l.lost = append(l.lost, s.ID)
	}
	for _, x := range l.exchanges {
		listens := x.Verb == "GET" || len(x.Up) > 0 && x.Up[0].Method == "subscriptions/listen"
		switch {
		case x.Done():
		case manner == "lose" && !x.Answered.Happened():
			x.refuse(http.StatusNotFound)
		case l.legacy || manner == "lose" || listens == (manner == "stream"):
			x.end(manner)
		}
	}
}

func (l *httpServer) leave() {
	s := l.s
	l.mu.Lock()
	s.Idle = len(l.conns)
	l.mu.Unlock()
	s.dismissClient()
	s.p.settle()
}

func (l *httpServer) release() {
	_ = l.listener.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true
	for conn := range l.conns {
		_ = conn.Close()
	}
}
