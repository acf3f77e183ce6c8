package main

import (
	"cmp"
	"context"
	"log"
	"math"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A hit ties a finding to a bug.
type hit struct {
	Seconds float64 `json:"seconds"`
	Target  string  `json:"target"`
	Key     string  `json:"key"`
	// Level is the worst of all the findings that matched. The other fields are those of the earliest.
	Level finding.Level `json:"level,omitempty"`
}

// fails reports whether the level is one that fails a run.
func (h hit) fails() bool { return h.Level != "" && h.Level.AtLeast(finding.Violation) }

// scoreBugs notes which of the release's bugs the campaign found.
func scoreBugs(ctx context.Context, c campaign, t *trial) error {
	candidates, err := c.evidence()
	if err != nil {
		return err
	}
	t.Found = map[string]hit{}
	var missed []string
	for _, bug := range slices.Concat(bugs, publicBugs) {
		if !bug.isIn(c.release) {
			continue
		}
		h, found, err := findHit(bug, candidates, func(e evidence) (bool, error) {
			clean, err := c.tool.cleanWhenFixed(ctx, bug, c.release, e)
			if err == nil && !clean {
				log.Printf("%s: %s looks like %s, but the fixed release fails it too", c.release.name, e.Case, bug.id)
			}
			return clean, err
		})
		if err != nil {
			return err
		} else if found {
			t.Found[bug.id] = h
		} else {
			missed = append(missed, bug.id)
		}
	}
	log.Printf("%s: %d bugs found; missed %v", c.release.name, len(t.Found), missed)
	return nil
}

// findHit returns the earliest finding of a bug that passes the control, with the worst level of any that does.
// The control is a replay, so it is run only where it could change the result.
func findHit(b bug, candidates []evidence, control func(evidence) (bool, error)) (h hit, found bool, err error) {
	byTime := func(a, b evidence) int { return cmp.Compare(a.Seconds, b.Seconds) }
	for _, e := range slices.SortedStableFunc(slices.Values(candidates), byTime) {
		if !b.matches(e) || found && h.Level.AtLeast(e.Level) {
			continue
		}
		passed, err := control(e)
		if err != nil {
			return hit{}, false, err
		}
		if !passed {
			continue
		}
		if !found {
			h, found = hit{Seconds: e.Seconds, Target: e.Target, Key: string(e.Key)}, true
		}
		h.Level = e.Level
	}
	return h, found, nil
}

// cleanWhenFixed reports whether the case of a finding leaves its rule unbroken, and shows
// no other sign of the bug, on the fixed release. That release has other faults, which don't count.
func (t *tool) cleanWhenFixed(ctx context.Context, b bug, r release, e evidence) (bool, error) {
	if b.open {
		return true, nil
	}
	findings, err := t.replay(ctx, *r.fixedIn, e.Target, e.Case)
	for _, f := range findings {
		if f.Rule == e.Rule && !b.ruleStays || b.matches(evidence{f, e.script}) {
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

// failingTrials counts the trials that found a bug at a failing level.
func failingTrials(b bug, trials []trial) (n int) {
	for _, t := range trials {
		if t.Found[b.id].fails() {
			n++
		}
	}
	return n
}

// campaigns holds trials by release.
type campaigns map[string][]trial

// bestTime returns the median time to a bug in the release that shows it soonest.
func (all campaigns) bestTime(b bug) float64 {
	best := never
	for _, r := range b.in {
		seconds, _ := timeTo(b, all[r.name])
		best = min(best, seconds)
	}
	return best
}

// foundFailing reports whether more than half of the trials on some release found a bug at a failing level.
func (all campaigns) foundFailing(b bug) bool {
	return slices.ContainsFunc(b.in, func(r release) bool { return 2*failingTrials(b, all[r.name]) > len(all[r.name]) })
}

// measured returns those of the bugs that have a release with a trial.
func (all campaigns) measured(list []bug) []bug {
	return slices.DeleteFunc(slices.Clone(list), func(b bug) bool {
		return !slices.ContainsFunc(b.in, func(r release) bool { return len(all[r.name]) > 0 })
	})
}

// foundBy counts the bugs whose median time is at most so many seconds.
func (all campaigns) foundBy(seconds float64) (n int) {
	for _, b := range bugs {
		if best := all.bestTime(b); best < never && best <= seconds {
			n++
		}
	}
	return n
}
