package gofuzz

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// A fuzzer is Go's engine, running one fuzz function for the whole campaign. It is
// paused between its turns and not stopped, since each start replays its whole corpus.
type fuzzer struct {
	*engine.Monitor
	runner *testbin.Runner
	args   []string

	cmd    *exec.Cmd
	output tail.Buffer
	exited chan error
	// casesAtStart tells an engine that ended after some work from one that cannot work.
	casesAtStart int64
}

// waitingWorkers share one core on the real clock, where a worker mostly waits.
const waitingWorkers = 3

func startFuzzer(runner *testbin.Runner, start campaign.Start) (campaign.Fuzzer, error) {
	cache, err := filepath.Abs(start.Dir)
	if err != nil {
		return nil, err
	}
	p := start.Triager.Profile()
	monitor, err := engine.NewMonitor(start.Triager, engine.SeedsFor(p, start.Pass, start.Seeds, start.Seed))
	if err != nil {
		return nil, err
	}
	workers := start.Cores
	if start.Triager.Profile().RealClock != "" {
		workers *= waitingWorkers
	}
	return &fuzzer{Monitor: monitor, runner: runner, args: []string{
		"-test.run=^$", "-test.fuzz=^" + regexp.QuoteMeta(runner.Func) + "$", "-test.fuzzcachedir=" + cache,
		"-test.parallel=" + strconv.Itoa(workers),
	}}, nil
}

// Pause starts the engine at its first turn, so that many targets do not all start at once.
func (f *fuzzer) Pause(paused bool) {
	if f.Monitor.Pause(paused); paused || f.cmd != nil {
		return
	}
	name, value := f.Env()
	tally, _ := f.Progress()
	f.cmd, f.exited, f.casesAtStart = exec.Command(f.runner.Binary, f.args...), make(chan error, 1), tally.Cases
	f.cmd.Dir, f.cmd.Env = f.runner.Dir, testbin.Env(append(slices.Clip(f.runner.Env), name+"="+value)...)
	f.cmd.Stdout, f.cmd.Stderr, f.cmd.WaitDelay = &f.output, &f.output, time.Second
	if err := f.cmd.Start(); err != nil {
		f.exited <- err
		return
	}
	go func(cmd *exec.Cmd, exited chan<- error) { exited <- cmd.Wait() }(f.cmd, f.exited)
}

func (f *fuzzer) Poll() error {
	if err := f.Monitor.Poll(); err != nil {
		return err
	}
	select {
	case err := <-f.exited:
		if f.cmd = nil; f.casesAtStart == f.cases() {
			return fmt.Errorf("the fuzzing engine stopped (%v):\n%s", err, textsafe.Block(f.output.Lines(15)))
		}
	default:
	}
	return nil
}

func (f *fuzzer) cases() int64 {
	tally, _ := f.Progress()
	return tally.Cases
}

func (f *fuzzer) Stop() error {
	defer f.Close()
	f.Monitor.Stop()
	err := f.Monitor.Poll()
	if f.cmd != nil && f.cmd.Process != nil {
		_ = f.cmd.Process.Signal(os.Interrupt) // where that cannot be sent, the workers end it
		select {
		case <-f.exited:
		case <-time.After(3 * time.Second): // its workers end when their pipes do
			_ = f.cmd.Process.Kill()
			<-f.exited
		}
	}
	return errors.Join(err, f.Monitor.Poll())
}
