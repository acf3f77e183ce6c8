package trial

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Watcher is a runner that can say what a process is doing while it does not answer.
type Watcher interface {
	// Watch is Run in a new process, which it looks at from outside.
	Watch(context.Context, *profile.Profile, Job) (Result, Activity, error)
}

// An Activity is what a process did at the end of a case. If that is not clear, it neither spins nor waits.
type Activity struct {
	Spins, Waits bool
	// Stack is set where the runtime can give it.
	Stack []finding.Frame
}
