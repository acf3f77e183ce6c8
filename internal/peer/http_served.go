package peer

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// served is one HTTP request of a client, and the peer's response to it.
type served struct {
	*transcript.Stream
	l    *httpServer
	conn net.Conn
	out  *wire.Outbox
	// streaming is set once the response is an event stream, and begun once that has bytes.
	streaming, begun bool
	// midEvent is set while the last bytes sent did not end an event.
	midEvent bool
	// stalled is set when the response has stopped in the middle, for good.
	stalled bool
	// oauth is set, in place of Stream, for a request that is part of a sign-in.
	oauth *transcript.OAuthExchange
}

// respond records the head of the response, and returns it for writing. A length below zero makes it chunked.
func (x *served) respond(status int, mediaType string, length int, step testcase.Step) string {
	s := x.l.s
	header := http.Header{}
	if mediaType != "" {
		header.Set("Content-Type", mediaType)
	}
	if id := x.l.responder.sessionID(x); id != "" {
		s.ID = id
		header.Set(transcript.SessionHeader, s.ID)
	}
	if x.Altered = s.alterHeaders(header, step); len(x.Altered) > 0 {
		s.Spoil(transcript.BadHTTP)
	}
	if slices.Contains(x.Altered, "Www-Authenticate") {
		s.oauth.confineHeaders(header, []string{"Www-Authenticate"})
	}
	if other := step.Int(testcase.Status, status); other != status {
		status, x.Altered = other, append(x.Altered, "status")
		if s.Disrupt(transcript.ErrorStatus); status == http.StatusNotFound && s.ID != "" {
			s.Once(&s.Left) // that is how a server says that the session is over
		} else if status < 400 {
			s.Spoil(transcript.BadHTTP)
		}
	}
	if length < 0 && status != http.StatusNoContent {
		header.Set("Transfer-Encoding", "chunked")
	} else if status != http.StatusNoContent {
		header.Set("Content-Length", strconv.Itoa(length))
	}
	if status == http.StatusNoContent { // what follows would be read as the next response
		header.Set("Connection", "close")
	}
	s.Respond(self, x.Stream, status, header)
	s.oauth.running = s.oauth.running || x.Unauthorized() && s.p.Profile.SignIn != ""
	s.showSpelling(header, step)
	return head(fmt.Sprintf("HTTP/1.1 %d %s", status, http.StatusText(status)), header, step)
}

func (x *served) refuse(status int) { x.writePlain(status, http.StatusText(status), testcase.Step{}) }

func (x *served) writePlain(status int, body string, step testcase.Step) {
	mediaType := ""
	if body != "" {
		mediaType = "text/plain"
	}
	x.out.Write(x.respond(status, mediaType, len(body), step) + body)
	x.l.s.End(self, x.Stream, false)
}

// acknowledge answers an exchange that is owed no message. accepted is the body for a POST,
// and first the event with which a GET's stream opens, if there is one.
func (x *served) acknowledge(step testcase.Step, accepted string, first *sse.Event) {
	body := ""
	if step.Form == testcase.Bytes {
		body = step.Data
	}
	switch {
	case x.Done():
	case x.Verb == "GET" && !step.Has(testcase.Status):
		x.openListening(step, first)
	case step.Has(testcase.CutAt):
		x.l.s.Disrupt(transcript.CutStream)
		x.end(map[bool]string{true: "stall", false: "reset"}[how(step) == "stall"])
	case x.Verb == "POST":
		x.writePlain(http.StatusAccepted, cmp.Or(accepted, body), step)
	default:
		x.writePlain(http.StatusOK, body, step)
	}
}

func (x *served) openListening(step testcase.Step, first *sse.Event) {
	s := x.l.s
	x.startEvents(step)
	data := ""
	if step.Form == testcase.Bytes {
		data = step.Data
		s.Say(self, "writes %q", data)
		s.Spoil(transcript.BadFraming)
	}
	if first != nil {
		data += x.frameEvent(*first, step)
	}
	if x.writeStream(data, step) && polls(step) {
		s.Disrupt(transcript.CutStream)
		x.end("close")
	}
}

func (x *served) startEvents(step testcase.Step) {
	if !x.streaming {
		x.streaming = true
		x.out.Write(x.respond(http.StatusOK, typeEvents, -1, step.Without(func(o testcase.Option) bool { return o.Key == testcase.Status })))
	}
}

func polls(step testcase.Step) bool {
	return step.Is(testcase.SSE, "poll") || step.Is(testcase.SSE, "poll-retry")
}

// frameEvent records an event, and returns it in the step's framing.
func (x *served) frameEvent(e sse.Event, step testcase.Step) string {
	l, s := x.l, x.l.s
	var forms []string
	for _, o := range step.Options {
		if o.Key == testcase.SSE {
			forms = append(forms, o.Value)
		}
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(forms, name) })
	}
	if has("id") || e.Data == "" && has("primed", "poll", "poll-retry") {
		l.eventIDs++
		e.ID, e.HasID = "event-"+strconv.Itoa(l.eventIDs), true
	}
	if has("retry", "poll-retry") {
		e.Retry = "300"
	}
	if has("unended", "mistyped", "capital") {
		s.Spoil(transcript.BadFraming)
	}
	unexpectedPriming := e.Data == "" && e.HasID && !l.responder.takesPriming(x)
	if unexpectedPriming || e.Type == "endpoint" && has("other-event") {
		s.Spoil(transcript.StrayEvent)
	}
	text := sse.Frame(e, forms, !x.begun)
	at := s.Mark()
	if len(forms) > 0 {
		at = s.Say(self, "event on #%d: %q", x.Number, text)
	}
	x.begun, x.Events = true, append(x.Events, transcript.StreamEvent{Event: e, Moment: at})
	return text
}

// writeStream writes to the event stream, and reports whether it was whole.
func (x *served) writeStream(data string, step testcase.Step) bool {
	data, isCut := cutShort(data, step)
	x.l.s.writeSplit(x.out, data, step, chunk)
	if x.begun = x.begun || data != ""; isCut {
		x.cutOff(len(data), step)
	}
	return !isCut
}

func (x *served) cutOff(after int, step testcase.Step) {
	s := x.l.s
	s.Say(self, "stops the response to #%d after %d bytes", x.Number, after)
	x.Altered = append(x.Altered, "cut")
	s.Disrupt(transcript.CutStream)
	x.l.responder.streamCut()
	x.end(how(step))
}

// writeEvent sends a frame as an event. If it is the last that the stream owes, the stream ends.
func (x *served) writeEvent(f frame, last bool) (sent []*message) {
	l, s := x.l, x.l.s
	x.startEvents(f.step)
	if f.step.Has(testcase.Bare) {
		s.Say(self, "writes into the stream: %q", f.text)
		s.Spoil(transcript.BadFraming)
		x.writeStream(f.text, f.step)
		x.midEvent = true
		return nil
	}
	data := ""
	if x.midEvent && len(f.step.Options) == 0 && f.step.Form == testcase.Plain {
		data = "\n\n" // a correct peer starts an event of its own
	}
	x.midEvent = f.step.Is(testcase.SSE, "unended")
	if polling := polls(f.step) && last; polling || f.step.Is(testcase.SSE, "primed") {
		data += x.frameEvent(sse.Event{}, f.step)
		if polling && l.responder.park(x, f) {
			s.Disrupt(transcript.CutStream) // a client need not resume
			if x.writeStream(data, f.step) {
				x.end("close")
			}
			return nil
		}
	}
	data += x.frameEvent(sse.Event{Type: "message", Data: f.text}, f.step)
	if len(x.Altered) > 0 || s.Had(transcript.BadFraming) {
		f = f.with(transcript.BadFraming)
	}
	if kept, isCut := cutShort(data, f.step); !isCut {
		sent = s.Record(self, f.text, x.Stream, f.flaws...)
	} else if len(kept) > strings.LastIndex(data, "}") && len(kept) > 0 { // a lax reader will act on it
		s.Record(self, f.text, x.Stream, transcript.BadFraming)
	}
	if x.writeStream(data, f.step) && last && !slices.ContainsFunc(x.Up[min(1, len(x.Up)):], unanswered) {
		x.end("close")
	}
	return sent
}

func unanswered(m *message) bool { return m.Kind == transcript.Request && m.Answer() == nil }

// statusFor returns the status that goes with an answer. A server of 2026-07-28 gives some errors their
// own, and an older one refuses a request of that revision for its version header.
func (x *served) statusFor(f frame) int {
	s := x.l.s
	if len(x.Up) == 0 || x.Up[0].Meta("protocolVersion") == nil || f.more {
		return http.StatusOK
	}
	answer, _ := jsontree.Parse(f.text)
	switch code := answer.Get("error", "code").Source(); {
	case code != "" && !s.Modern() && x.Up[0].Method == "server/discover":
		return http.StatusBadRequest
	case code == "-32601" && s.Modern():
		return http.StatusNotFound
	case s.Modern() && slices.Contains([]string{"-32020", "-32021", "-32022"}, code):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// writeBody sends a frame as the whole response.
func (x *served) writeBody(f frame) (sent []*message) {
	s, length, wrap := x.l.s, len(f.text), asIs
	if f.step.Is(testcase.Respell, "chunked") {
		length, wrap = -1, chunk
	}
	x.out.Write(x.respond(x.statusFor(f), typeJSON, length, f.step))
	data, isCut := cutShort(f.text, f.step)
	if len(x.Altered) > 0 && x.Accepted() {
		f = f.with(transcript.BadHTTP)
	}
	if !isCut {
		sent = s.Record(self, f.text, x.Stream, f.flaws...)
	}
	x.l.s.writeSplit(x.out, data, f.step, wrap)
	if isCut {
		x.cutOff(len(data), f.step)
		return nil
	}
	if length < 0 {
		x.out.Write(lastChunk)
	}
	s.End(self, x.Stream, false)
	return sent
}

// end finishes the response in one of the manners of a cut step.
func (x *served) end(manner string) {
	switch {
	case x.Done():
		return
	case manner == "stall":
		x.stalled = true
		return
	case manner == "reset":
		x.out.Then(func() { wire.Reset(x.conn) })
	case manner == "half" || x.Answered.Happened() && !x.streaming:
		x.out.Then(func() { _ = x.conn.Close() })
	default:
		x.startEvents(testcase.Step{})
		x.out.Write(lastChunk)
		x.l.s.End(self, x.Stream, false)
	}
	x.l.s.End(self, x.Stream, true)
}
