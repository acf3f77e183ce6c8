package trial

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// firstStart is long, since a first start may compile or download.
const firstStart = time.Minute

// Pace returns the waits for a job on the real clock, scaled to the target's latency.
func (j Job) Pace(p *profile.Profile) peer.Pace {
	scaled := func(times int, least, most time.Duration) time.Duration {
		return min(max(time.Duration(times)*p.Latency, least), most)
	}
	pace := peer.Pace{
		Settle:   scaled(2, 200*time.Microsecond, 50*time.Millisecond),
		Grace:    scaled(10, 5*time.Millisecond, time.Second),
		Step:     scaled(30, 100*time.Millisecond, 2*time.Second),
		Patience: scaled(60, 1500*time.Millisecond, 6*time.Second),
		Call:     scaled(40, 500*time.Millisecond, 3*time.Second),
		Start:    3 * p.Startup,
		Respite:  scaled(10, 100*time.Millisecond, time.Second),
	}
	if j.Mutated {
		pace.Longest = pace.Call
	}
	if j.Patient {
		pace.Settle, pace.Grace, pace.Step = 30*time.Millisecond+pace.Settle, 200*time.Millisecond+pace.Grace, time.Second+pace.Step
		pace.Patience, pace.Call, pace.Longest = 6*time.Second+pace.Patience, 3*pace.Call, 6*time.Second
		pace.Respite = 5 * time.Second
	}
	// To shut down, an interpreter may need several times what it needs to start.
	pace.Exit = pace.Patience + 3*p.Startup
	if len(p.Revisions) == 0 { // nothing is known yet
		pace.Start = firstStart
	}
	return pace
}
