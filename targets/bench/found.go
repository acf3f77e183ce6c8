package main

import (
	"cmp"
	"context"
	"log"
	"math"
	"slices"
)

// A hit ties a finding to a bug.
type hit struct {
	Seconds float64 `json:"seconds"`
	Target  string  `json:"target"`
	Key     string  `json:"key"`
}

// scoreBugs notes the earliest finding of each bug that the fixed release does not share.
func (b *bench) scoreBugs(ctx context.Context, c campaign, t *trial) error {
	candidates, err := c.evidence()
	if err != nil {
		return err
	}
	slices.SortStableFunc(candidates, func(a, b evidence) int { return cmp.Compare(a.Seconds, b.Seconds) })
	t.Found = map[string]hit{}
	var missed []string
	for _, bug := range bugs {
		if !bug.isIn(c.release) {
			continue
		}
		for _, e := range candidates {
			if _, found := t.Found[bug.id]; found || !bug.matches(e) {
				continue
			}
			clean, err := b.cleanWhenFixed(ctx, bug, c.release, e)
			if err != nil {
				return err
			}
			if clean {
				t.Found[bug.id] = hit{e.Seconds, e.Target, string(e.Key)}
			} else {
				log.Printf("%s: %s looks like %s, but the fixed release fails it too", c.release.name, e.Case, bug.id)
			}
		}
		if _, found := t.Found[bug.id]; !found {
			missed = append(missed, bug.id)
		}
	}
	log.Printf("%s: %d bugs found; missed %v", c.release.name, len(t.Found), missed)
	return nil
}

// cleanWhenFixed reports whether the case of a finding leaves its rule unbroken, and shows
// no other sign of the bug, on the newest release. That release has other faults, which don't count.
func (t *tool) cleanWhenFixed(ctx context.Context, b bug, r release, e evidence) (bool, error) {
	if b.open {
		return true, nil
	}
	findings, err := t.replay(ctx, *r.fixedIn, e.Target, e.Case)
	for _, f := range findings {
		if f.Rule == e.Rule || b.matches(evidence{f, e.script}) {
			return false, err
		}
	}
	return true, err
}

// never is the time of a trial that missed a bug.
var never = math.Inf(1)

// timeTo returns the median time to a bug, and how many of the trials found it.
// The time is never unless more than half did.
func timeTo(b bug, trials []trial) (seconds float64, found int) {
	if len(trials) == 0 {
		return never, 0
	}
	seconds = median(trials, func(t trial) float64 {
		h, ok := t.Found[b.id]
		if !ok {
			return never
		}
		found++
		return h.Seconds
	})
	return seconds, found
}

// bestTime returns the median time to a bug in the release that shows it soonest.
func (all *results) bestTime(b bug) float64 {
	best := never
	for _, r := range b.in {
		seconds, _ := timeTo(b, all.Campaigns[r.name])
		best = min(best, seconds)
	}
	return best
}

// foundBy counts the bugs whose median time is at most so many seconds.
func (all *results) foundBy(seconds float64) (n int) {
	for _, b := range bugs {
		if best := all.bestTime(b); best < never && best <= seconds {
			n++
		}
	}
	return n
}
