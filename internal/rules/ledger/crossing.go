package ledger

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file traces a message of a server to the session that it was meant for. An application may share
// its data among clients, so the text of a message proves nothing alone: its place in the protocol has to.

// Owner returns the request in another session that m was meant for, or nil if there is none.
func (l *Ledger) Owner(m *message) *message {
	if !l.IsServer() {
		return nil
	}
	for other := range l.Others() {
		if onOwnExchange := m.Stream != nil && m.Stream.Verb == "POST"; !onOwnExchange && !l.Distinct(other) {
			continue
		}
		for _, r := range other.Messages {
			if r.From == transcript.Peer && r.Kind == transcript.Request && r.Before(m.Moment) && l.belongsTo(m, r, other) {
				return r
			}
		}
	}
	return nil
}

// TookResponse reports whether this session got the response to a request of another session.
func (l *Ledger) TookResponse() bool {
	return slices.ContainsFunc(l.Said, func(m *message) bool { return m.Kind == transcript.Response && l.Owner(m) != nil })
}

func (l *Ledger) belongsTo(m, r *message, other *transcript.Session) bool {
	switch {
	case m.Kind == transcript.Response:
		return transcript.SameID(m.ID, r.ID) && l.respondsTo(m, r, other)
	case m.Kind == transcript.Request:
		return l.asksFor(m, r, other)
	case m.Method == "notifications/progress":
		token := m.Params.Get("progressToken")
		return transcript.SameID(token, r.Token()) && len(l.Offering(transcript.Peer, token)) == 0
	case m.Method == "notifications/tasks/status" || m.Method == "notifications/tasks":
		id := m.Params.Get("taskId").Str()
		return id != "" && r.Answer().CreatedTask() == id && !l.mentions(id, m)
	case m.Method == "notifications/elicitation/complete":
		id := m.Params.Get("elicitationId").Str()
		return id != "" && r.RunsHandler() && opened(other, r, id) && !l.mentions(id, m)
	}
	id := m.Meta("subscriptionId")
	return id != nil && other.Subscription(id) == r && l.Subscription(id) == nil
}

// respondsTo reports whether a response is that of r, which has its id.
func (l *Ledger) respondsTo(m, r *message, other *transcript.Session) bool {
	own := m.Request
	if own == nil || own.Answer() != m {
		return r.Answer() == nil
	}
	lost := r.Answer() == nil && !cancelled(r) &&
		!other.Spoiled().Happened() && !other.Disrupted().Happened() && !other.Left.Before(other.Teardown)
	return ShowsInstead(own, r) && (lost || ShowsInstead(r, own))
}

// ShowsInstead reports whether request seems to have got the result of other, a call of the same handler:
// its result has a made-up word that only other sent, and none of those that only request sent.
func ShowsInstead(request, other *message) bool {
	return request.RunsHandler() && request.Method == other.Method && request.Handler() == other.Handler() &&
		len(marks(request, other)) > 0 && Shows(request.Answer(), other, request) && !Shows(request.Answer(), request, other)
}

// Shows reports whether m contains a made-up word that request sent and other did not.
func Shows(m, request, other *message) bool {
	return m != nil && slices.ContainsFunc(marks(request, other), func(mark string) bool { return strings.Contains(m.Value.Text, mark) })
}

func marks(request, other *message) []string {
	inOther := func(word string) bool { return strings.Contains(other.Frame, word) }
	return slices.DeleteFunc(arguments.FreshWords(request.Params.Source()), inOther)
}

// asksFor reports whether a request of the server is the one that the call r is known to make, and that its own client never got.
func (l *Ledger) asksFor(m, r *message, other *transcript.Session) bool {
	// A server may ask any client for its roots, or ping it, at any time.
	forCall := m.Method == "sampling/createMessage" || m.Method == "elicitation/create"
	inFlight := r.Answer() == nil || m.Before(r.Answer().Moment)
	if !forCall || !inFlight || r.Method != "tools/call" {
		return false
	}
	reachedOwnClient := func(q *message) bool {
		return q.From == transcript.Target && q.Method == m.Method && r.Before(q.Moment)
	}
	if tool := l.Case.Profile.Tool(r.Handler()); tool == nil || tool.Asks != m.Method || slices.ContainsFunc(other.Messages, reachedOwnClient) {
		return false
	}
	return !slices.ContainsFunc(l.Asked, func(own *message) bool { return own.RunsHandler() && own.Before(m.Moment) && !Shows(m, r, own) })
}

// opened reports whether a session was given the id of an elicitation after r.
func opened(s *transcript.Session, r *message, id string) bool {
	return slices.ContainsFunc(s.Messages, func(m *message) bool {
		opens := m.Method == "elicitation/create" || m.Code() == "-32042"
		return m.From == transcript.Target && opens && r.Before(m.Moment) && strings.Contains(m.Frame, `"`+id+`"`)
	})
}

// mentions reports whether the session itself has named an id, or has been given it by anything but a notification.
func (l *Ledger) mentions(id string, except *message) bool {
	return slices.ContainsFunc(l.Messages, func(m *message) bool {
		return m != except && m.Kind != transcript.Notification && strings.Contains(m.Frame, `"`+id+`"`)
	})
}

func (l *Ledger) alone(*Subject) bool {
	for other := range l.Others() {
		if other.PlaysSteps() {
			return false
		}
	}
	return true
}

// share lets the target off for what the case's other clients did, where it cannot keep that from this session.
func (l *Ledger) share() {
	earliest := func(own *moment, theirs moment) {
		if theirs.Before(*own) {
			*own = theirs
		}
	}
	for _, same := range l.Indistinct() {
		earliest(&l.spoiled, same.Spoiled())
	}
	for other := range l.Others() {
		for _, d := range other.Disruptions {
			// A stall stops every reader of the peer, and a server may limit the rate of all its clients together.
			if l.PlaysSteps() && other.PlaysSteps() && d.Act != transcript.CutStream && d.Act != transcript.Borrowed {
				earliest(&l.disrupted, d.Moment)
			}
		}
	}
}

// awaitsAnyClient reports whether a handler waits for an answer from one of the clients. It may hold a lock meanwhile.
func (l *Ledger) awaitsAnyClient() bool {
	for other := range l.Others() {
		if l.PlaysSteps() && other.PlaysSteps() && AwaitsPeer(other) {
			return true
		}
	}
	return AwaitsPeer(l.Session)
}
