package transcript

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Role is what a session is for.
type Role string

const (
	Main      Role = "main"
	Second    Role = "second" // the further clients of the steps
	Third     Role = "third"
	Bystander Role = "bystander" // opened before the steps, probed after them
	Fresh     Role = "fresh"     // opened after them
)

// A Session is one connection to a server, or the life of one client.
type Session struct {
	Role Role
	// User says whose credentials the session's requests carry: 0 for the first user, 1 for the second.
	User int
	// Revision is the one asked for, until a handshake settles on another.
	Revision schema.Revision
	// ID is the Mcp-Session-Id in force.
	ID       string
	Messages []*Message
	Streams  []*Stream
	Calls    []*Call
	// Handshakes are the initialize and server/discover requests that got a result.
	Handshakes []*Message

	Tasks []*Task
	// TasksExtension says that the target has shown to have that extension of 2026-07-28.
	TasksExtension bool

	Walks        []*Walk
	Expectations []Expectation
	// BadInputs and Disruptions are all that the peer did which a correct and gentle peer would not.
	BadInputs   []BadInput
	Disruptions []Disruption

	Ready     Moment // the handshake ended well
	Left      Moment // the peer ended the session
	Closed    Moment // the target did
	ClosedHow string
	Teardown  Moment // the peer began to say goodbye
	// Lingers is the wait for a target that had nothing left to do but finish.
	Lingers Wait
	// Greeting is how a handshake without any departure went, if there was one.
	Greeting *Probe
	// SecondTry marks a session that was opened, after a quiet wait, because the greeting of the one before had failed.
	SecondTry bool
	Probe     *Probe
	// Idle counts the connections that a client had open when it was dismissed.
	Idle int
	// OAuth is how a client signed in.
	OAuth OAuth

	index
}

// An index is what a session needs to link each new message to the earlier ones.
type index struct {
	t *Transcript
	// inherited counts the messages that Continue copied from an earlier case.
	inherited        int
	requests, tokens map[requestKey][]*Message
	eventIDs         map[string]*Message
}

// A BadInput is something that the peer sent and that is not legal.
type BadInput struct {
	Moment
	// Flaws are all of its defects, the most basic first.
	Flaws []Flaw
	// Message and Stream say what it was. Both are nil for a defect of framing.
	Message *Message
	Stream  *Stream
}

// A Disruption is a legal but rough act of the peer, or a server's request for a pause.
type Disruption struct {
	Moment
	Act Act
}

// An Act is a kind of disruption.
type Act uint8

const (
	CutStream      Act = iota // a stream or connection was ended early
	ErrorStatus               // a client was answered with another HTTP status than the usual one
	Ignored                   // a ping or an HTTP request was never answered
	StoppedReading            // the peer let the target's output pile up
	Burst                     // many messages were sent at once
	Throttled                 // the server asked for a pause
	Borrowed                  // another client used the session's id
)

// NewSession adds a session.
func (t *Transcript) NewSession(role Role, rev schema.Revision) *Session {
	s := &Session{Role: role, Revision: rev, index: index{t: t, requests: map[requestKey][]*Message{}}}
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
			s.Record(m.From, m.Value.Source(), nil)
		}
	}
	s.Ready, s.inherited, t.Routine = s.Mark(), len(s.Messages), routine
	return s
}

// Modern reports whether the session speaks a revision without a handshake.
func (s *Session) Modern() bool { return s.Revision >= schema.Rev20260728 }

// Handshake returns the latest request that opened the session in its era, or nil.
func (s *Session) Handshake() *Message {
	for _, m := range slices.Backward(s.Handshakes) {
		if (m.Method == "server/discover") == s.Modern() {
			return m
		}
	}
	return nil
}

// Capabilities returns what a side declared in the handshake, or nil.
func (s *Session) Capabilities(side schema.Side) *jsontree.Value {
	switch shake := s.Handshake(); {
	case shake == nil:
		return nil
	case side == schema.Server:
		return shake.Outcome().Get("capabilities")
	case s.Modern():
		return shake.Meta("clientCapabilities")
	default:
		return shake.Params.Get("capabilities")
	}
}

// Spoil records a defect of the peer's that lies in no message.
func (s *Session) Spoil(flaw Flaw) { s.addBadInput(BadInput{Flaws: []Flaw{flaw}}) }

func (s *Session) addBadInput(bad BadInput) {
	s.t.AddTrait(bad.Flaws[0].Class())
	bad.Moment = s.Mark()
	s.BadInputs = append(s.BadInputs, bad)
}

// Spoiled returns the moment of the first bad input.
func (s *Session) Spoiled() Moment {
	if len(s.BadInputs) == 0 {
		return Moment{}
	}
	return s.BadInputs[0].Moment
}

// Had reports whether some bad input had the flaw.
func (s *Session) Had(flaw Flaw) bool {
	return slices.ContainsFunc(s.BadInputs, func(bad BadInput) bool { return slices.Contains(bad.Flaws, flaw) })
}

// FlawClasses names the bad inputs that the target lived to see, each by its most basic defect.
func (s *Session) FlawClasses() (classes []string) {
	for _, bad := range s.BadInputs {
		if class := bad.Flaws[0].Class(); bad.Before(s.Closed) && !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	return classes
}

// Disrupt records the first act of each kind.
func (s *Session) Disrupt(act Act) {
	if !slices.ContainsFunc(s.Disruptions, func(d Disruption) bool { return d.Act == act }) {
		s.Disruptions = append(s.Disruptions, Disruption{s.Mark(), act})
	}
}

// Disrupted returns the moment of the first disruption.
func (s *Session) Disrupted() Moment {
	if len(s.Disruptions) == 0 {
		return Moment{}
	}
	return s.Disruptions[0].Moment
}

// Once sets a moment of the session, unless it is set.
func (s *Session) Once(m *Moment) {
	if !m.Happened() {
		*m = s.Mark()
	}
}

// Over reports whether either side has ended the session.
func (s *Session) Over() bool { return s.Left.Happened() || s.Closed.Happened() }
