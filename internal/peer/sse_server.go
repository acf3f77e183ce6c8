package peer

import (
	"net"
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// LegacyEndpoint is where the peer takes POSTs on the legacy transport.
const LegacyEndpoint = "/messages?session=1"

// sseServer is the peer's side of the legacy HTTP+SSE pair against a client.
type sseServer struct{ httpServer }

func newSSEServer(s *session, listener net.Listener) *sseServer {
	l := &sseServer{}
	l.start(s, listener, l)
	return l
}

func (l *sseServer) takes(x *served, messages []*message) bool {
	if x.Verb == "POST" && (x.Path != LegacyEndpoint || l.listening() == nil) {
		x.refuse(http.StatusNotFound)
		return true
	}
	if slices.ContainsFunc(messages, isRequest) && !l.statusComing(messages[0].Method) {
		l.acknowledge(x, testcase.Step{})
	}
	return false
}

// statusComing reports whether a step will want to answer the POST itself.
func (l *sseServer) statusComing(method string) bool {
	p := l.s.p
	for i, step := range p.steps {
		forMethod := step.Method == method || step.Method == testcase.AnyMethod
		if step.Has(testcase.Status) && forMethod && (!p.played[i] || step.Has(testcase.Forever)) {
			return true
		}
	}
	return false
}

// acknowledge gives a POST a body, as most servers do.
func (l *sseServer) acknowledge(x *served, step testcase.Step) {
	if x.oauth != nil {
		l.s.oauth.answer(x, step)
		return
	}
	x.acknowledge(step, "Accepted", &sse.Event{Type: "endpoint", Data: LegacyEndpoint})
}

func (l *sseServer) write(f frame) []*message {
	if f.to != nil && f.to.exchange != nil && !f.to.exchange.Answered.Happened() {
		if l.acknowledge(f.to.exchange, f.step); !f.to.exchange.Accepted() {
			return nil
		}
	}
	return l.httpServer.write(f)
}

func (l *sseServer) outlet(frame) *served      { return l.listening() }
func (l *sseServer) sessionID(*served) string  { return "" }
func (l *sseServer) takesPriming(*served) bool { return false }
func (l *sseServer) park(*served, frame) bool  { return false }
func (l *sseServer) listen(testcase.Step)      {}

// streamCut ends the session, which is its stream.
func (l *sseServer) streamCut() { l.s.Once(&l.s.Left) }

func (l *sseServer) cut(step testcase.Step) {
	if l.s.closeOnDelete(step) {
		return
	}
	l.s.Disrupt(transcript.CutStream)
	l.streamCut()
	for _, x := range l.exchanges {
		if how(step) == "lose" && !x.Done() && !x.Answered.Happened() {
			x.refuse(http.StatusNotFound)
		} else {
			x.end(how(step))
		}
	}
}
