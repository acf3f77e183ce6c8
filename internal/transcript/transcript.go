// Package transcript records all that passes between the peer and a target, and
// classes each message. It draws no conclusions; package rules does.
package transcript

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Party is one end of the wire.
type Party uint8

const (
	Peer Party = iota
	Target
)

// A Moment is a point in a transcript. The zero Moment means "never".
type Moment struct {
	Seq int
	At  time.Duration
}

// Happened reports whether m is a real moment.
func (m Moment) Happened() bool { return m.Seq > 0 }

// Before reports whether m happened, and other later or never.
func (m Moment) Before(other Moment) bool {
	return m.Happened() && (!other.Happened() || m.Seq < other.Seq)
}

// A Transcript is the record of one case.
type Transcript struct {
	Profile  *profile.Profile
	Sessions []*Session
	// Traits are the case's departures from correct behaviour, in coarse words.
	Traits  []string
	Crashes []Crash
	// UntidyExit is how a stdio server failed after the peer had closed its pipes, if it did.
	UntidyExit *Crash
	Leaks      []Leak
	// Spinning and Deadlocked are the stacks of a goroutine that computes, or waits for a lock, without end.
	Spinning, Deadlocked []finding.Frame
	// Waiting is the stack of the code that an overdue answer was waiting for, if that is known.
	Waiting []finding.Frame
	// Virtual says that the case ran on the virtual clock.
	Virtual bool
	// Flood is set when there was more traffic than the peer takes, and the case was cut short.
	Flood Moment
	// Bulky says that it was cut short for the size of its messages, which may take up Room.
	Bulky bool
	Room  int
	// Twins are runs of the same case without its re-encodings. Racy says that its steps overlap in time.
	Twins []*Transcript
	Racy  bool
	// Schema, if set, stands in for the built-in description of its revision.
	Schema *schema.Protocol
	// Routine marks what is recorded now as the peer's ordinary behaviour.
	Routine bool
	// Step is the index of the step being played, or -1.
	Step int
	// Watch sees each line of the dialogue as it happens, for a process that may die.
	Watch func(Turn)

	events []event
	start  time.Time
	// askedBulk is the part of bulk that the peer sent, or got as a first answer.
	bulk, askedBulk int
}

// A Crash is a panic, fatal error, data race or death of a process.
type Crash struct {
	// Kind is a class such as "nil-dereference"; Text is what was printed.
	Kind, Title, Text string
	Stack             []finding.Frame
	// Status says how a process ended, as a word for a key: "status:1" or "signal:segv".
	Status string
}

// A Leak is something of the target's that outlived the case.
type Leak struct {
	Kind  string // "goroutine", "body", "connection" or "process"
	Place string
	Count int
	Stack []finding.Frame
}

// New starts a transcript now.
func New(p *profile.Profile) *Transcript {
	return &Transcript{Profile: p, Step: -1, Room: MaxBulk, start: time.Now(), events: make([]event, 0, 32)}
}

// Edited is the trait of a message that was changed after it was made.
const Edited = "edited"

// AddTrait notes departures.
func (t *Transcript) AddTrait(traits ...string) {
	for _, trait := range traits {
		if trait != "" && !slices.Contains(t.Traits, trait) {
			t.Traits = append(t.Traits, trait)
		}
	}
}

// Spellings returns the traits that respell what the peer sent.
func (t *Transcript) Spellings() (traits []string) {
	for _, trait := range t.Traits {
		if kind, _, _ := strings.Cut(trait, ":"); slices.Contains([]string{"enc", "sse", "respell", "split", "as"}, kind) {
			traits = append(traits, trait)
		}
	}
	return traits
}

// Main returns the session in which the steps were played, or nil.
func (t *Transcript) Main() *Session {
	if i := slices.IndexFunc(t.Sessions, func(s *Session) bool { return s.Role == Main }); i >= 0 {
		return t.Sessions[i]
	}
	return nil
}

// Sent counts the messages that the peer sent, in twins too.
func (t *Transcript) Sent() (n int) {
	for _, s := range t.Sessions {
		for _, m := range s.Messages[s.inherited:] {
			if m.From == Peer {
				n++
			}
		}
	}
	for _, twin := range t.Twins {
		n += twin.Sent()
	}
	return n
}

// Protocol returns the description of a revision.
func (t *Transcript) Protocol(rev schema.Revision) *schema.Protocol {
	if t.Schema != nil && t.Schema.Revision() == rev {
		return t.Schema
	}
	return schema.For(rev)
}

// A Role is what a session is for.
type Role string

const (
	Main      Role = "main"
	Bystander Role = "bystander" // opened before the steps, probed after them
	Fresh     Role = "fresh"     // opened after them
)

// A Session is one connection to a server, or the life of one client.
type Session struct {
	Role Role
	// Revision is the one asked for, until a handshake settles on another.
	Revision schema.Revision
	// ID is the Mcp-Session-Id in force.
	ID       string
	Messages []*Message
	Streams  []*Stream
	Calls    []*Call

	Ready Moment // the handshake ended well
	// Spoiled is the peer's first invalid or irregular input. After it the target
	// may close or stay silent, and may echo what it was sent.
	Spoiled Moment
	Flaw    Flaw     // of that input
	Flaws   []string // the classes of all such inputs
	// Disrupted is the peer's first legal but rough act, such as an HTTP error or a cut stream.
	Disrupted Moment
	Left      Moment // the peer ended the session
	Closed    Moment // the target did
	ClosedHow string
	Teardown  Moment // the peer began to say goodbye
	// Lingers is set if the target was still running, long after the peer had left.
	Lingers Moment
	// Cleanup is the time from Teardown until the target had let go.
	Cleanup time.Duration
	// Greeting is how a handshake without any departure went, if there was one.
	Greeting *Probe
	// SecondTry marks a session that was opened, after a quiet wait, because the greeting of the one before had failed.
	SecondTry bool
	Probe     *Probe
	// Connections counts those that a client opened, and Idle the ones that it never used again nor closed.
	Connections, Idle int

	t *Transcript
	// inherited counts the messages that Continue copied from an earlier case.
	inherited int
	requests  map[requestKey][]*Message
	eventIDs  map[string]*Message
}

// NewSession adds a session.
func (t *Transcript) NewSession(role Role, rev schema.Revision) *Session {
	s := &Session{Role: role, Revision: rev, t: t, requests: map[requestKey][]*Message{}}
	t.Sessions = append(t.Sessions, s)
	return s
}

// Continue adds a session that goes on from one of an earlier case, with its handshake.
func (t *Transcript) Continue(old *Session) *Session {
	s := t.NewSession(Main, old.Revision)
	routine := t.Routine
	t.Routine = true
	for _, m := range old.Messages {
		if m.Before(old.Ready) {
			s.Record(m.From, m.Value.Source(), nil, Intact)
		}
	}
	s.Ready, s.inherited, t.Routine = s.Mark(), len(s.Messages), routine
	return s
}

// Modern reports whether the session speaks a revision without a handshake.
func (s *Session) Modern() bool { return s.Revision >= schema.Rev20260728 }

// Spoil records that the peer sent something with a flaw.
func (s *Session) Spoil(flaw Flaw) {
	s.t.AddTrait(flaw.Class())
	if !slices.Contains(s.Flaws, flaw.Class()) && !s.Closed.Happened() {
		s.Flaws = append(s.Flaws, flaw.Class())
	}
	if !s.Spoiled.Happened() {
		s.Spoiled, s.Flaw = s.Mark(), flaw
	}
}

// Once sets a moment of the session, unless it is set.
func (s *Session) Once(m *Moment) {
	if !m.Happened() {
		*m = s.Mark()
	}
}

// Over reports whether either side has ended the session.
func (s *Session) Over() bool { return s.Left.Happened() || s.Closed.Happened() }

// Calm reports whether the peer had done nothing invalid or rough by the moment m, or at all if m is zero.
func (s *Session) Calm(m Moment) bool {
	return !s.Spoiled.Before(m) && !s.Disrupted.Before(m) && !s.Left.Before(m)
}

// A Stream is one HTTP exchange.
type Stream struct {
	Number     int
	Verb, Path string
	Request    http.Header
	Opened     Moment
	// Altered names the headers that the peer changed, or "verb", "status" or "cut".
	Altered []string

	Status   int
	Response http.Header
	Answered Moment
	// Body is a response body that is no event stream.
	Body   string
	Events []StreamEvent
	// Up are the messages of the request, and Down those of the response.
	Up, Down []*Message

	Ended   Moment
	EndedBy Party
	Broken  bool // it ended in an error, and not at the end of the body
	// Overdue is set when the peer waited all it would for the end.
	Overdue            bool
	Resumes, ResumedBy *Stream
}

// A StreamEvent is one block of an event stream.
type StreamEvent struct {
	sse.Event
	Moment
}

// Accepted reports whether the status is 2xx.
func (st *Stream) Accepted() bool { return st.Status/100 == 2 }

// Done reports whether the exchange has ended.
func (st *Stream) Done() bool { return st.Ended.Happened() }

// Last returns the end of the chain of resumptions.
func (st *Stream) Last() *Stream {
	for st.ResumedBy != nil {
		st = st.ResumedBy
	}
	return st
}

// LastEventID returns the id that a client would resume from.
func (st *Stream) LastEventID() string {
	for _, e := range slices.Backward(st.Events) {
		if e.HasID {
			return e.ID
		}
	}
	if st.Resumes != nil {
		return st.Request.Get("Last-Event-ID")
	}
	return ""
}

// Retry returns the reconnection time that the stream set last.
func (st *Stream) Retry() (time.Duration, bool) {
	for _, e := range slices.Backward(st.Events) {
		if d, err := time.ParseDuration(e.Retry + "ms"); err == nil {
			return d, true
		}
	}
	return 0, false
}

// Pseudo-methods of a Call.
const (
	Connect = "connect"
	Close   = "close"
)

// A Call is one use of the client under test.
type Call struct {
	Method, Params string
	Step           int
	Started        Moment
	Timeout        time.Duration
	// Requests are the messages that the call put on the wire.
	Requests  []*Message
	Cancelled Moment

	Returned    Moment
	Result, Err string
	Failed      bool
	Unsupported bool
	// Overdue is set when the call was still running long after its deadline, at Late.
	Overdue bool
	Late    Moment
}

// TimedOut reports whether the call failed, and no sooner than its deadline.
func (c *Call) TimedOut() bool {
	return c.Failed && !c.Cancelled.Happened() && c.Returned.At-c.Started.At >= c.Timeout
}
