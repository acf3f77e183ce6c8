package process

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/traceback"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// An exit policy says which ways of ending are no crash.
type exitPolicy int

const (
	mustLive exitPolicy = iota
	// mayExit allows status 0 or 1 with no uncaught error: that is how a program gives up on a session.
	mayExit
	// mayGiveUp allows any status with no uncaught error, as a command-line tool has many.
	mayGiveUp
	// mayFail allows an uncaught error too, but no Go panic: that is how a script reports a failed call.
	mayFail
)

// exitPolicyOf lets a process end once its session has been spoiled, disrupted or left.
func exitPolicyOf(t *transcript.Transcript, s *transcript.Session) exitPolicy {
	if s == nil || ledger.Of(t, s).HeldAt(ledger.Orderly, s.Closed) && !s.Teardown.Before(s.Closed) {
		return mustLive
	}
	return mayExit
}

// The last tailLines of a log are shown, and the first line of an error is looked for in the last searchedLines.
const tailLines, searchedLines = 15, 100

var errorHead = regexp.MustCompile(`^(?:[\w.]*(?:Error|Exception)\b|panic: |fatal error: )`)

// lastWords returns the end of a process's log. Secrets go before lines are cut, which could halve one.
func (s *Site) lastWords(p *child.Process) string {
	var hidden tail.Buffer
	_, _ = hidden.Write([]byte(s.Hide(p.Log.String())))
	return tailWithErrorHead(strings.Split(hidden.Lines(searchedLines), "\n"))
}

// tailWithErrorHead returns the last lines, after the first line of the error that they belong to if that is not among them.
func tailWithErrorHead(lines []string) string {
	earlier, last := lines[:max(0, len(lines)-tailLines)], lines[max(0, len(lines)-tailLines):]
	if !slices.ContainsFunc(last, errorHead.MatchString) {
		for _, line := range slices.Backward(earlier) {
			if errorHead.MatchString(line) {
				return strings.Join(append([]string{line, "…"}, last...), "\n")
			}
		}
	}
	return strings.Join(last, "\n")
}

// mostTelling returns the head of the last error in a log, or else its last line.
func mostTelling(lines []string) string {
	for _, line := range slices.Backward(lines) {
		if errorHead.MatchString(line) {
			return line
		}
	}
	return lines[len(lines)-1]
}

// noteLog adds to a run what its process has logged since a mark.
func (s *Site) noteLog(run *peer.Run, p *child.Process, mark int) {
	const longest = 64 << 10
	log := p.Log.Since(mark)
	if run.Logged = log[:min(len(log), longest)]; strings.Contains(run.Logged, "Error") {
		run.LoggedStack = traceback.Stack(run.Logged)
	}
}

// diagnoseExit closes a process, and adds to the run how it ended, if that is a fault.
func (s *Site) diagnoseExit(run *peer.Run, p *child.Process, allowed exitPolicy) {
	exit := p.Close()
	for _, name := range exit.Survivors {
		if name != relay.Name {
			run.Leaks = append(run.Leaks, transcript.Leak{Kind: "process", Place: name, Count: 1})
		}
	}
	if exit.OutOfMemory > 0 {
		title := fmt.Sprintf("the process takes more than %d MiB of memory, the limit that --max-memory sets", exit.OutOfMemory>>20)
		run.Crashes = append(run.Crashes, transcript.Crash{Kind: "out-of-memory", Title: title, Text: s.lastWords(p)})
		return
	}
	signalled := exit.Signal != "" && (exit.Signal != child.BrokenPipe || allowed == mustLive)
	if exit.Killed || exit.Code == 0 && allowed != mustLive {
		return
	}
	crash, uncaught := traceback.Uncaught(s.Hide(p.Log.String()))
	switch {
	case uncaught && exit.Code != 0 && (allowed != mayFail || crash.Kind != "exit"):
		if crash.Kind != "exit" {
			break // a Go stack says it all
		}
		crash.Text = s.lastWords(p)
	case signalled || allowed == mustLive || allowed == mayExit && exit.Signal == "" && exit.Code > 1:
		crash = transcript.Crash{Kind: "exit", Title: "the process ends: " + exit.String(), Text: s.lastWords(p)}
	default:
		return
	}
	crash.Status = transcript.CrashStatus(exit.String())
	run.Crashes = append(run.Crashes, crash)
}

// exitNotice tells the peer how a process has ended.
func (s *Site) exitNotice(p *child.Process) <-chan string {
	how := make(chan string, 1)
	go func() {
		exit := p.Wait()
		text := "ends with " + exit.String()
		if words := s.lastWords(p); words != "" && exit.Code != 0 && !exit.Asked {
			text += "; its stderr says: " + mostTelling(strings.Split(words, "\n"))
		}
		how <- text
	}()
	return how
}

// A process set is the processes of one case, in the order of their sessions. A peer that
// was given up may still ask for more, and gets none.
type processSet struct {
	mu        sync.Mutex
	processes []*child.Process
	ended     bool
}

func (b *processSet) add(start func() (*child.Process, error)) (*child.Process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return nil, errEnded
	}
	p, err := start()
	if err == nil {
		b.processes = append(b.processes, p)
	}
	return p, err
}

func (b *processSet) end() []*child.Process {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	return slices.Clone(b.processes)
}

func closeAll(processes ...*child.Process) {
	for _, p := range processes {
		if p != nil {
			p.Close()
		}
	}
}
