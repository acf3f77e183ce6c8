package transcript

import "time"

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
	// Requests are the messages that the call put on the wire. Nothing in a request names its
	// call, so Guessed is set if one of them might as well be another call's, or the reverse.
	Requests  []*Message
	Guessed   bool
	Cancelled Moment

	Returned    Moment
	Result, Err string
	Failed      bool
	Unsupported bool
	// Late is when the peer stopped waiting for the call, long after its deadline.
	Late Moment
}

// TimedOut reports whether the call failed, and no sooner than its deadline.
func (c *Call) TimedOut() bool {
	return c.Failed && !c.Cancelled.Happened() && c.Returned.At-c.Started.At >= c.Timeout
}

// LastRequest returns the latest of the call's requests, or nil.
func (c *Call) LastRequest() *Message {
	if len(c.Requests) == 0 {
		return nil
	}
	return c.Requests[len(c.Requests)-1]
}
