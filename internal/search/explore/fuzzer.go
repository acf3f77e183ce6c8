package explore

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// A fuzzer runs the lanes, and adds up what they find.
type fuzzer struct {
	campaign.Start
	lanes  sync.WaitGroup
	cancel func()

	mu              sync.Mutex
	resumed         sync.Cond
	paused, stopped bool
	tally           *trial.Tally
	kinds           kindSet
	err             error
}

// Start returns a fuzzer that plays cases in so many lanes side by side. sparing says that each message is dear.
func Start(subject *campaign.Subject, start campaign.Start, lanes int, sparing bool) campaign.Fuzzer {
	f := &fuzzer{Start: start, paused: true, tally: trial.NewTally(), kinds: kindSet{}}
	f.resumed.L = &f.mu
	p := start.Triager.Profile()
	seeds := slices.Clone(start.Seeds)
	if !start.NoCorpus {
		earlier, _ := testcase.ReadPath(start.Dir) // a first run has no corpus, and a damaged case is no loss
		seeds = append(seeds, testcase.Cases(earlier)...)
	}
	seeds = slices.DeleteFunc(append(seeds, start.Rest...), func(c *testcase.Case) bool { return c.Target != p.Side || len(c.Before) > 0 })

	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	for i := range lanes {
		l := &lane{fuzzer: f, crowd: lanes / start.Cores, plan: newPlan(start.Seed, i, lanes, seeds, p, sparing)}
		l.plan.fixed, l.plan.fixedOnly, l.plan.process = shareOf(start.Pass, i, lanes), start.Check, subject.IsProcess
		f.lanes.Go(func() { f.fail(ctx, l.run(ctx, subject.NewRunner())) })
	}
	return f
}

func (f *fuzzer) fail(ctx context.Context, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && ctx.Err() == nil {
		f.err = err
	}
}

// proceed waits out a pause, and reports whether to play another case.
func (f *fuzzer) proceed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.paused && !f.stopped {
		f.resumed.Wait()
	}
	return !f.stopped
}

// record counts a run, and stores its case if no lane has seen the like.
func (f *fuzzer) record(c *testcase.Case, result trial.Result, fixed bool) error {
	f.mu.Lock()
	if f.tally.Add(cmp.Or(result.Tally, &trial.Tally{Cases: 1})); fixed {
		f.tally.Checked++
	}
	news := f.kinds.add(result.Kinds)
	f.mu.Unlock()
	if !news || f.Check {
		return nil
	}
	return atomicfile.Write(filepath.Join(f.Dir, c.Hash()+".txt"), c.Text())
}

func (f *fuzzer) Pause(paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused = paused
	f.resumed.Broadcast()
}

func (f *fuzzer) Poll() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *fuzzer) Progress() (*trial.Tally, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tally := trial.NewTally()
	tally.Add(f.tally)
	return tally, len(f.kinds)
}

// stopGrace lets a case that is waiting for an answer find out that none comes.
const stopGrace = 4 * time.Second

// Stop gives the cases under way a moment to end their sessions.
func (f *fuzzer) Stop() error {
	f.mu.Lock()
	f.stopped = true
	f.resumed.Broadcast()
	f.mu.Unlock()
	defer f.cancel()
	defer time.AfterFunc(stopGrace, f.cancel).Stop()
	f.lanes.Wait()
	return f.Poll()
}
