package transcript

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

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
	// Wait is for the endpoint event of a legacy stream, or for a notification on a resumed one.
	Wait               Wait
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

// First returns the exchange that began the stream: st itself, unless it resumes another.
func (st *Stream) First() *Stream {
	for st.Resumes != nil {
		st = st.Resumes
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

// Retry returns the reconnection time that was set last, on this connection or on one that it resumes.
func (st *Stream) Retry() (time.Duration, bool) {
	for _, e := range slices.Backward(st.Events) {
		if d, err := time.ParseDuration(e.Retry + "ms"); err == nil {
			return d, true
		}
	}
	if st.Resumes != nil {
		return st.Resumes.Retry()
	}
	return 0, false
}

// Unauthorized reports whether the status refuses the caller's credentials.
func (st *Stream) Unauthorized() bool {
	return st != nil && (st.Status == http.StatusUnauthorized || st.Status == http.StatusForbidden)
}

// Throttled reports whether the server asks its caller to come back later.
func (st *Stream) Throttled() bool {
	if st == nil {
		return false
	}
	return st.Status == http.StatusTooManyRequests || st.Status == http.StatusServiceUnavailable && st.Response.Get("Retry-After") != ""
}
