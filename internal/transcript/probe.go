package transcript

// A Probe is a plain request that shows whether a target works.
type Probe struct {
	// Moment is when the outcome was known, and Began when the first request was about to be sent.
	Moment
	Began   Moment
	Outcome Outcome
	// Detail says in a few words what came in place of a result.
	Detail string
	// Exchange carried the last request to an HTTP server.
	Exchange *Stream
}

// An Outcome is what came of a probe.
type Outcome string

const (
	Answered Outcome = "ok"
	Refused  Outcome = "refused" // with an error, an HTTP error or a broken exchange
	Ended    Outcome = "closed"  // the target had ended the session
	Silent   Outcome = "silent"
)

// Passed reports whether the probe was made and answered.
func (p *Probe) Passed() bool { return p != nil && p.Outcome == Answered }

// Failed reports whether the probe was made and not answered.
func (p *Probe) Failed() bool { return p != nil && p.Outcome != Answered }
