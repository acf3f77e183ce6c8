// Package minimize cuts a corpus down to the fewest, smallest cases that reach and
// find what all of it does, and checks the choice by playing it again.
package minimize

import (
	"context"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Result is a minimized corpus.
type Result struct {
	Cases []*testcase.Case
	// Read counts the distinct cases that were tried, and Unfit those left out as not fit to share.
	Read, Unfit int
	// Reached and Findings count the features and findings that the cases were chosen for.
	// Unsteady counts those that no case showed every time.
	Reached, Findings, Unsteady int
}

// A candidate is a case, and what is known of it.
type candidate struct {
	*testcase.Case
	mutated bool
	cost    int
	// first is what it showed at first, and by is what it showed on each target.
	first showing
	by    map[*measure.Learned]showing
	// shows is what it can be relied on for, as far as that has been checked.
	shows                   showing
	trimmed, checked, unfit bool
}

type minimizer struct {
	meter   *measure.Meter
	toShare bool
	causes  causes
	pool    []*candidate
	named   map[string]*candidate
}

const (
	// rounds bounds the search for a steady case to stand in for one that proved not to be.
	rounds = 5
	// chances is how many more cases are kept for what depends on the scheduler.
	chances = 3
)

// Minimize chooses among the cases of plays. With toShare it keeps none that is unfit on any of the targets.
func Minimize(ctx context.Context, s *measure.Meter, plays []measure.Play, toShare bool) (Result, error) {
	outcomes, err := s.Run(ctx, plays)
	if err != nil {
		return Result{}, err
	}
	d := &minimizer{meter: s, toShare: toShare, causes: causesOf(plays, outcomes), named: map[string]*candidate{}}
	for i, p := range plays {
		d.note(p, outcomes[i])
	}
	r := Result{Read: len(d.pool)}
	wanted := d.shown()
	for range rounds {
		picks := choose(d.usable(), wanted, reliable)
		if !slices.ContainsFunc(picks, func(p pick) bool { return !p.checked }) {
			break
		}
		if err := d.trim(ctx, picks); err != nil {
			return r, err
		}
		if err := d.check(ctx, picks); err != nil {
			return r, err
		}
	}
	picks, missing := choose(slices.DeleteFunc(d.usable(), func(c *candidate) bool { return !c.checked }), wanted, reliable), wanted
	for _, p := range picks {
		missing = missing.without(p.shows)
	}
	for range chances {
		others := slices.DeleteFunc(d.usable(), func(c *candidate) bool {
			return slices.ContainsFunc(picks, func(p pick) bool { return p.candidate == c })
		})
		picks = append(picks, choose(others, missing, func(c *candidate) showing { return c.first })...)
	}
	if err := d.check(ctx, picks); err != nil {
		return r, err
	}
	var kept showing
	for _, p := range picks {
		if !d.barred(p.candidate) {
			r.Cases = append(r.Cases, p.Case)
			kept.include(p.first.within(wanted))
			kept.include(p.shows.within(wanted))
		}
	}
	r.Reached, r.Findings, r.Unsteady = kept.reached.Len(), kept.found.Len(), missing.within(kept).len()
	r.Unfit = len(d.pool) - len(d.usable())
	return r, nil
}

func reliable(c *candidate) showing { return c.shows }

func (d *minimizer) barred(c *candidate) bool { return d.toShare && c.unfit }

// unfit reports whether a case would give a crash away, or would cost everybody's tests seconds of real time.
func unfit(c *testcase.Case, o measure.Outcome) bool {
	spins := slices.ContainsFunc(o.Findings, func(f finding.Finding) bool { return f.Key.Rule() == "spin" })
	return o.Crashed || spins || c.Uses(testcase.Stall) || len(c.Before) > 0
}

func (d *minimizer) usable() []*candidate {
	return slices.DeleteFunc(slices.Clone(d.pool), d.barred)
}

// shown returns all that the usable candidates showed.
func (d *minimizer) shown() (all showing) {
	for _, c := range d.usable() {
		all.include(c.first)
	}
	return all
}

func (d *minimizer) showing(t *measure.Learned, o measure.Outcome) showing {
	return showing{o.Reached.Without(d.meter.Startup), d.causes.match(t, o.Findings)}
}

// note adds the outcome of a play to its candidate.
func (d *minimizer) note(p measure.Play, o measure.Outcome) *candidate {
	hash := p.Case.Hash()
	c := d.named[hash]
	if c == nil {
		c = &candidate{Case: p.Case, mutated: p.Mutated, cost: cost(p.Case), by: map[*measure.Learned]showing{}}
		d.named[hash], d.pool = c, append(d.pool, c)
	} else if testcase.CompareNotes(p.Case, c.Case) < 0 {
		c.Case = p.Case
	}
	if c.unfit = c.unfit || unfit(p.Case, o); !c.checked {
		c.by[p.On] = d.showing(p.On, o)
		c.first.include(c.by[p.On])
		c.shows = c.first
	}
	return c
}
