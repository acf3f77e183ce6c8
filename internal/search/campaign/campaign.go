// Package campaign fuzzes several targets for a set time, and shares the cores among
// them. It stops at a finding only if asked to, and ends with a report of them all.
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

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console/terminal"
	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Subject is one target: a Go fuzz function, a command or a URL.
type Subject struct {
	// Name is unique in a run, and Section is the target's name in its baseline file.
	Name, Section string
	// Runner is for work that goes one case at a time, and NewRunner makes more.
	Runner    trial.RunCloser
	NewRunner func() trial.RunCloser
	// IsProcess says that it is no Go function, and Unowned that it cannot be restarted either.
	IsProcess, Unowned bool
	// Base is what is known before anything is learned.
	Base     *profile.Profile
	Baseline string
	Strict   bool
	// SharesCode says that the other targets of its baseline file are built from the same code.
	SharesCode bool
	// Saved are the target's own cases from earlier findings.
	Saved []testcase.File
	// Replay returns the command that repeats a saved case.
	Replay func(casePath string) string
	// Unit is what its Fuzzer counts as coverage.
	Unit string
	// FindControl, if set, returns the SDK of the learned target and a control on it, or "" and nil. Its caller closes the control.
	FindControl func(context.Context, *profile.Profile) (sdk string, c *control.Control, err error)
	// Instrument, if set, is called once the triager knows the target, to set up coverage. It may change Unit.
	Instrument func(context.Context, *triage.Triager)
	// Lines, if set, returns the line coverage so far.
	Lines func() []linecov.File
	// Learned, if set, is called once the triager knows the target, before any other runner is made.
	Learned func(context.Context, *triage.Triager)
	// Fuzz starts fuzzing, paused.
	Fuzz func(Start) (Fuzzer, error)
	// Close ends whatever the runner has started.
	Close func()
}

// A Start is what a Fuzzer begins with.
type Start struct {
	// Options has in Cores how many the fuzzer may use while it is not paused.
	Options
	// Context ends when the run is interrupted, and not when its time is up.
	Context context.Context
	// Triager has the learned profile, and takes suspects.
	Triager *triage.Triager
	// Pass is the fixed pass, which comes first. Rest are the systematic cases that it has no room for.
	Pass, Rest []*testcase.Case
	// Seeds are the saved and the shipped cases, to mutate.
	Seeds []*testcase.Case
	// Dir keeps the target's corpus from one run to the next.
	Dir string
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
	// Check plays the fixed pass to its end, and nothing else. Time and Seed then have no say.
	Check    bool
	Time     time.Duration
	Seed     uint64
	Cores    int
	NoCorpus bool
	Strict   bool
	FailOn   finding.Level
	// Cases, if above zero, ends the run once every target has played so many, and its fixed pass.
	Cases int64
	// FailFast ends the run at the first failing finding.
	FailFast bool
	// RequireSuccess fails a run in which a tool never succeeded.
	RequireSuccess bool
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
}

// Run fuzzes until the time is up or ctx ends, and writes the report either way. It
// returns an error if a subject could not be run, with the report if there is one.
func Run(ctx context.Context, subjects []*Subject, opts Options, out io.Writer) (*report.Report, error) {
	c := &campaign{Options: opts, status: console.NewStatus(out, terminal.Color(out), terminal.Columns)}
	defer c.status.Close()
	for _, s := range subjects {
		defer s.Close()
		e, err := c.newEntry(s)
		if err != nil {
			return nil, err
		}
		defer func() { e.control.Close() }()
		c.entries = append(c.entries, e)
	}
	if err := os.MkdirAll(c.Out, 0o777); err != nil { // better now than after an hour
		return nil, err
	}
	c.each(func(e *entry) { e.fail(c.prepare(ctx, e)) })
	c.began = time.Now()
	examiners := c.startExaminers(ctx)
	c.fuzz(ctx)
	timeUp := time.Now()
	c.stopFuzzers(ctx)
	examiners.finish(timeUp)
	seconds := timeUp.Sub(c.began).Seconds()
	if c.Check {
		seconds = time.Since(c.began).Seconds()
	}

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

// playedEnough reports whether a target has played all the cases that the run asks for.
func (c *campaign) playedEnough(e *entry) bool {
	return e.checked() == e.passSize && (c.Check || c.Cases > 0 && e.tally.Cases >= c.Cases)
}

// fuzz polls the fuzzers and turns the cores over, until the time is up or no more cases are wanted.
func (c *campaign) fuzz(ctx context.Context) {
	if !c.Check {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, c.Time)
		defer cancel()
	}
	plan := newSchedule(c.Time, len(c.entries))
	for ctx.Err() == nil {
		live := slices.DeleteFunc(c.live(), c.playedEnough)
		if len(live) == 0 || c.FailFast && c.fails() {
			return
		}
		plan.turn(live, max(1, c.Cores/c.coresEach()))
		for _, e := range live {
			e.fuzzer.Pause(!e.running)
			e.fail(e.fuzzer.Poll())
			e.sample(time.Since(c.began))
		}
		c.status.Update(c.progress())
		sleep(ctx, tick)
	}
}

func (c *campaign) stopFuzzers(ctx context.Context) {
	var stopping sync.WaitGroup
	for _, e := range c.entries {
		if e.fuzzer == nil {
			continue
		}
		stopping.Go(func() {
			if err := e.fuzzer.Stop(); ctx.Err() == nil {
				e.fail(err)
			}
			e.sample(time.Since(c.began))
			e.fail(c.joinCorpus(e))
			if e.Unowned && ctx.Err() == nil { // the last case may have been its end
				e.triager.CheckHealth()
			}
		})
	}
	stopping.Wait()
}

func (c *campaign) coresEach() int { return max(1, c.Cores/len(c.entries)) }

func (c *campaign) progress() console.Progress {
	p := console.Progress{Left: c.Time - time.Since(c.began), Unit: c.entries[0].Unit, Untimed: c.Check, Unconfirmed: c.unconfirmed()}
	for _, e := range c.entries {
		p.Cases, p.Covered = p.Cases+e.tally.Cases, p.Covered+e.covered
		p.Checked, p.PassSize = p.Checked+e.checked(), p.PassSize+e.passSize
		if known := e.triager.Profile(); known != nil {
			p.Tools, p.Succeeded = p.Tools+len(known.Callable()), p.Succeeded+len(known.Callable())-len(e.tally.NeverSucceeded(known))
		}
		for _, f := range e.triager.Findings() {
			if p.Findings++; f.Failing {
				p.Failing++
			}
		}
	}
	return p
}
