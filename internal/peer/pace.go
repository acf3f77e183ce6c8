package peer

import (
	"syscall"
	"time"
)

// A Pace says how long the peer waits.
type Pace struct {
	Virtual bool
	// Settle lets a target react to something that needs no answer.
	Settle time.Duration
	// Grace is for an answer that may never come.
	Grace time.Duration
	// Step is for an answer, before the next step is played all the same.
	Step time.Duration
	// Patience is for an answer at the end of the case, before it is overdue.
	Patience time.Duration
	// Call is the deadline of a client's call, and Start what a new process gets on top.
	Call, Start time.Duration
	// Exit is for a server to finish after the goodbye, where that is longer than Patience.
	Exit time.Duration
	// Respite is how long a server that fails a handshake is left alone before a second try.
	Respite time.Duration
	// Longest caps the waits that a case asks for, if it is set.
	Longest time.Duration
}

// VirtualPace can be generous, since time passes only when the target is idle.
var VirtualPace = Pace{
	Virtual: true, Settle: 10 * time.Millisecond, Grace: time.Second, Step: 5 * time.Second,
	Patience: 3 * time.Minute, Call: 20 * time.Second, Respite: 5 * time.Second,
}

// Outlast tells slow work from stuck work: it calls wait with growing spans of virtual time, years in all,
// and reports whether all that time passed. It stops early when wait returns true, or when a ticker in the
// target makes virtual time slow to pass. On the real clock it returns at once.
func (p Pace) Outlast(wait func(time.Duration) bool) bool {
	const longest, budget = 2 * 365 * 24 * time.Hour, 5 * time.Millisecond
	for d := 4 * p.Patience; p.Virtual; d *= 4 {
		began := wallClock()
		if wait(d) || d > time.Hour && wallClock().Sub(began) > budget {
			break
		}
		if d > longest {
			return true
		}
	}
	return false
}

// wallClock returns the real time, also inside a bubble, where time.Now does not.
func wallClock() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now)
	return time.Unix(0, now.Nano())
}
