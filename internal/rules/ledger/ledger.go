// Package ledger decides whether a rule applies at a point in a session, from the transcript alone.
//
// For example, a server must answer a request, but not if the request was cancelled or mcpfuzz had
// sent invalid input. Such a duty is an obligation, the request is its [Subject], and the conditions
// are its [Terms]. If they all hold, the obligation is [Owed]. If one does not, the target is
// [Released] from it, or it is [Unknown] whether it applies. Only an owed obligation can give a finding.
package ledger

import (
	"math/bits"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

type (
	message = transcript.Message
	stream  = transcript.Stream
	moment  = transcript.Moment
)

// A Status says whether an obligation binds the target.
type Status uint8

const (
	Owed     Status = iota
	Released        // something has happened that lets the target off
	Unknown         // the transcript does not show whether it is owed
)

func (s Status) String() string { return [...]string{"owed", "released", "unknown"}[s] }

// An Entry is the status of one obligation, and the reason if it is not owed.
type Entry struct {
	Status Status
	Reason string
}

// Terms are the conditions of an obligation.
type Terms struct {
	Needs Need
	// Defect, if set, has to be the only defect of the subject, and of all that the peer had sent.
	Defect transcript.Flaw
}

// A Subject is what an obligation is about. With no field set, it is the session as a whole.
type Subject struct {
	// Message is the message itself, or the latest request of a call.
	Message *message
	// Stream is the exchange itself, or the one that carried the message or probe.
	Stream *stream
	Call   *transcript.Call
	Probe  *transcript.Probe
	OAuth  *transcript.OAuthExchange

	// began is when the subject came up, and settled the moment up to which the peer's conduct bears on it.
	began, settled moment
	// met holds those of the known conditions that hold.
	known, met Need
}

// A Kind is a kind of subject.
type Kind uint8

const (
	Outputs   Kind = iota // the target's messages, less replays and the bodies of HTTP errors
	Inputs                // the peer's messages
	Exchanges             // HTTP requests, with their responses
	Calls                 // uses of a client
	Probes                // the probe
	Greetings             // the plain handshake
	SignIns               // a client's requests as it signs in, and those that need its token
	Whole                 // the session
	kinds
)

// A Ledger holds the obligations of one session.
type Ledger struct {
	*transcript.Session
	Case *transcript.Transcript
	// Said are the messages of the Outputs, and Asked the peer's requests.
	Said, Asked []*message

	spoiled, disrupted moment
	subjects           [kinds][]Subject
}

// Of returns the ledger of a session as it stands.
func Of(t *transcript.Transcript, s *transcript.Session) *Ledger {
	l := &Ledger{Session: s, Case: t, spoiled: s.Spoiled(), disrupted: s.Disrupted()}
	for _, m := range s.Messages {
		switch {
		case m.Replays != nil:
		case m.From == transcript.Target && !m.InErrorBody():
			l.Said = append(l.Said, m)
		case m.From == transcript.Peer && m.Kind == transcript.Request:
			l.Asked = append(l.Asked, m)
		}
	}
	if t.Upstream != nil && t.Upstream.Main() != nil {
		l.inherit(t.Upstream.Main())
	}
	if len(t.Sessions) > 1 {
		l.share()
	}
	return l
}

// inherit lets a proxy off for what was done to it on its other side. The two
// transcripts share no order, so all of that counts from the start.
func (l *Ledger) inherit(upstream *transcript.Session) {
	start := moment{Seq: 1}
	if upstream.Spoiled().Happened() {
		l.spoiled = start
	}
	if upstream.Disrupted().Happened() || upstream.Left.Before(upstream.Teardown) {
		l.disrupted = start
	}
}

// IsServer reports whether the target is a server.
func (l *Ledger) IsServer() bool { return l.Case.Profile.Side == schema.Server }

func (l *Ledger) over(via profile.Transport) bool { return l.Case.Profile.Transport == via }

// Subjects returns the subjects of a kind, in order.
func (l *Ledger) Subjects(kind Kind) []Subject {
	if l.subjects[kind] == nil {
		l.subjects[kind] = l.list(kind)
	}
	return l.subjects[kind]
}

func (l *Ledger) list(kind Kind) []Subject {
	all := make([]Subject, 0, [kinds]int{Outputs: len(l.Said), Inputs: len(l.Asked) + 1, Exchanges: len(l.Streams), Calls: len(l.Calls)}[kind])
	switch kind {
	case Outputs:
		for _, m := range l.Said {
			all = append(all, Subject{Message: m, Stream: m.Stream, began: m.Moment, settled: m.Moment})
		}
	case Inputs:
		for _, m := range l.Messages {
			if m.From == transcript.Peer {
				all = append(all, l.input(m))
			}
		}
	case Exchanges:
		for _, st := range l.Streams {
			settled := st.Opened
			if l.IsServer() {
				settled = l.byTeardown(st.Opened, st.Answered)
			}
			all = append(all, Subject{Stream: st, began: st.Opened, settled: settled})
		}
	case Calls:
		for _, c := range l.Calls {
			all = append(all, Subject{Call: c, Message: c.LastRequest(), began: c.Started, settled: c.Returned})
		}
	case Probes:
		all = appendProbe(all, l.Probe)
	case Greetings:
		all = appendProbe(all, l.Greeting)
	case SignIns:
		for _, x := range l.OAuth.Exchanges {
			all = append(all, Subject{OAuth: x, began: x.Opened, settled: x.Opened})
		}
	case Whole:
		all = append(all, Subject{began: l.Teardown, settled: l.Teardown})
	}
	return all
}

func appendProbe(all []Subject, p *transcript.Probe) []Subject {
	if p == nil {
		return all
	}
	return append(all, Subject{Probe: p, Stream: p.Exchange, began: p.Began, settled: p.Moment})
}

// input makes a subject of a message of the peer, which is settled by its answer or by the end of its exchange.
func (l *Ledger) input(m *message) Subject {
	var end moment
	if reply := m.Answer(); reply != nil {
		end = reply.Moment
	} else if m.Stream != nil && l.IsServer() && l.over(profile.HTTP) {
		end = m.Stream.Last().Ended
	}
	return Subject{Message: m, Stream: m.Stream, began: m.Moment, settled: l.byTeardown(m.Moment, end)}
}

// byTeardown returns end, or the start of the peer's goodbye if that came first.
func (l *Ledger) byTeardown(began, end moment) moment {
	if began.Before(l.Teardown) && l.Teardown.Before(end) {
		return l.Teardown
	}
	return end
}

// Entry checks the terms for a subject. It returns Owed if they all hold, or else the entry of the first that does not.
func (l *Ledger) Entry(s *Subject, terms Terms) Entry {
	for missing := terms.Needs &^ s.met; missing != 0; missing &= missing - 1 {
		i := bits.TrailingZeros64(uint64(missing))
		need, c := Need(1)<<i, &conditions[i]
		if s.known&need == 0 && c.holds(l, s) {
			s.met |= need
		}
		if s.known |= need; s.met&need == 0 {
			return c.Otherwise
		}
	}
	if terms.Defect != transcript.Intact && !l.soleDefect(s, terms.Defect) {
		return Entry{Released, "the input does not have exactly that one defect"}
	}
	return Entry{}
}

// Holds reports whether conditions hold for the session as a whole.
func (l *Ledger) Holds(needs Need) bool {
	return l.Entry(&l.Subjects(Whole)[0], Terms{Needs: needs}).Status == Owed
}

// HeldAt reports whether conditions held for the session up to a moment, or throughout if that is zero.
func (l *Ledger) HeldAt(needs Need, at moment) bool {
	return l.Entry(&Subject{began: at, settled: at}, Terms{Needs: needs}).Status == Owed
}

// soleDefect reports whether the subject has the flaw, and the peer had sent no other by the time that it was settled.
// A target that is given two defects may refuse either.
func (l *Ledger) soleDefect(s *Subject, flaw transcript.Flaw) bool {
	found := false
	for _, bad := range l.BadInputs {
		if !bad.Before(s.settled) {
			break
		}
		if !s.owns(bad) || len(bad.Flaws) > 1 || bad.Flaws[0] != flaw || bad.Message != nil && bad.Message.Batched {
			return false
		}
		found = true
	}
	return found && l.spoiled == l.Spoiled() && (s.Stream == nil || len(s.Stream.Altered) <= 1)
}

func (s *Subject) owns(bad transcript.BadInput) bool {
	switch {
	case s.Call != nil:
		return bad.Message != nil && bad.Message == s.Message.Answer()
	case s.Message != nil:
		return bad.Message == s.Message
	}
	return bad.Stream != nil && bad.Stream == s.Stream
}
