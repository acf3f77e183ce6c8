package triage

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

const (
	// reruns is how often a failing finding is rerun, to say how steady it is.
	reruns = 3
	// raceTries is how often a quick case is tried before its finding is called unrepeatable.
	raceTries = 8
	// slowRun is a rerun so long that one is enough.
	slowRun = 4 * time.Second
)

// evident reports whether a finding proves itself, whether or not it recurs.
func evident(f finding.Finding) bool {
	return f.Level == finding.Crash && (f.Stack != nil || f.Key.Has("exit"))
}

// match picks from a result the finding that is want again, or the same with a shorter key.
func match(result trial.Result, want finding.Finding) (finding.Finding, bool) {
	i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.SameCause(want) && f.Level == want.Level })
	if i < 0 {
		return finding.Finding{}, false
	}
	return result.Findings[i], true
}

// examine reruns and shrinks a suspect. It returns nil if the suspect does not hold up.
func (d *Desk) examine(ctx context.Context, s Suspect, effort time.Duration) (*Confirmed, error) {
	if s.Case.Comment != "" { // it will not describe what shrinking leaves
		s.Case = s.Case.With(s.Case.Steps)
		s.Case.Comment = ""
	}
	job := trial.Job{Case: s.Case, Fresh: true, Patient: true, Mutated: s.Mutated, RealClock: s.RealClock}
	if !s.Finding.Failing && !d.Thorough && s.Finding.Rule != "" {
		job.Fresh, job.Patient = false, false
	}
	if found, err := d.borrow(ctx, s, job); err != nil || found != nil {
		return found, err
	}
	found, tries, took, err := d.reproduce(ctx, s, job)
	if err != nil || found == nil {
		if err == nil && evident(s.Finding) {
			s.Finding.Reruns = tries
			return &Confirmed{Finding: s.Finding, Script: s.Case}, nil
		}
		return nil, err
	}
	if found.Rule == "spin" && !job.RealClock && d.Profile().RealClock == "" {
		// A loop that watches the clock never ends in a bubble, and is no fault.
		onReal := job
		onReal.Case, onReal.RealClock = found.Script, true
		result, err := d.Run(ctx, onReal)
		if err != nil || !slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Level.AtLeast(finding.Hang) }) {
			return nil, err
		}
	}
	found.Finding = d.Policy.Apply(baseline.OwnedByList(found.Finding, d.Profile()), d.Profile())
	found.Recurred, found.Reruns = 1, tries
	if !found.Failing && !d.Thorough {
		return found, nil
	}
	job.Mutated = false
	small := d.shrink(ctx, *found, job, effort)
	if took >= slowRun && found.Rule == "spin" && small.Script.Hash() == found.Script.Hash() {
		return found, nil // it has shown on both clocks
	}
	rule := rules.ByID(small.Rule)
	steady := rule != nil && rule.Steady
	small.Recurred, small.Reruns, job.Case = 0, 0, small.Script
	for small.Reruns == 0 || took < slowRun && (small.Reruns < reruns && (found.Failing || tries > 1 || took < slowRun/8) || small.Recurred == 0 && small.Reruns < raceTries) {
		result, err := d.Run(ctx, job)
		if err != nil && steady {
			return nil, err
		} else if err != nil {
			return found, nil // it has recurred once, which is enough to report
		}
		small.Reruns++
		if f, ok := match(result, small.Finding); ok {
			f.Recurred, f.Reruns = small.Recurred+1, small.Reruns
			small.Finding = f
		}
	}
	if steady && small.Recurred < small.Reruns {
		return nil, nil
	}
	if small.Recurred == 0 {
		found.Reruns += small.Reruns
		// Short of a crash, what shows once in several patient runs is more likely the machine than the target.
		if found.Level != finding.Crash && small.Script.Hash() == found.Script.Hash() {
			return nil, nil
		}
		return found, nil
	}
	return &small, nil
}

// borrow tries the case by which another target has shown the same fault, which saves proving and shrinking it again.
func (d *Desk) borrow(ctx context.Context, s Suspect, job trial.Job) (*Confirmed, error) {
	if d.Elsewhere == nil {
		return nil, nil
	}
	other := d.Elsewhere(s.Finding)
	if other == nil {
		return nil, nil
	}
	job.Case, job.Mutated, job.Patient = other.Script, false, other.Rule != "spin"
	result, err := d.Run(ctx, job)
	f, ok := match(result, other.Finding)
	if err != nil || !ok || other.Recurred < other.Reruns {
		return nil, err
	}
	f.Recurred, f.Reruns = 1, 1
	return &Confirmed{Finding: f, Script: result.Case}, nil
}

// reproduce gets a suspect to recur: by its own case, or by those that its process played before it.
func (d *Desk) reproduce(ctx context.Context, s Suspect, job trial.Job) (found *Confirmed, tries int, took time.Duration, err error) {
	cases := slices.Repeat([]*script.Case{s.Case}, raceTries)
	if s.Finding.Rule == "" {
		cases = cases[:1]
	} else if len(s.Before) > 0 && s.Finding.Level == finding.Crash {
		cases = append(cases[:1], lateCauses(s)...)
	}
	began := time.Now()
	for _, job.Case = range cases {
		start := time.Now()
		result, err := d.Run(ctx, job)
		if tries, took = tries+1, time.Since(start); err != nil {
			return nil, tries, took, err
		}
		for _, f := range result.Findings {
			// The words of a key may differ while the case still has all its steps.
			if f.SameCause(s.Finding) || s.Finding.SameCause(f) || f.Rule == s.Finding.Rule && f.Level != finding.Crash || f.Rule == s.Finding.Rule && f.Stack == nil {
				return &Confirmed{Finding: f, Script: result.Case}, tries, took, nil
			}
		}
		for _, f := range result.Findings {
			if s.Finding.Rule == "" || f.Level == finding.Crash {
				d.Submit(Suspect{Case: result.Case, Finding: f, RealClock: job.RealClock})
			}
		}
		if limit := map[bool]time.Duration{true: slowRun, false: slowRun / 8}[s.Finding.Failing]; time.Since(began) > limit && len(s.Before) == 0 {
			break
		}
	}
	return nil, tries, took, nil
}

// lateCauses returns the suspect's case with time for a late death to come, and then
// the same after all the earlier cases. Shrinking finds the steps that matter.
func lateCauses(s Suspect) []*script.Case {
	linger := script.Step{Verb: script.Wait, Options: []script.Option{{Key: script.For, Value: "1s"}}}
	cases := []*script.Case{s.Case.With(append(slices.Clone(s.Case.Steps), linger))}
	var all []script.Step
	for _, c := range s.Before {
		all = append(all, c.Steps...)
	}
	return append(cases, s.Case.With(slices.Concat(all, s.Case.Steps, []script.Step{linger})))
}
