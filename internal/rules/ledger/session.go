package ledger

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file holds the conditions on the state of a session.

// Traits returns the ways in which the case differs from a plain session. For a proxy, they are those of its upstream side.
func Traits(t *transcript.Transcript) []string {
	if t.Upstream != nil {
		return t.Upstream.Traits
	}
	return t.Traits
}

func (l *Ledger) hasTrait(prefix string) bool {
	return slices.ContainsFunc(Traits(l.Case), func(trait string) bool { return strings.HasPrefix(trait, prefix) })
}

func cancelled(m *message) bool { return m.Cancelled.Happened() }

func (l *Ledger) uncancelled(s *Subject) bool {
	switch {
	case s.Call != nil:
		return !s.Call.Cancelled.Happened()
	case s.Message != nil:
		return !cancelled(s.Message)
	}
	return !slices.ContainsFunc(s.Stream.Up, cancelled)
}

// established also holds for the response that ends the handshake.
func (l *Ledger) established(s *Subject) bool {
	responds := s.Call == nil && s.Message != nil && s.Message.Request != nil
	return l.Ready.Before(s.began) || responds && l.Ready.Happened()
}

// Agreement returns the handshake that is in force, or nil. It is nil if a server has accepted two, since
// the specification does not say which of them holds.
func (l *Ledger) Agreement() *message {
	shake := l.Handshake()
	rival := func(m *message) bool { return m != shake && m.Method == "initialize" }
	if l.IsServer() && !l.Modern() && slices.ContainsFunc(l.Handshakes, rival) {
		return nil
	}
	return shake
}

func (l *Ledger) available(s *Subject) bool {
	return s.Stream == nil || s.Stream.Status != 0 && s.Stream.Status != http.StatusServiceUnavailable
}

// AwaitsPeer reports whether a request of the target has no proper answer from the peer.
func AwaitsPeer(s *transcript.Session) bool {
	return mayAwaitTask(s) || slices.ContainsFunc(s.Messages, func(m *message) bool {
		if m.From != transcript.Target || m.Kind != transcript.Request || m.Replays != nil || cancelled(m) {
			return false
		}
		a := m.Answer()
		if a == nil || a.Flaw != transcript.Intact || a.Batched || s.Left.Before(a.Moment) {
			return true
		}
		refused := a.Stream != nil && a.Stream != m.Stream && (len(a.Stream.Altered) > 0 || a.Stream.Status >= 300)
		return refused || mayHaveAskedAgain(s, m)
	})
}

// mayHaveAskedAgain reports whether the peer has cut the stream of a call that had asked it something. A further question would be lost.
func mayHaveAskedAgain(s *transcript.Session, question *message) bool {
	st := question.Stream
	cut := st != nil && st.Broken && st.EndedBy == transcript.Peer && st.Ended.Before(s.Teardown)
	return cut && len(st.Up) > 0 && st.Up[0].From == transcript.Peer && st.Up[0].Answer() == nil
}

// shortestExpiry is the least idleness after which a server may end an HTTP session.
const shortestExpiry = 4 * time.Second

// unexpired measures the gaps in which no request was in flight. A session that has expired says so, and is not silent.
func (l *Ledger) unexpired(s *Subject) bool {
	if !l.IsServer() || l.over(profile.Stdio) || s.Probe.Outcome == transcript.Silent || !l.Ready.Happened() {
		return true
	}
	activeUntil := l.Ready.At
	for _, m := range l.Asked {
		if !m.Before(s.began) || m.Flaw != transcript.Intact || m.Stream == nil || !m.Stream.Accepted() {
			continue
		}
		if m.At-activeUntil > shortestExpiry {
			return false
		}
		activeUntil = max(activeUntil, m.At)
		if reply := m.Answer(); reply != nil && !m.Stream.Broken {
			activeUntil = max(activeUntil, reply.At)
		}
	}
	return s.began.At-activeUntil <= shortestExpiry
}

func (l *Ledger) lastTry(*Subject) bool {
	recovered := func(s *transcript.Session) bool { return s.SecondTry && s.Greeting.Passed() }
	return !l.Greeting.Failed() || !slices.ContainsFunc(l.Case.Sessions, recovered)
}

func (l *Ledger) knownCatalog(*Subject) bool {
	changes := func(m *message) bool { return strings.HasSuffix(m.Method, "/list_changed") }
	listed := len(l.Case.Profile.CatalogIn(l.Revision).ListErrors) == 0
	return listed && !l.Case.Reconfigured && !slices.ContainsFunc(l.Said, changes)
}

func (l *Ledger) onlyStalled(*Subject) bool {
	other := func(d transcript.Disruption) bool {
		return d.Act != transcript.StoppedReading && d.Act != transcript.Burst
	}
	return !slices.ContainsFunc(l.Disruptions, other)
}

// Deletion returns the exchange by which the steps properly deleted the session, or nil.
func (l *Ledger) Deletion() *stream {
	for _, st := range l.Streams {
		if st.Verb == "DELETE" && st.Accepted() && l.ID != "" && st.Ended.Before(l.Teardown) && !l.spoiled.Before(st.Opened) {
			return st
		}
	}
	return nil
}

// comparable reports whether the case has to come out the same without its re-encodings.
func (l *Ledger) comparable(*Subject) bool {
	// Plain HTTP lets a server insist on a length.
	wantsLength := slices.ContainsFunc(l.Streams, func(st *stream) bool { return st.Status == http.StatusLengthRequired })
	// After invalid input no outcome is owed, and stray bytes join each encoding differently.
	if l.spoiled.Happened() || wantsLength {
		return false
	}
	return !slices.ContainsFunc(l.Messages, func(m *message) bool { return m.OrderMatters() || l.leftToResume(m) })
}

// leftToResume reports whether a client's request got an event id, and then the end of its stream in
// place of an answer. There an event id is no mere spelling.
func (l *Ledger) leftToResume(m *message) bool {
	if l.IsServer() || m.From != transcript.Target || m.Kind != transcript.Request || m.Stream == nil {
		return false
	}
	return m.Stream.LastEventID() != "" && m.Stream.Ended.Before(l.Teardown) && m.Answer() == nil
}
