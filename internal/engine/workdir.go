// Package engine connects Go's fuzzing engine to the rest of the harness.
//
// The engine's coordinator starts workers, and stops when one dies. So each of its
// workers is only a supervisor: it starts the real worker, relays the engine's
// calls to it, and replaces it when it crashes or wears out. Workers append notes
// to a file in a shared folder; a Monitor reads them, and answers with advice.
package engine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

const (
	dirEnv  = "MCPFUZZ_WORKDIR"
	slotEnv = "MCPFUZZ_WORKER"
)

// A workdir is the folder that the processes of one fuzz function share.
type workdir string

// Joined reports whether a Monitor, in this process or another, is watching.
func Joined() bool { return os.Getenv(dirEnv) != "" }

func joined() workdir { return workdir(os.Getenv(dirEnv)) }

func (w workdir) path(name string) string { return filepath.Join(string(w), name) }

// read decodes a file that is only ever replaced whole.
func (w workdir) read(name string, into any) error {
	data, err := os.ReadFile(w.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// advice is what the monitor tells the workers.
type advice struct {
	Stop, Paused bool
	RealClock    bool
	Confirmed    []finding.Finding
	Noise        []finding.Key
	// Avoid says until when each kind of step is to be left out, because it kills the worker.
	Avoid map[string]time.Time
}

// A note is what a worker or supervisor tells the monitor. One of its groups is set.
type note struct {
	Tally   *trial.Tally    `json:",omitempty"`
	Suspect *triage.Suspect `json:",omitempty"`
	Edges   int             `json:",omitempty"`
	Err     string          `json:",omitempty"`

	// Input ended its worker, as Abort or else Stderr and Exit tell. Step is the signature of the last step played.
	Input  []byte        `json:",omitempty"`
	Step   string        `json:",omitempty"`
	Abort  *inproc.Abort `json:",omitempty"`
	Stderr string        `json:",omitempty"`
	Exit   string        `json:",omitempty"`
}

// tell appends a note in one write, so that notes of several processes do not mix.
func (w workdir) tell(n note) {
	line, _ := json.Marshal(n)
	if f, err := os.OpenFile(w.path("notes"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = f.Write(append(line, '\n'))
		_ = f.Close()
	}
}
