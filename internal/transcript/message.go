package transcript

import (
	"iter"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Kind is what a message is, judged by its members.
type Kind uint8

const (
	Junk Kind = iota
	Request
	Notification
	Response
)

// A Message is one JSON-RPC message, or a frame that holds none.
type Message struct {
	Moment
	From   Party
	Kind   Kind
	Stream *Stream // nil on stdio
	Step   int
	// Frame is the text on the wire; the messages of a batch share it.
	Frame   string
	Batched bool

	Value                     *jsontree.Value
	ID, Params, Result, Error *jsontree.Value
	Method                    string

	// Flaws are all the defects of a message of the peer, and Flaw the most basic of them. A message
	// of the target has only a Flaw of shape. Path and Why say where its shape is wrong, and how.
	Flaws     []Flaw
	Flaw      Flaw
	Path, Why string

	// Request is what a response answers, and Answers the reverse.
	Request *Message
	Answers []*Message
	// Reuses is an earlier request of the same sender with the same id.
	Reuses *Message
	// EventID is the id of the event that carried the message, and SameEventID an earlier message that had it too.
	EventID     string
	SameEventID *Message
	// Replays is set if the message came again on a resumed stream.
	Replays   *Message
	Cancelled Moment
	// Plain marks what the peer sent without any departure.
	Plain bool
	// Progress holds the notifications that named the request's token.
	Progress []*Message
	// Task is the one that the message began, names or answers about.
	Task *Task
	// Wait is for the answer, or for the end of the exchange.
	Wait Wait
	// AckWait is for the acknowledgment of a subscription.
	AckWait Wait
}

// Answer returns the first response to a request, or nil.
func (m *Message) Answer() *Message {
	if m == nil || len(m.Answers) == 0 {
		return nil
	}
	return m.Answers[0]
}

// Outcome returns the result of the first response to a request, or nil.
func (m *Message) Outcome() *jsontree.Value {
	if a := m.Answer(); a != nil {
		return a.Result
	}
	return nil
}

// Code returns the error code of a response as text, or "".
func (m *Message) Code() string {
	if m == nil {
		return ""
	}
	return m.Error.Get("code").Source()
}

// MetaPrefix starts the names that the protocol reserves in _meta.
const MetaPrefix = "io.modelcontextprotocol/"

// Meta returns a reserved member of params._meta.
func (m *Message) Meta(name string) *jsontree.Value { return m.Params.Get("_meta", MetaPrefix+name) }

// Token returns the progress token that a request offers.
func (m *Message) Token() *jsontree.Value { return m.Params.Get("_meta", "progressToken") }

// InErrorBody reports whether the message is the body of an HTTP error, which no rule of shape binds.
func (m *Message) InErrorBody() bool {
	return m.Stream != nil && m.Stream.Status >= 300 && slices.Contains(m.Stream.Down, m)
}

// IDKey returns text that is the same for ids or tokens of equal type and value.
func IDKey(id *jsontree.Value) string {
	switch {
	case id.Is(jsontree.String):
		return `"` + id.Str()
	case id.Is(jsontree.Number) && strings.ContainsAny(id.Text, ".eE-"):
		_, exponent, _ := strings.Cut(strings.ToLower(id.Text), "e")
		if len(exponent) < 4 && len(id.Text) < 100 { // larger ones take too long
			if r, ok := new(big.Rat).SetString(id.Text); ok {
				return r.RatString()
			}
		}
	}
	return id.Source()
}

// SameID reports whether two ids or tokens are present and equal.
func SameID(a, b *jsontree.Value) bool { return a != nil && b != nil && IDKey(a) == IDKey(b) }

// AlikeID is SameID, but takes 5 and "5" as one, as lax implementations do.
func AlikeID(a, b *jsontree.Value) bool {
	return a != nil && b != nil && strings.TrimPrefix(IDKey(a), `"`) == strings.TrimPrefix(IDKey(b), `"`)
}

// IsID reports whether v is a string or an integer.
func IsID(v *jsontree.Value) bool {
	return v.Is(jsontree.String) || v.Is(jsontree.Number) && !strings.ContainsAny(IDKey(v), "/.eE")
}

// HugeID reports whether id is an integer that a double cannot hold.
func HugeID(id *jsontree.Value) bool {
	if !id.Is(jsontree.Number) || !IsID(id) {
		return false
	}
	const maxSafe = "9007199254740991"
	digits := strings.TrimPrefix(IDKey(id), "-")
	return len(digits) > len(maxSafe) || len(digits) == len(maxSafe) && digits > maxSafe
}

type requestKey struct {
	from Party
	id   string
}

// Requests returns the requests of a party that have this id.
func (s *Session) Requests(from Party, id *jsontree.Value) []*Message {
	return s.requests[requestKey{from, IDKey(id)}]
}

// Record adds a frame and returns its messages. The peer passes the flaws that
// the text does not show, such as being cut short on the wire.
func (s *Session) Record(from Party, frame string, st *Stream, unseen ...Flaw) []*Message {
	return s.record(from, frame, st, "", unseen)
}

// RecordEvent adds a frame of the target that came in an event, which may have an id.
func (s *Session) RecordEvent(frame string, st *Stream, eventID string) []*Message {
	return s.record(Target, frame, st, eventID, nil)
}

func (s *Session) record(from Party, frame string, st *Stream, eventID string, unseen []Flaw) []*Message {
	var messages []*Message
	for m := range parseFrame(frame) {
		m.From, m.Stream, m.EventID, m.Step = from, st, eventID, s.t.Step
		if !s.replayed(m) {
			s.pair(m)
			s.classify(m)
		}
		if from == Peer {
			s.prove(m, unseen)
		}
		m.Moment = s.add(event{from: from, message: m})
		s.Messages = append(s.Messages, m)
		if st != nil && s.t.sideOf(from) == schema.Client {
			st.Up = append(st.Up, m)
		} else if st != nil {
			st.Down = append(st.Down, m)
		}
		if m.Replays == nil {
			s.noteCancellation(m)
			s.noteProgress(m)
			s.noteHandshake(m)
			s.noteTask(m)
		}
		messages = append(messages, m)
		if s.weigh(m); s.t.bulk > s.t.Room {
			break
		}
	}
	return messages
}

func (s *Session) replayed(m *Message) bool {
	if m.EventID == "" || m.Batched {
		return false
	}
	first := s.eventIDs[m.EventID]
	if first != nil && first.Frame == m.Frame && m.Stream.Request.Get("Last-Event-ID") != "" {
		m.Replays = first
		return true
	}
	if s.eventIDs == nil {
		s.eventIDs = map[string]*Message{}
	}
	m.SameEventID, s.eventIDs[m.EventID] = first, m
	return false
}

func (s *Session) pair(m *Message) {
	switch {
	case m.Kind == Request:
		if m.From == Target && m.Method == "initialize" {
			clear(s.requests) // a client that starts over may count from the start
		}
		key := requestKey{m.From, IDKey(m.ID)}
		if earlier := s.requests[key]; len(earlier) > 0 {
			m.Reuses = earlier[len(earlier)-1]
		}
		s.requests[key] = append(s.requests[key], m)
	case m.Kind == Response && m.ID != nil:
		best := -1
		for _, r := range s.Requests(1-m.From, m.ID) {
			score := 0
			if len(r.Answers) == 0 {
				score += 2
			}
			if r.Stream == m.Stream {
				score++
			}
			if score > best {
				best, m.Request = score, r
			}
		}
		if m.Request != nil {
			m.Request.Answers = append(m.Request.Answers, m)
		}
	}
}

func (s *Session) noteCancellation(m *Message) {
	if m.Method != "notifications/cancelled" {
		return
	}
	for _, same := range append(s.Indistinct(), s) {
		for _, r := range same.Messages {
			if r.Kind == Request && r.From == m.From && !r.Cancelled.Happened() && AlikeID(r.ID, m.Params.Get("requestId")) {
				r.Cancelled = m.Moment
			}
		}
	}
}

// Offering returns the requests of a party that have this progress token.
func (s *Session) Offering(from Party, token *jsontree.Value) []*Message {
	return s.tokens[requestKey{from, IDKey(token)}]
}

func (s *Session) noteProgress(m *Message) {
	if token := m.Token(); m.Kind == Request && token != nil {
		if s.tokens == nil {
			s.tokens = map[requestKey][]*Message{}
		}
		key := requestKey{m.From, IDKey(token)}
		s.tokens[key] = append(s.tokens[key], m)
	}
	if r := s.reportedOn(m); r != nil {
		r.Progress = append(r.Progress, m)
	}
}

// reportedOn returns the latest request whose token a progress notification names, or nil.
func (s *Session) reportedOn(m *Message) *Message {
	if m.Method != "notifications/progress" {
		return nil
	}
	if requests := s.Offering(1-m.From, m.Params.Get("progressToken")); len(requests) > 0 {
		return requests[len(requests)-1]
	}
	return nil
}

// Acknowledgment returns the notification that acknowledges a listen request, or nil.
func (s *Session) Acknowledgment(listen *Message) *Message {
	for _, m := range s.Messages {
		// One that lacks its id is another fault.
		if id := m.Meta("subscriptionId"); m.Filter() == Acknowledgment && listen.Before(m.Moment) && (id == nil || AlikeID(id, listen.ID)) {
			return m
		}
	}
	return nil
}

// Amount returns how far a progress notification says that the work has got.
func (m *Message) Amount() float64 {
	n, _ := strconv.ParseFloat(m.Params.Get("progress").Source(), 64)
	return n
}

func (s *Session) noteHandshake(m *Message) {
	if r := m.Request; r != nil && r.Answer() == m && m.Result != nil && (r.Method == "initialize" || r.Method == "server/discover") {
		s.Handshakes = append(s.Handshakes, r)
	}
}

// Depth returns how deeply the frame is nested.
func (m *Message) Depth() (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(m.Frame); i++ {
		switch c := m.Frame[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

func parseFrame(frame string) iter.Seq[*Message] {
	return func(yield func(*Message) bool) {
		v, _ := jsontree.Parse(frame) // nil if it is no JSON
		if len(v.List()) == 0 {
			yield(newMessage(frame, v, false))
		}
		for _, item := range v.List() {
			if !yield(newMessage(frame, item, true)) {
				return
			}
		}
	}
}

func newMessage(frame string, v *jsontree.Value, batched bool) *Message {
	m := &Message{Frame: frame, Value: v, Batched: batched}
	m.ID, m.Params, m.Result, m.Error = v.Get("id"), v.Get("params"), v.Get("result"), v.Get("error")
	switch method := v.Get("method"); {
	case method != nil && m.ID != nil:
		m.Kind, m.Method = Request, method.Str()
	case method != nil:
		m.Kind, m.Method = Notification, method.Str()
	case m.ID != nil || m.Result != nil || m.Error != nil:
		m.Kind = Response
	}
	return m
}

// Cacheable reports whether a complete result of the method carries cache hints in 2026-07-28.
func Cacheable(method string) bool {
	return method == "server/discover" || method == "resources/read" ||
		slices.Contains([]string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"}, method)
}

// Tag returns the nth mark for a reply of the peer.
func Tag(n int) string { return "reply-" + strconv.Itoa(n) + "-" }

// TagPattern finds the marks that Tag makes.
var TagPattern = regexp.MustCompile(`reply-\d+-`)
