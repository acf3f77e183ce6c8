// Package search plays the fixed cases on a target, and then mutates the cases that reached something new:
// a branch of the target's code, or a kind of response. It works the same for Go functions and for processes.
package search

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A fuzzer runs the workers, and adds up what they find.
type fuzzer struct {
	campaign.Start
	workers sync.WaitGroup
	cancel  func()

	mu              sync.Mutex
	resumed         sync.Cond
	paused, stopped bool
	tally           *trial.Tally
	reached         featureSet
	err             error
}

// Options say how to search one target.
type Options struct {
	// Workers is how many cases are played side by side, each on a runner from NewRunner.
	Workers   int
	NewRunner func() trial.RunCloser
	// Process says that the target is one, where a start is dear and a call that hangs costs real time.
	Process bool
	// Sparing says that each message is dear.
	Sparing bool

	fixedOnly bool
}

// Start returns a paused search.
func Start(start campaign.Start, opts Options) campaign.Fuzzer {
	f := &fuzzer{Start: start, paused: true, tally: trial.NewTally()}
	f.resumed.L = &f.mu
	p := start.Triager.Profile()
	seeds := slices.Concat(start.Seeds, earlierCorpus(start.Dir, p.Side), start.Rest)
	seeds = slices.DeleteFunc(seeds, func(c *testcase.Case) bool { return c.Target != p.Side || len(c.Before) > 0 })

	opts.fixedOnly = start.Check
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	shared := &corpus{}
	for i := range opts.Workers {
		pl := newPlan(start.Seed, i, opts, seeds, p)
		pl.fixed, pl.fixedOnly = newCrew(opts, p).share(start.Pass, i), start.Check
		if !opts.Process { // a function has so many features that no worker could find them all alone
			pl.corpus = shared
		}
		w := &worker{fuzzer: f, crowd: opts.Workers / start.Cores, plan: pl, handedOn: map[string]int{}}
		if opts.Process { // no more processes start at once than there are cores
			w.delay = time.Duration(i/start.Cores) * p.Startup
			w.batch.forClient = p.Side == schema.Client
		}
		w.substitutions.profile = p
		f.workers.Go(func() { f.fail(ctx, w.run(ctx, opts.NewRunner())) })
	}
	return f
}

// earlierCorpus reads the cases that earlier runs kept, as text or as inputs of Go's engine.
func earlierCorpus(dir string, side schema.Side) (cases []*testcase.Case) {
	entries, _ := store.Read(dir) // a first run has no corpus
	for _, e := range entries {
		if c := e.For(side); c != nil {
			cases = append(cases, c)
		}
	}
	return cases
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

// record counts a run, and stores its case if no worker has seen the like.
func (f *fuzzer) record(c *testcase.Case, result trial.Result, fixed bool) error {
	f.mu.Lock()
	if f.tally.Add(cmp.Or(result.Tally, &trial.Tally{Cases: 1})); fixed {
		f.tally.Checked++
	}
	news := len(f.reached.add(featuresOf(result))) > 0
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
	return tally, cmp.Or(f.reached.edges, f.reached.kinds)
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
	f.workers.Wait()
	return f.Poll()
}
