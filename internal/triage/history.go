package triage

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	// lateDeath is how long after its cause a death is still traced to it.
	lateDeath = 3 * time.Second
	// soonAfter is the wait for a death in the cases that are tried first, since each try at shrinking them has it too.
	soonAfter = 300 * time.Millisecond
	// historyBudget bounds one replay of a history.
	historyBudget = 20 * time.Second
	// leastRepeats allows for a history whose cases did far more of what matters than the suspect's.
	leastRepeats = 300
)

// histories returns the cases in which to look for a fault that does not show alone, the cheapest to shrink first:
// the last few cases before it, the same case again and again, and all that the process had played.
func (s Suspect) histories(c *testcase.Case) []*testcase.Case {
	after := func(before []testcase.Earlier) *testcase.Case {
		c := c.With(c.Steps)
		c.Before = before
		return c
	}
	const lastFew, lastMany = 4, 64
	past := s.History
	few, whole := after(past.Sessions(lastFew)), after(past.Sessions(past.Played))
	repeats := after([]testcase.Earlier{{Times: max(4*past.Played, leastRepeats), Revision: s.Case.Revision, Steps: s.Case.Steps}})
	switch {
	case s.Finding.Level != finding.Crash:
		return []*testcase.Case{few, repeats, whole}
	case len(s.Finding.Stack) == 0:
		return []*testcase.Case{few, repeats, lingering(whole, lateDeath)}
	}
	// An error that is thrown late comes of an earlier call far more often than of many repeats.
	many := after(past.Sessions(lastMany))
	return []*testcase.Case{lingering(few, soonAfter), lingering(many, soonAfter), lingering(whole, lateDeath), repeats}
}

// searchHistory looks for a fault that does not show alone.
func (x *examination) searchHistory(job trial.Job) (*Confirmed, error) {
	if x.suspect.History.Played == 0 || !x.suspect.urgent {
		return nil, nil
	}
	// A history holds cases as a fuzzer made them, and their waits were cut short.
	job.Mutated, job.Quick = true, true
	for _, job.Case = range x.suspect.histories(job.Case) {
		ctx, cancel := context.WithTimeout(x.ctx, historyBudget)
		result, err := x.RunOn(ctx, x.runner, job)
		overBudget := ctx.Err() != nil && x.ctx.Err() == nil
		if cancel(); overBudget {
			continue
		}
		if err := x.vouchFor(job, result, err); err != nil {
			return nil, err
		}
		if found := x.recognize(result); found != nil {
			if x.tries = 1; crashes(found.Finding) {
				return x.preferShortWait(job, found)
			}
			return x.preferStopsServing(found)
		}
	}
	return nil, nil
}

// preferShortWait ends the case of a death with a short wait, if that is enough. Without any, the later steps would
// stay only to pass the time, and a long one would be paid for in each try at shrinking.
func (x *examination) preferShortWait(job trial.Job, found *Confirmed) (*Confirmed, error) {
	x.smallest = found
	steps := found.Script.Steps
	if n := len(steps); n > 0 && steps[n-1].Verb == testcase.Wait {
		if steps[n-1].Duration(testcase.For, 0) == soonAfter {
			return found, nil
		}
		steps = steps[:n-1]
	}
	if len(found.Stack) == 0 {
		return found, nil // it may have died of many repeats, which are dear
	}
	job.Case = lingering(found.Script.With(steps), soonAfter)
	result, err := x.play(job)
	if i := slices.IndexFunc(result.Findings, found.SameCause); i >= 0 {
		found = &Confirmed{Finding: result.Findings[i], Script: result.Case}
	}
	return orNil(found, err)
}

// preferStopsServing names a target that has stopped for good by that, and not by the request that happened to come last.
func (x *examination) preferStopsServing(found *Confirmed) (*Confirmed, error) {
	if !unresponsive(found.Finding) || stopsServing(found.Finding) {
		return found, nil
	}
	c := found.Script.With(nil)
	c.Before = trial.AppendSession(slices.Clone(c.Before), found.Script)
	c.Finds = trial.StopsServing
	result, err := x.play(x.job(c))
	if i := slices.IndexFunc(result.Findings, stopsServing); i >= 0 {
		found = &Confirmed{Finding: result.Findings[i], Script: result.Case}
	}
	return orNil(found, err)
}

// lingering returns c with a wait at its end, for a death that comes late.
func lingering(c *testcase.Case, wait time.Duration) *testcase.Case {
	pause := testcase.Step{Verb: testcase.Wait, Options: []testcase.Option{{Key: testcase.For, Value: wait.String()}}}
	return c.With(append(slices.Clone(c.Steps), pause))
}

// withMargin returns a copy of c that repeats its session more often than it had to, since
// a count may differ from run to run. The play stops as soon as the fault shows.
func withMargin(c *testcase.Case) *testcase.Case {
	c = c.With(c.Steps)
	if len(c.Before) == 1 && c.Before[0].Times > 1 {
		c.Before = slices.Clone(c.Before)
		c.Before[0].Times = 4*c.Before[0].Times + 100
	}
	return c
}
