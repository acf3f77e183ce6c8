package peer

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// httpServer is what the peer's two HTTP transports share against a client: connections and exchanges.
type httpServer struct {
	s         *session
	listener  net.Listener
	exchanges []*served
	eventIDs  int
	// responder is the transport that is built on this.
	responder responder

	mu       sync.Mutex
	conns    map[net.Conn]bool
	released bool
}

// A responder says how a transport answers HTTP requests.
type responder interface {
	// takes deals with a request that only this transport knows what to do with, and reports whether it did.
	takes(x *served, messages []*message) bool
	// acknowledge answers an exchange that is owed no message.
	acknowledge(x *served, step testcase.Step)
	// outlet picks the exchange for a frame, or nil.
	outlet(f frame) *served
	// sessionID returns the id that the response to x gives out, or "".
	sessionID(x *served) string
	// takesPriming reports whether the client has to take an event with an id and no data on x.
	takesPriming(x *served) bool
	// park keeps a reply back until the client resumes x, and reports whether the transport can.
	park(x *served, f frame) bool
	// streamCut is told that the peer has cut an event stream.
	streamCut()
}

func (l *httpServer) start(s *session, listener net.Listener, r responder) {
	l.s, l.listener, l.responder, l.conns = s, listener, r, map[net.Conn]bool{}
	s.oauth = newOAuthServer(s, "http://"+listener.Addr().String())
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
}

// tlsHandshake is the first byte of a TLS connection.
const tlsHandshake = "\x16"

// serve reads requests by hand, so that steps can answer in ways that net/http's server would not.
func (l *httpServer) serve(conn net.Conn) {
	s, in, out := l.s, newHeadReader(conn), wire.NewOutbox(conn)
	var current *served
	for {
		lift := in.limitHead()
		if first, _ := in.Peek(1); string(first) == tlsHandshake {
			break // in memory an https URL leads here too, and the client would wait for ever
		}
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
			if !l.released && s.hear() && !s.oauth.takes(x, r, body.String()) {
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
	switch {
	case strings.Contains(x.Path, "/.well-known/"):
		x.refuse(http.StatusNotFound)
	case l.responder.takes(x, messages):
	case x.Verb == "GET" || x.Verb == "DELETE":
		s.arrive(&inbound{method: x.Verb, exchange: x}, nil)
	case x.Verb != "POST":
		x.refuse(http.StatusMethodNotAllowed)
	case slices.ContainsFunc(messages, isRequest):
		s.receive(messages, x)
	default:
		s.receive(messages, x)
		s.arrive(&inbound{method: messages[0].Method, exchange: x}, nil)
	}
}

func isRequest(m *message) bool { return m.Kind == transcript.Request }

// listening returns the client's open GET stream, or nil.
func (l *httpServer) listening() *served {
	for _, x := range slices.Backward(l.exchanges) {
		if x.Verb == "GET" && x.streaming && !x.Done() {
			return x
		}
	}
	return nil
}

func (l *httpServer) settled(m *message) bool { return l.s.answered(m) }
func (l *httpServer) abandon(*message) bool   { return false }

// prepare gets the client to make a request, if there is no stream to write on.
func (l *httpServer) prepare() {
	s := l.s
	switch {
	case l.responder.outlet(frame{}) != nil:
	case s.p.Profile.Undriven:
		s.catch(testcase.AnyMethod)
	case s.usable() && l.responder.outlet(frame{}) == nil:
		s.plainCallOf("tools/call", testcase.Option{Key: testcase.Hold})
	}
}

func (l *httpServer) write(f frame) []*message {
	x := l.responder.outlet(f)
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

// closeOnDelete plays cut how=delete, and reports whether the step is that.
func (s *session) closeOnDelete(step testcase.Step) bool {
	if how(step) == "delete" && s.usable() {
		s.closeClient()
	}
	return how(step) == "delete"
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
