package peer

import (
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// streamableServer is the peer's side of Streamable HTTP against a client.
type streamableServer struct {
	httpServer
	// lost holds the session ids that now draw 404.
	lost []string
	// parked holds, by event id, the replies that wait for the client to resume.
	parked map[string]frame
}

func newStreamableServer(s *session, listener net.Listener) *streamableServer {
	l := &streamableServer{parked: map[string]frame{}}
	l.start(s, listener, l)
	return l
}

func (l *streamableServer) takes(x *served, _ []*message) bool {
	if slices.Contains(l.lost, x.Request.Get(transcript.SessionHeader)) {
		x.refuse(http.StatusNotFound)
		return true
	}
	resumeFrom := x.Request.Get("Last-Event-ID")
	parked, resumes := l.parked[resumeFrom]
	if x.Verb != "GET" || !resumes {
		return false
	}
	delete(l.parked, resumeFrom)
	if parked.to.exchange = x; !parked.step.Has(testcase.Forever) {
		parked.step.Options = nil
	}
	l.write(parked)
	return true
}

func (l *streamableServer) acknowledge(x *served, step testcase.Step) {
	switch {
	case x.oauth != nil:
		l.s.oauth.answer(x, step)
	case x.Done():
	case x.Verb == "GET" && l.s.Modern() && len(step.Options) == 0:
		x.refuse(http.StatusMethodNotAllowed)
	case x.Verb == "GET" && !step.Has(testcase.Status) && (polls(step) || step.Is(testcase.SSE, "primed")):
		x.openListening(step, &sse.Event{Type: "message"})
	default:
		x.acknowledge(step, "", nil)
	}
}

// outlet is the exchange of the request that f answers, else that of a request in flight, else the stream that the client listens to.
func (l *streamableServer) outlet(f frame) *served {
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

func (l *streamableServer) sessionID(x *served) string {
	if len(x.Up) == 0 || x.Up[0].Method != "initialize" {
		return ""
	}
	return fmt.Sprintf("session-%d", len(l.lost)+1)
}

// takesPriming holds in 2025-11-25 only.
func (l *streamableServer) takesPriming(x *served) bool {
	if len(x.Up) > 0 && x.Up[0].Method == "initialize" {
		return l.s.offer(x.Up[0].Params) == schema.Rev20251125
	}
	return l.s.Revision == schema.Rev20251125
}

func (l *streamableServer) park(x *served, f frame) bool {
	l.parked[x.LastEventID()] = f
	return true
}

func (l *streamableServer) streamCut() {}

// listen ends the client's stream, so that it opens another.
func (l *streamableServer) listen(testcase.Step) {
	if x := l.listening(); x != nil {
		l.s.Disrupt(transcript.CutStream)
		x.end("close")
		l.s.p.await(l.s.p.Pace.Step, l.s.hasWithheld("GET"))
	}
}

func (l *streamableServer) cut(step testcase.Step) {
	s, manner := l.s, how(step)
	if s.closeOnDelete(step) {
		return
	}
	if s.Disrupt(transcript.CutStream); manner == "lose" {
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
		case manner == "lose" || listens == (manner == "stream"):
			x.end(manner)
		}
	}
}
