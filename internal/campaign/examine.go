package campaign

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

// examine takes suspects from the desks until timed ends, those that would fail first.
func (c *campaign) examine(ctx, timed context.Context) {
	for timed.Err() == nil {
		worked := false
		for _, urgent := range []bool{true, false} {
			for _, e := range c.entries {
				waiting, failing := e.desk.Waiting()
				if waiting && (failing || !urgent && !worked) && e.failure() == nil && timed.Err() == nil && e.examining.TryLock() {
					c.next(c.patience(ctx, e), e, shrinkEffort)
					e.examining.Unlock()
					worked = true
				}
			}
		}
		if !worked {
			time.Sleep(tick)
		}
	}
}

// How long one finding is shrunk while fuzzing, and after the time is up.
const shrinkEffort, lateShrinkEffort = 4 * time.Second, 2 * time.Second

// How long after the time is up a suspect is still examined: one that would not fail the run, and one that would.
const lateGrace, laterGrace = 2 * time.Second, 20 * time.Second

// patience returns the context for an entry's next suspect. One that decides the exit status has no limit.
func (c *campaign) patience(ctx context.Context, e *entry) context.Context {
	fails := func(e *entry) bool {
		return slices.ContainsFunc(e.desk.Findings(), func(f triage.Confirmed) bool { return f.Failing })
	}
	if _, failing := e.desk.Waiting(); !failing {
		return c.late
	} else if !c.Accept && slices.ContainsFunc(c.entries, fails) {
		return c.later
	}
	return ctx
}

// finish examines what is left: what would fail, as far as there is patience for it, and the rest for a moment.
func (c *campaign) finish(ctx context.Context, e *entry) {
	for _, failing := e.desk.Waiting(); failing && e.failure() == nil && c.patience(ctx, e).Err() == nil; _, failing = e.desk.Waiting() {
		c.next(c.patience(ctx, e), e, lateShrinkEffort)
	}
	e.desk.AdmitCrashes()
	if e.desk.DropFailing() && ctx.Err() == nil && e.failure() == nil {
		c.say(e, "there was no time to confirm every suspect; a longer run may report more")
	}
	ctx, cancel := context.WithTimeout(ctx, lateGrace)
	defer cancel()
	for waiting, _ := e.desk.Waiting(); waiting && e.failure() == nil && ctx.Err() == nil; waiting, _ = e.desk.Waiting() {
		c.next(ctx, e, lateShrinkEffort/10)
	}
	e.desk.AdmitCrashes()
}

func (c *campaign) next(ctx context.Context, e *entry, effort time.Duration) {
	found, err := e.desk.Next(ctx, effort)
	if ctx.Err() == nil {
		e.fail(err)
	}
	if found == nil {
		return
	}
	f, err := c.save(e, *found)
	if e.fail(err); f.Failing && c.elsewhere(e, f) == nil {
		c.status.Print(func(w io.Writer, color bool) {
			console.PrintFinding(w, f, color)
			_, _ = fmt.Fprintln(w)
		})
	}
}
