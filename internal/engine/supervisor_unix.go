//go:build unix

package engine

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
)

const canSupervise = true

// The engine gives a worker three files: its calls, its replies and its shared memory.
// Calls and replies are lines of JSON.
const callsFD, repliesFD, memoryFD = 3, 4, 5

const nothingFound = "{}\n"

type supervisor struct {
	dir    workdir
	slot   string
	memory *os.File
	// folder is the worker's scratch folder, if the target wants one.
	wantsScratch bool
	folder       scratch.Folder

	worker  *exec.Cmd
	calls   *os.File
	replies *bufio.Reader
	pipes   []*os.File
	stderr  tail.Buffer
	// mask is the coverage that the worker was last told of.
	mask  []byte
	edges []byte
	// fruitful holds the inputs of the fixed pass that reached a new edge.
	fruitful map[string]bool
}

// supervise relays the engine's calls until they end, and returns an exit status.
func supervise(dir workdir, wantsScratch bool) int {
	// The engine interrupts a worker that is slow to stop; this one must first end its own.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	s := &supervisor{dir: dir, slot: fmt.Sprint("input-", os.Getpid()), memory: os.NewFile(memoryFD, "memory"), fruitful: map[string]bool{}}
	s.wantsScratch = wantsScratch
	replies, calls := os.NewFile(repliesFD, "replies"), make(chan []byte)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for in := bufio.NewReader(os.NewFile(callsFD, "calls")); ; {
			call, err := in.ReadBytes('\n')
			if err != nil {
				return
			}
			calls <- call
		}
	}()
	defer s.stop()
	for {
		var call []byte
		select {
		case call = <-calls:
		case <-ended:
			return 0
		}
		if !s.awaitTurn(ended) {
			return 0
		}
		err := checkCall(call)
		if err == nil {
			err = s.start()
		}
		if err != nil {
			dir.tell(note{Err: err.Error()})
			<-ended
			return 0
		}
		reply := make(chan []byte, 1)
		go func() { reply <- s.relay(call) }()
		select {
		case line := <-reply:
			if line == nil {
				s.bury(len(interrupts) > 0)
				line = []byte(nothingFound)
			}
			_, _ = replies.Write(line)
		case <-ended:
			return 0
		}
	}
}

// checkCall makes sure that the engine's private protocol is still the one that the supervisor relays.
func checkCall(call []byte) error {
	has := func(member string) bool { return bytes.Contains(call, []byte(`"`+member+`":`)) }
	isFuzz := bytes.Contains(call, []byte(`"Fuzz":{`))
	if has("Ping") && has("Fuzz") && has("Minimize") && (!isFuzz || has("Timeout") && has("Warmup") && has("CoverageData")) {
		return nil
	}
	return fmt.Errorf("the fuzzing engine of %s talks to its workers in a way that this mcpfuzz does not know: "+
		"upgrade mcpfuzz, or use mcpfuzz run, which needs no engine", runtime.Version())
}

// awaitTurn waits while the monitor has stopped the target, and reports whether
// to go on. It must not exit before the engine asks: that would be taken for a crash.
func (s *supervisor) awaitTurn(ended <-chan struct{}) bool {
	for {
		var a struct{ Stop bool }
		if err := s.dir.read("advice", &a); err != nil || !a.Stop {
			return err == nil
		}
		select {
		case <-time.After(40 * time.Millisecond):
		case <-ended:
			return false
		}
	}
}

func (s *supervisor) start() error {
	if s.worker != nil {
		return nil
	}
	callsOut, callsIn, err1 := os.Pipe()
	repliesOut, repliesIn, err2 := os.Pipe()
	if err := errors.Join(err1, err2, os.WriteFile(s.dir.path(s.slot), nil, 0o600)); err != nil {
		return err
	}
	s.stderr.Reset()
	s.mask = nil
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = append(testbin.WorkerEnv(), testbin.Env(slotEnv+"="+s.slot)...)
	cmd.Stderr, cmd.WaitDelay, cmd.ExtraFiles = &s.stderr, time.Second, []*os.File{callsOut, repliesIn, s.memory}
	var err error
	if s.wantsScratch {
		s.folder, err = scratch.New()
		cmd.Env = append(cmd.Env, testbin.ScratchEnv(s.folder))
	}
	if err == nil {
		err = cmd.Start()
	}
	_, _ = callsOut.Close(), repliesIn.Close()
	if err == nil {
		s.worker, s.calls, s.replies, s.pipes = cmd, callsIn, bufio.NewReader(repliesOut), []*os.File{callsIn, repliesOut}
	}
	return err
}

// The engine mutates one input for 100 ms before it takes the next, so a new input
// waits minutes for its turn. Shorter batches cost little, and spread a short run.
var usualBatch, shortBatch = []byte(`"Timeout":100000000,`), []byte(`"Timeout":25000000,`)

// relay returns the worker's reply to a call, or nil if the worker has ended.
func (s *supervisor) relay(call []byte) []byte {
	input, mutates := s.input(), bytes.Contains(call, []byte(`"Warmup":false`))
	// The fixed pass is large, and to mutate all of it would keep the engine from its own finds.
	if mutates && isMarked(input) && !s.fruitful[string(input)] {
		return []byte(nothingFound)
	}
	// To decode the counters costs more than a case, so neither end is sent those that it has.
	if mask, without := cutCounters(call); bytes.Equal(mask, s.mask) {
		call = without
	} else if mask != nil {
		s.mask = mask
	}
	_, _ = s.calls.Write(bytes.Replace(call, usualBatch, shortBatch, 1))
	reply, err := s.replies.ReadBytes('\n')
	if err != nil {
		return nil
	}
	counters, without := cutCounters(reply)
	gained := s.count(counters)
	if gained && isMarked(input) {
		s.fruitful[string(input)] = true
	}
	if !gained && bytes.Contains(call, []byte(`"Warmup":true`)) {
		return without
	}
	return reply
}

// cutCounters returns the counters in a call or reply, in Base64, and the line with null in their place.
func cutCounters(line []byte) (counters, without []byte) {
	const member = `"CoverageData":`
	before, rest, found := bytes.Cut(line, []byte(member+`"`))
	counters, after, closed := bytes.Cut(rest, []byte(`"`))
	if !found || !closed {
		return nil, line
	}
	return counters, slices.Concat(before, []byte(member+"null"), after)
}

// input returns what the engine has put in shared memory, as a corpus file, or nil if that is large.
func (s *supervisor) input() []byte {
	head := make([]byte, 4096)
	n, _ := s.memory.ReadAt(head, 0)
	_, file, _ := bytes.Cut(head[:n], []byte("go test fuzz v1\n[]byte("))
	quoted, _ := strconv.QuotedPrefix(string(file))
	input, _ := strconv.Unquote(quoted)
	return []byte(input)
}

// count reports whether the counters have an edge that this supervisor has not seen.
func (s *supervisor) count(encoded []byte) bool {
	counters, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(counters) == 0 {
		return false
	}
	if len(s.edges) != len(counters) {
		s.edges = make([]byte, len(counters))
	}
	novel := false
	for i, n := range counters {
		if n != 0 && s.edges[i] == 0 {
			s.edges[i], novel = 1, true
		}
	}
	return novel
}

// bury reports a worker that has ended, unless it meant to or was told to.
func (s *supervisor) bury(interrupted bool) {
	worker := s.worker
	s.stop()
	last, history := readJournal(s.dir.path(s.slot))
	switch {
	case interrupted || worker.ProcessState.ExitCode() == retired:
	case last == nil:
		s.dir.tell(note{Err: "a worker ended before its first case: " + worker.ProcessState.String() + "\n" + s.stderr.Lines(20)})
	default:
		s.dir.tell(note{Loss: &loss{Attempt: *last, History: history, Stderr: s.stderr.String(), Exit: worker.ProcessState.String()}})
	}
}

func (s *supervisor) stop() {
	defer s.folder.Remove()
	worker := s.worker
	if s.worker = nil; worker == nil {
		return
	}
	_ = s.calls.Close()
	defer time.AfterFunc(500*time.Millisecond, func() { _ = worker.Process.Kill() }).Stop()
	_ = worker.Wait()
	for _, pipe := range s.pipes {
		_ = pipe.Close()
	}
}
