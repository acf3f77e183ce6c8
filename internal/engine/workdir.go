// Package engine connects Go's fuzzing engine to the rest of the harness.
//
// The engine's coordinator starts workers, and stops when one dies. So each of its
// workers is only a supervisor: it starts the real worker, relays the engine's
// calls to it, and replaces it when it crashes or wears out. Workers leave notes
// in a shared folder; a Monitor takes them, and answers with advice.
package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	dirEnv  = "MCPFUZZ_WORKDIR"
	slotEnv = "MCPFUZZ_WORKER"
)

// A workdir is the folder that the processes of one fuzz function share.
type workdir string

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
	Stop      bool
	RealClock bool
	Confirmed []finding.Finding
	Noise     []finding.Key
	// Avoid says until when each kind of step is to be left out, because it kills the worker.
	Avoid map[string]time.Time
}

// A note is what a worker or supervisor tells the monitor. One of its groups is set.
type note struct {
	Tally   *trial.Tally    `json:",omitempty"`
	Suspect *triage.Suspect `json:",omitempty"`
	Err     string          `json:",omitempty"`

	// Fixed is the id of an input of the fixed pass that has been played.
	Fixed string `json:",omitempty"`
	Loss  *loss  `json:",omitempty"`
}

// A loss is an attempt that ended its worker, as Abort or else Stderr and Exit tell.
type loss struct {
	Attempt attempt
	History trial.History
	Abort   *inproc.Abort `json:",omitempty"`
	Stderr  string        `json:",omitempty"`
	Exit    string        `json:",omitempty"`
}

// Each note is a file of its own in notesDir, which the monitor removes once it has read it.
const notesDir, noteExt = "notes", ".json"

// notesTold keeps the names of a process's notes apart where the clock is coarse.
var notesTold atomic.Int64

// tell leaves a note. If that fails the monitor has gone, and nobody is left to hear of it.
func (w workdir) tell(n note) {
	data, _ := json.Marshal(n)
	path := filepath.Join(w.path(notesDir), fmt.Sprintf("%019d-%d-%012d", time.Now().UnixNano(), os.Getpid(), notesTold.Add(1)))
	if os.WriteFile(path, data, 0o600) == nil {
		_ = os.Rename(path, path+noteExt)
	}
}

// takeNotes returns the notes that have been left, oldest first, and removes them.
func (w workdir) takeNotes() (notes []note, err error) {
	files, err := os.ReadDir(w.path(notesDir))
	for _, file := range files {
		if name := filepath.Join(notesDir, file.Name()); filepath.Ext(name) == noteExt {
			var n note
			err = errors.Join(err, w.read(name, &n), os.Remove(w.path(name)))
			notes = append(notes, n)
		}
	}
	return notes, err
}
