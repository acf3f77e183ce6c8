package explore

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/process"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A fuzzer runs the lanes, and adds up what they find.
type fuzzer struct {
	campaign.Start
	site   *process.Site
	lanes  sync.WaitGroup
	cancel func()

	mu              sync.Mutex
	resumed         sync.Cond
	paused, stopped bool
	tally           *trial.Tally
	kinds           kindSet
	err             error
}

// Lanes spend most of their time waiting. Those of a client spend more of it starting processes.
const serverLanes, clientLanes, maxLanes = 4, 2, 32

func newFuzzer(site *process.Site, start campaign.Start, lanes int) *fuzzer {
	f := &fuzzer{Start: start, site: site, paused: true, tally: trial.NewTally(), kinds: kindSet{}}
	f.resumed.L = &f.mu
	side := start.Desk.Profile().Side
	switch {
	case lanes > 0:
	case site.Serial():
		lanes = 1
	case side == schema.Server:
		lanes = min(serverLanes*start.Cores, maxLanes)
	default:
		lanes = min(clientLanes*start.Cores, maxLanes)
	}
	seeds := slices.Clone(start.Seeds)
	if len(seeds) > 0 { // with none, the run is to start from the schema alone
		earlier, _ := script.ReadPath(start.Dir) // a first run has no corpus, and a damaged case is no loss
		seeds = append(seeds, script.Cases(earlier)...)
	}
	seeds = slices.DeleteFunc(seeds, func(c *script.Case) bool { return c.Target != side })
	sweep := script.Sweep(side, start.Desk.Profile().Transport != profile.Stdio, start.Seed)
	rand.New(rand.NewPCG(start.Seed, 0)).Shuffle(len(sweep), reflect.Swapper(sweep)) // few runs get to its end
	seeds = append(seeds, sweep...)
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	for i := range lanes {
		l := &lane{fuzzer: f, crowd: lanes / start.Cores, plan: newPlan(start.Seed, i, lanes, seeds, start.Desk.Profile(), site.Rate > 0 || site.AllowRemote)}
		f.lanes.Go(func() { f.fail(ctx, l.run(ctx)) })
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
func (f *fuzzer) record(c *script.Case, played process.Played, exercised map[string]int64) error {
	f.mu.Lock()
	f.tally.Count(played.Run)
	f.tally.Add(&trial.Tally{Rules: exercised})
	news := f.kinds.add(played.Kinds)
	f.mu.Unlock()
	if !news || len(played.Run.Crashes) > 0 {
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

// Stop gives the cases under way a moment to end their sessions.
func (f *fuzzer) Stop() error {
	f.mu.Lock()
	f.stopped = true
	f.resumed.Broadcast()
	f.mu.Unlock()
	defer f.cancel()
	defer time.AfterFunc(300*time.Millisecond, f.cancel).Stop()
	f.lanes.Wait()
	return f.Poll()
}
