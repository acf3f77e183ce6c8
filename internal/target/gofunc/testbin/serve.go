// Package testbin runs cases in a child copy of a test binary, so that a crash
// costs one process and every confirmation can have a fresh one.
package testbin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// roleEnv tells a test binary that it is the child.
const roleEnv = "MCPFUZZ_REPLAYER"

// marker starts each line of the child's, since the target may print too.
const marker = "\x01mcpfuzz "

// Settings are what the fuzz function's author chose.
type Settings struct {
	// Profile has the side, transport, revisions, allowed tools and clock.
	Profile  *profile.Profile
	Baseline string
	Strict   bool
	// Seed is the folder that a scratch folder is a copy of, if any.
	Seed string
	// Program is set if the function has no target of its own, but names a main package.
	Program *Program `json:",omitempty"`
}

// A Program says how to start a main package.
type Program struct {
	Dir                  string
	Args, Env            []string
	URL                  string
	Header, SecondHeader http.Header
}

type request struct {
	// Profile is sent when it has changed.
	Profile *profile.Profile `json:",omitempty"`
	Job     trial.Job
	// LowStack is as in inproc.LimitStack.
	LowStack bool
}

// A notice is one line from the child. One of its groups is set.
type notice struct {
	Hello *Settings `json:",omitempty"`
	// Folder is the child's scratch folder.
	Folder scratch.Folder `json:",omitempty"`

	// Step is a resolved step, as a case of one step.
	Step  *testcase.Case   `json:",omitempty"`
	Index int              `json:",omitempty"`
	Turn  *transcript.Turn `json:",omitempty"`
	// Settings are those that the target has got, as JSON.
	Settings *testcase.Settings `json:",omitempty"`

	Result    *trial.Result `json:",omitempty"`
	Err       string        `json:",omitempty"`
	Exhausted bool          `json:",omitempty"`
	// Aborted is set if the case was given up, and the process with it.
	Aborted bool `json:",omitempty"`
	// Overrun is set if the case was given up at a limit, and nothing was found.
	Overrun bool `json:",omitempty"`
}

// IsChild reports whether a Runner started this process.
func IsChild() bool { return os.Getenv(roleEnv) != "" }

// Describe is the child for a program: it only tells the parent its settings.
func Describe(settings Settings) {
	line, _ := json.Marshal(notice{Hello: &settings})
	fmt.Printf("\n%s%s\n", marker, line)
}

// Serve is the child: it plays jobs from stdin until that ends.
func Serve(executor *inproc.Executor, settings Settings) error {
	var mu sync.Mutex
	out := os.Stdout
	tell := func(n notice) {
		line, _ := json.Marshal(n)
		mu.Lock()
		defer mu.Unlock()
		_, _ = fmt.Fprintf(out, "\n%s%s\n", marker, line)
	}
	folder, leave, err := settings.EnterScratch()
	if err != nil {
		return err
	}
	defer leave()
	tell(notice{Hello: &settings, Folder: folder})
	go executor.GuardMemory()
	executor.OnSettings = func(used testcase.Settings) { tell(notice{Settings: &used}) }
	var known *profile.Profile
	for in := json.NewDecoder(os.Stdin); ; {
		var req request
		if err := in.Decode(&req); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if req.Profile != nil {
			known = req.Profile
		}
		executor.OnTurn = nil
		executor.Avoid = func(step testcase.Step) bool {
			return len(req.Job.Banned) > 0 && slices.Contains(req.Job.Banned, peer.Signature(step))
		}
		executor.OnStep = func(i int, step testcase.Step) {
			tell(notice{Step: req.Job.Case.Alone().With([]testcase.Step{step}), Index: i})
		}
		if req.Job.Fresh || req.Job.Trace {
			turns := 0
			executor.OnTurn = func(turn transcript.Turn) {
				if turns++; turns < maxTurns {
					tell(notice{Turn: &turn})
				}
			}
		}
		inproc.LimitStack(req.LowStack)
		result, err := executor.Run(context.Background(), known, req.Job)
		abort := executor.Aborted()
		if err != nil {
			tell(notice{Err: err.Error(), Exhausted: abort != nil})
		} else {
			result.Counters, result.Edges = counters.Take(), counters.NewEdges()
			tell(notice{Result: &result, Exhausted: executor.Exhausted(), Aborted: abort != nil, Overrun: abort != nil && abort.Overrun != ""})
		}
		if abort != nil {
			os.Exit(1) // the target still runs, and may be filling the memory
		}
	}
}

// maxTurns bounds the dialogue that is streamed in case of a crash.
const maxTurns = 2000
