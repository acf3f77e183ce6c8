package campaign

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

// shrinkEffort is how long the values in one case are made smaller.
const shrinkEffort = 3 * time.Second

const (
	// After the time is up, a suspect that cannot fail the run is examined for mildGrace, and one
	// that can for urgentGrace. The verdict or the baseline may depend on it, and then there is no limit.
	mildGrace, urgentGrace = 6 * time.Second, 8 * time.Second
	// checkGrace is urgentGrace for a check, which should name all of its findings, and yet end soon once it has failed.
	checkGrace = time.Minute
	// A run that goes on after its last case says why after firstNotice, and then at each reminder, so that CI sees it is alive.
	firstNotice, reminder = time.Second, 2 * time.Minute
)

// The examiners work through the suspects of all entries, beside the fuzzers and after them.
type examiners struct {
	*campaign
	group sync.WaitGroup
	// A suspect is examined until the context for its urgency ends.
	mild, urgent       context.Context
	endMild, endUrgent func()
}

// waitingExaminers share one core on the real clock, where an examiner mostly waits.
const waitingExaminers = 2

func (c *campaign) startExaminers(ctx context.Context) *examiners {
	x := &examiners{campaign: c}
	x.urgent, x.endUrgent = context.WithCancel(ctx)
	x.mild, x.endMild = context.WithCancel(x.urgent)
	n := min(c.Cores, len(c.entries))
	if c.Check || slices.ContainsFunc(c.live(), func(e *entry) bool { return e.triager.Profile().RealClock != "" }) {
		n = waitingExaminers * min(c.Cores, 4)
	}
	for range n {
		x.group.Go(x.work)
	}
	return x
}

func (x *examiners) work() {
	runners := map[*entry]trial.RunCloser{}
	for turn := 0; x.urgent.Err() == nil; turn++ {
		e, suspect, ctx := x.take(turn)
		if e == nil {
			sleep(x.urgent, tick/4)
			continue
		}
		if runners[e] == nil {
			runners[e] = e.NewRunner()
			defer runners[e].Close()
		}
		found, err := e.triager.Examine(ctx, runners[e], suspect, shrinkEffort)
		if ctx.Err() == nil {
			e.fail(err)
		}
		if found != nil {
			x.announce(e, *found)
		}
	}
}

// take returns an urgent suspect if there is one, and else any. The entries take turns.
func (x *examiners) take(turn int) (*entry, triage.Suspect, context.Context) {
	for _, ctx := range []context.Context{x.urgent, x.mild} {
		for i := range x.entries {
			e := x.entries[(turn+i)%len(x.entries)]
			if ctx.Err() != nil || e.failure() != nil {
				continue
			}
			if suspect, ok := e.triager.Take(ctx == x.urgent); ok {
				return e, suspect, ctx
			}
		}
	}
	return nil, triage.Suspect{}, nil
}

// announce saves a new finding, and prints it if it fails the run and no other target has shown it.
func (c *campaign) announce(e *entry, found triage.Confirmed) {
	f, err := c.save(e, found)
	if e.fail(err); !f.Failing {
		return
	}
	if _, before := e.announced.LoadOrStore(f.Case+string(f.Key), true); !before && c.elsewhere(e, f) == nil {
		c.status.Print(func(w io.Writer, color bool) {
			console.PrintFinding(w, f, color)
			_, _ = fmt.Fprintln(w)
		})
	}
}

// finish waits for the suspects that were left at timeUp. A check examines them all, unless it has failed and they take long.
func (x *examiners) finish(timeUp time.Time) {
	nextNotice, grace := firstNotice, urgentGrace
	if x.Check {
		grace = checkGrace
	}
	for x.urgent.Err() == nil {
		over := time.Since(timeUp)
		if !x.Check && over > mildGrace {
			x.endMild()
		}
		waiting, urgent := x.waiting()
		decided := !x.Accept && (x.FailFast || over > grace) && x.fails()
		if decided || !urgent && (!waiting || x.mild.Err() != nil) {
			break
		}
		progress := x.progress()
		progress.Over = true
		x.status.Update(progress)
		if urgent && over > nextNotice {
			x.sayWhatIsLeft()
			nextNotice = over + reminder
		}
		sleep(x.urgent, tick/4)
	}
	x.endMild()
	x.endUrgent()
	x.group.Wait()
	for _, e := range x.entries {
		e.undecided = e.triager.ListUnexamined()
		for _, found := range e.triager.Findings() {
			x.announce(e, found)
		}
	}
}

func (c *campaign) waiting() (waiting, urgent bool) {
	for _, e := range c.live() {
		w, u := e.triager.Waiting()
		waiting, urgent = waiting || w, urgent || u
	}
	return waiting, urgent
}

func (c *campaign) fails() bool {
	return slices.ContainsFunc(c.entries, (*entry).fails)
}

func (e *entry) fails() bool {
	return slices.ContainsFunc(e.triager.Findings(), func(f triage.Confirmed) bool { return f.Failing })
}

// unconfirmed counts the suspects that could fail the run.
func (c *campaign) unconfirmed() (n int) {
	for _, e := range c.live() {
		n += len(e.triager.Confirming())
	}
	return n
}

func (c *campaign) sayWhatIsLeft() {
	const why = "Only what happens again fails the run, so each is rerun and shrunk. Ctrl-C stops that."
	over := "the time is up"
	if c.Check {
		over = "all cases are played"
	}
	for _, e := range c.live() {
		if titles := e.triager.Confirming(); len(titles) > 0 {
			c.say(e, "%s; confirming %s: %s\n  %s", over, console.Count(len(titles), "possible finding"),
				textsafe.Line(textsafe.Clip(strings.Join(titles, "; "), 200)), why)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
