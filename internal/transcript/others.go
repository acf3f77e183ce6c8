package transcript

import (
	"iter"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// PlaysSteps reports whether the session is one that a case's steps can name, and not only one for probes.
func (s *Session) PlaysSteps() bool { return s.Role == Main || s.Role == Second || s.Role == Third }

// Others returns the other sessions of the case.
func (s *Session) Others() iter.Seq[*Session] {
	return func(yield func(*Session) bool) {
		for _, other := range s.t.Sessions {
			if other != s && !yield(other) {
				return
			}
		}
	}
}

// Distinct reports whether the server can tell the requests of two sessions apart, by a session id, a connection or a user.
// To a stateless server, two clients of one user are the same client.
func (s *Session) Distinct(other *Session) bool {
	return s.t.Profile.Transport != profile.HTTP || s.ID != other.ID || s.User != other.User
}

// Indistinct returns the other sessions with steps that the server may take for this one.
func (s *Session) Indistinct() (same []*Session) {
	for other := range s.Others() {
		if s.PlaysSteps() && other.PlaysSteps() && !s.Distinct(other) {
			same = append(same, other)
		}
	}
	return same
}

// HasEvent reports whether one of the session's streams had an event with the id before a moment.
func (s *Session) HasEvent(id string, before Moment) bool {
	for _, st := range s.Streams {
		for _, e := range st.Events {
			if e.ID == id && e.Before(before) {
				return true
			}
		}
	}
	return false
}
