package inproc

import (
	"path"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// An Abort is a case that could not be played to its end. The target still runs, so its process has to end.
type Abort struct {
	// Frozen says what stops the virtual clock, and ForGood that it would in other cases too.
	Frozen  string
	ForGood bool
	// Overrun says which limit a case has passed, where that accuses no code. With more patience it may end.
	Overrun string
	// Spinning is the stack of a goroutine that would not stop, and Allocating says that it also filled the memory.
	Spinning   []finding.Frame
	Allocating bool
	// Deadlocked is the stack of a goroutine that waited for a lock to the end of all patience.
	Deadlocked []finding.Frame
}

func (a *Abort) Error() string { return "the case was given up: " + a.Frozen + a.Overrun }

// Result returns what an aborted case amounts to.
func (a *Abort) Result(p *profile.Profile, played *testcase.Case, turns []transcript.Turn) trial.Result {
	result := trial.Aborted(p, played, turns, func(t *transcript.Transcript) { t.Spinning, t.Deadlocked = a.Spinning, a.Deadlocked })
	result.Frozen, result.ForGood = a.Frozen, a.ForGood
	if a.Overrun != "" {
		result.Problem = a.Overrun
	}
	for i := range result.Findings {
		if a.Allocating {
			result.Findings[i].Title = "the target allocates memory without end in " + path.Base(a.Spinning[0].Func)
		}
	}
	return result
}
