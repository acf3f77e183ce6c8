package triage

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// screened reports whether a suspect comes of repeating a case for a short while. Until it is proved, it may be a warm-up or a cache.
func (s Suspect) screened() bool {
	return rules.JudgesGrowth(s.Finding.Rule) && s.Case.Finds == s.Finding.Rule
}

// proveGrowth repeats a screened case at length, in a fresh process. Those repeats are its reruns, and it has nothing to shrink.
func (x *examination) proveGrowth() (*Confirmed, error) {
	s := x.suspect
	result, err := x.RunOn(x.ctx, x.runner, trial.Job{Case: s.Case, Fresh: true, Patient: true, RealClock: s.RealClock})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.Symptom() == s.Finding.Symptom() })
	if i < 0 {
		if j := slices.IndexFunc(result.Findings, crashes); j >= 0 {
			x.Submit(Suspect{Case: result.Case, Finding: result.Findings[j], History: result.History})
		}
		return nil, nil
	}
	found := &Confirmed{Finding: result.Findings[i], Script: result.Case}
	found.Recurred, found.Reruns = 1, 1
	return orNil(found, x.blame(found))
}
