package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file holds the conditions on a client and on the application that uses it. They all hold for a server.

type call = transcript.Call

func (l *Ledger) connected(*Subject) bool {
	return l.IsServer() || len(l.Calls) > 0 && !l.Calls[0].Failed && !l.Had(transcript.OtherVersion)
}

// open holds for a DELETE in any case, since that is how a client closes.
func (l *Ledger) open(s *Subject) bool {
	closes := func(c *call) bool { return c.Method == transcript.Close && c.Started.Before(s.settled) }
	return s.Stream != nil && s.Stream.Verb == "DELETE" || !slices.ContainsFunc(l.Calls, closes)
}

// delivered fails for a request that went to a client on the stream of a call that it was just giving up.
func (l *Ledger) delivered(s *Subject) bool {
	st := s.Stream
	if l.IsServer() || st == nil || len(st.Up) == 0 || st.Up[0].Answer() != nil {
		return true
	}
	hungUp := st.Done() && st.EndedBy == transcript.Target
	return !hungUp || st.Ended.At-s.Message.At >= time.Second
}

func (l *Ledger) inGoodTime(s *Subject) bool {
	reply, c := s.Message.Answer(), s.Call
	return reply != nil && reply.Before(c.Returned) && c.Timeout >= 50*time.Millisecond && reply.At-c.Started.At < c.Timeout/2
}

// certain also fails if a request of the call's method went to no call, since it may be this one's second try.
func (l *Ledger) certain(s *Subject) bool {
	unclaimed := 0
	for _, m := range l.Said {
		if m.Kind == transcript.Request && m.Method == s.Call.Method {
			unclaimed++
		}
	}
	for _, c := range l.Calls {
		for _, m := range c.Requests {
			if m.Method == s.Call.Method && !m.InErrorBody() {
				unclaimed--
			}
		}
	}
	return !s.Call.Guessed && unclaimed <= 0
}

func (l *Ledger) oneRound(s *Subject) bool {
	return len(s.Call.Requests) == 1 && len(l.Requests(transcript.Target, s.Message.ID)) <= 1 && len(s.Message.Answers) <= 1
}

// allWritten fails if a call ended without a request, or if the peer cancelled work for which one might have been begun.
func (l *Ledger) allWritten(s *Subject) bool {
	unwritten := func(c *call) bool { return c.Failed && !c.Unsupported && len(c.Requests) == 0 }
	stopped := func(m *message) bool { return m.Cancelled.Before(s.settled) }
	return !slices.ContainsFunc(l.Calls, unwritten) && !slices.ContainsFunc(l.Asked, stopped)
}

func (l *Ledger) noneFailed(*Subject) bool {
	return !slices.ContainsFunc(l.Calls, func(c *call) bool { return c.Failed })
}

// ownParams also fails for any flawed message after params that no revision allows, which a client may have kept.
func (l *Ledger) ownParams(s *Subject) bool {
	return !slices.ContainsFunc(l.Calls, func(c *call) bool {
		if c.Params == "" {
			return false
		}
		return c.Method == s.Message.Method || s.Message.Flaw != transcript.Intact && c.Started.Before(s.began) && !validSomewhere(c)
	})
}

func validSomewhere(c *call) bool {
	return slices.ContainsFunc(schema.Revisions(), func(rev schema.Revision) bool {
		def := schema.For(rev).Method(schema.Client, c.Method)
		return def != nil && def.CheckParams([]byte(c.Params)) == nil
	})
}

func (l *Ledger) ownMeta(s *Subject) bool {
	return !slices.ContainsFunc(l.Calls, func(c *call) bool {
		return c.Method == s.Message.Method && strings.Contains(strings.ToLower(c.Params), "_meta") // Go's decoder ignores letter case
	})
}

func (l *Ledger) plainReplies(*Subject) bool {
	return !slices.ContainsFunc(l.Messages, func(m *message) bool {
		return m.From == transcript.Peer && m.Kind == transcript.Response && !m.Plain
	})
}

// Hopeless returns the moment from which a client could see that its request would get no response, or zero if there is none.
func (l *Ledger) Hopeless(request *message) moment {
	st := request.Stream
	if st == nil || !l.over(profile.HTTP) {
		if l.hasTrait("cut:reset") || l.hasTrait("cut:stall") { // which leave the client's input open
			return moment{}
		}
		return l.Left
	}
	// After an event id the client may resume; after a body it may take the stream for open.
	if st.EndedBy != transcript.Peer || st.LastEventID() != "" || len(st.Down) > 0 && st.Accepted() {
		return moment{}
	}
	return st.Ended
}

// unhindered reports whether a client has had every answer that can still come, and was told neither to sign in nor to wait.
func (l *Ledger) unhindered(*Subject) bool {
	pending := func(m *message) bool {
		return m.Kind == transcript.Request && m.Answer() == nil && !l.Hopeless(m).Happened()
	}
	holdsUp := func(st *stream) bool {
		listens := st.Verb == "GET" && st.Answered.Happened()
		ended := st.Ended.Before(l.Teardown)
		return !listens && !ended || st.Unauthorized() || st.Throttled()
	}
	return !slices.ContainsFunc(l.Said, pending) && !slices.ContainsFunc(l.Streams, holdsUp) && !l.signingIn()
}

// noFollowUpOpen reports whether each request that a client sent between a call's reply and its return was answered by then.
// A client may, for one, list the tools again before it gives up on a call.
func (l *Ledger) noFollowUpOpen(s *Subject) bool {
	reply := s.Message.Answer()
	return reply == nil || !slices.ContainsFunc(l.Said, func(m *message) bool {
		ofOtherCall := slices.ContainsFunc(l.Calls, func(c *transcript.Call) bool { return slices.Contains(c.Requests, m) })
		open := m.Answer() == nil || s.Call.Returned.Before(m.Answer().Moment)
		return m.Kind == transcript.Request && reply.Before(m.Moment) && m.Before(s.Call.Returned) && open && !ofOtherCall
	})
}
