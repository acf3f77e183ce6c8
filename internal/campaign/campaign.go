// Package campaign fuzzes several targets for a while, shares the cores among
// them, goes on past every finding, and ends with a report.
package campaign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A Subject is one target: a Go fuzz function, a command or a URL.
type Subject struct {
	// Name is unique in a run, and Section is the target's name in its baseline file.
	Name, Section string
	Runner        trial.Runner
	// Base is what is known before anything is learned.
	Base     *profile.Profile
	Baseline string
	Strict   bool
	// SharesCode says that the other targets of its baseline file are built from the same code.
	SharesCode bool
	// Saved are the target's own cases from earlier findings.
	Saved []script.File
	// Replay returns the command that repeats a saved case.
	Replay func(casePath string) string
	// Unit is what its Fuzzer counts as coverage.
	Unit string
	// Fuzz starts fuzzing, paused.
	Fuzz func(Start) (Fuzzer, error)
	// Close ends whatever the runner has started.
	Close func()
}

// A Start is what a Fuzzer begins with.
type Start struct {
	// Desk has the learned profile, and takes suspects.
	Desk  *triage.Desk
	Seeds []*script.Case
	Seed  uint64
	// Dir keeps the target's corpus from one run to the next.
	Dir string
	// Cores is how many the fuzzer may use while it is not paused.
	Cores int
}

// A Fuzzer tries cases on one subject in the background. One goroutine calls its methods.
type Fuzzer interface {
	Pause(bool)
	// Poll passes on what was found. An error means that fuzzing cannot go on.
	Poll() error
	// Progress returns all that was tried so far, and the coverage.
	Progress() (*trial.Tally, int)
	// Stop ends it, and waits for that.
	Stop() error
}

// Options are the settings of a run.
type Options struct {
	Time     time.Duration
	Seed     uint64
	Cores    int
	NoCorpus bool
	Strict   bool
	FailOn   finding.Level
	// Accept adds the failing findings to the baselines.
	Accept bool
	// Out is the folder for reports, cases and the corpus.
	Out string
}

const tick = 100 * time.Millisecond

type campaign struct {
	Options
	status  *console.Status
	entries []*entry
	began   time.Time
	// These end a short and a longer while after the time is up.
	late, later context.Context
}

// Run fuzzes until the time is up or ctx ends, and writes the report either way. It
// returns an error if a subject could not be run, with the report if there is one.
func Run(ctx context.Context, subjects []*Subject, opts Options, out io.Writer) (*report.Report, error) {
	c := &campaign{Options: opts, status: console.NewStatus(out)}
	defer c.status.Close()
	for _, s := range subjects {
		defer s.Close()
		e, err := c.newEntry(s)
		if err != nil {
			return nil, err
		}
		c.entries = append(c.entries, e)
	}
	if err := os.MkdirAll(c.Out, 0o777); err != nil { // better now than after an hour
		return nil, err
	}
	c.each(func(e *entry) { e.fail(c.prepare(ctx, e)) })
	c.began = time.Now()
	late, endLate := context.WithCancel(ctx)
	later, endLater := context.WithCancel(ctx)
	defer endLate()
	defer endLater()
	c.late, c.later = late, later
	seconds := c.fuzz(ctx, func() { time.AfterFunc(lateGrace, endLate); time.AfterFunc(laterGrace, endLater) }).Seconds()
	c.each(func(e *entry) { c.finish(ctx, e) })
	r, err := c.report(seconds, ctx.Err() != nil)
	return r, errors.Join(err, r.Write(c.Out))
}

// each does something for every entry, on as many at once as there are cores.
func (c *campaign) each(do func(*entry)) {
	var group sync.WaitGroup
	cores := make(chan struct{}, c.Cores)
	for _, e := range c.entries {
		cores <- struct{}{}
		group.Go(func() { do(e); <-cores })
	}
	group.Wait()
}

func (c *campaign) say(e *entry, format string, args ...any) {
	c.status.Print(func(w io.Writer, _ bool) { _, _ = fmt.Fprintf(w, "%s: %s\n", e.Name, fmt.Sprintf(format, args...)) })
}

func (c *campaign) live() []*entry {
	return slices.DeleteFunc(slices.Clone(c.entries), func(e *entry) bool { return e.fuzzer == nil || e.failure() != nil })
}

// fuzz polls the fuzzers and turns the cores over, while suspects are examined beside them.
// It calls timeUp when the fuzzers are to stop, and returns how long they ran.
func (c *campaign) fuzz(ctx context.Context, timeUp func()) time.Duration {
	timed, cancel := context.WithTimeout(ctx, c.Time)
	var examiners sync.WaitGroup
	for range min(c.Cores, len(c.entries)) {
		examiners.Go(func() { c.examine(ctx, timed) })
	}
	plan := newSchedule(c.Time, len(c.entries))
	for ticks := 0; timed.Err() == nil && len(c.live()) > 0; ticks++ {
		live := c.live()
		plan.turn(live, max(1, c.Cores/c.coresEach()))
		for _, e := range live {
			e.fuzzer.Pause(!e.running)
			e.fail(e.fuzzer.Poll())
			e.sample(time.Since(c.began))
		}
		if ticks%5 == 0 {
			c.showProgress()
		}
		select {
		case <-timed.Done():
		case <-time.After(tick):
		}
	}
	ran := time.Since(c.began)
	cancel()
	timeUp()
	var stopping sync.WaitGroup
	for _, e := range c.entries {
		if e.fuzzer != nil {
			stopping.Go(func() {
				if err := e.fuzzer.Stop(); ctx.Err() == nil {
					e.fail(err)
				}
				e.sample(time.Since(c.began))
				e.fail(c.joinCorpus(e))
			})
		}
	}
	stopping.Wait()
	examiners.Wait()
	return ran
}

func (c *campaign) coresEach() int { return max(1, c.Cores/len(c.entries)) }

func (c *campaign) showProgress() {
	p := console.Progress{Left: c.Time - time.Since(c.began), Unit: c.entries[0].Unit}
	for _, e := range c.entries {
		p.Cases, p.Covered = p.Cases+e.tally.Cases, p.Covered+e.covered
		for _, f := range e.desk.Findings() {
			if p.Findings++; f.Failing {
				p.Failing++
			}
		}
	}
	c.status.Update(p)
}
