package ledger

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// resumesListening reports whether st resumes the GET stream that a client listens to, is still open, and is its only GET stream.
func resumesListening(s *transcript.Session, st *stream) bool {
	rival := func(other *stream) bool { return other != st && other.Verb == "GET" && !other.Ended.Before(st.Opened) }
	open := st.Accepted() && !st.Ended.Before(s.Teardown)
	return st.Resumes != nil && st.First().Verb == "GET" && open && !slices.ContainsFunc(s.Streams, rival)
}

// ExpectedAfterResuming looks for a notification that has gone missing since st resumed the listening stream.
// It returns a call that was made after that and brought no notification, and the notification that the same call brought
// earlier. It returns nil unless that call brought the notification every time before, and at least twice.
func ExpectedAfterResuming(s *transcript.Session, st *stream) (call, earlier *message) {
	if !resumesListening(s, st) {
		return nil, nil
	}
	var calls, notifications []*message
	for _, m := range s.Messages {
		switch {
		case m.RunsHandler() && m.Succeeded():
			calls = append(calls, m)
		case m.Kind == transcript.Notification && m.From == transcript.Target && m.Replays == nil:
			notifications = append(notifications, m)
		}
	}
	if len(calls) < 3 || len(notifications) == 0 || !st.Answered.Before(calls[len(calls)-1].Moment) {
		return nil, nil
	}
	call, earlier = calls[len(calls)-1], notifications[len(notifications)-1]
	calls = slices.DeleteFunc(calls, func(m *message) bool { return !m.Before(st.Opened) || !m.SameRequest(call) })
	notifications = slices.DeleteFunc(notifications, func(m *message) bool { return m.Method != earlier.Method || m.Stream != st.Resumes })
	if len(calls) < 2 || len(notifications) < len(calls) || !earlier.Before(call.Moment) {
		return nil, nil
	}
	for i, m := range notifications[len(notifications)-len(calls):] {
		if m.Before(calls[i].Moment) || m.At-calls[i].Answer().At > time.Second {
			return nil, nil
		}
	}
	return call, earlier
}
