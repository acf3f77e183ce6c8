package triage

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// structureBudget bounds the dropping of sessions, steps and options. A key is only as short as
// its case, so this gets far more time than the values do.
const structureBudget = time.Minute

// A shrinker makes a case smaller for as long as it shows the same fault.
type shrinker struct {
	*examination
	best Confirmed
	job  trial.Job
	// alone gives each try a new process. Otherwise only the one after a success gets one, which a fault may have left unfit.
	alone bool
	// results holds what each case that was tried gave.
	results map[string]trial.Result
}

// shrink goes toward the symptom, so that the key is left with only the departures that the fault needs.
// A target that stops answering can do so under several rules, and may then move to another.
func (x *examination) shrink(found Confirmed, alone bool) (Confirmed, error) {
	if found.Rule == rules.ExpectationID && found.Script.Uses(testcase.Expect) {
		return found, nil // without one of its steps, it would fail for another reason
	}
	if found.Rule == rules.SlowInputID {
		return found, nil // each try would take seconds
	}
	s := &shrinker{examination: x, best: found, job: x.job(found.Script), alone: alone, results: map[string]trial.Result{}}
	s.job.Quick = found.Rule != "other-session"
	s.job.Patient = s.job.Patient && found.Level == finding.Leak || x.suspect.Patient
	if err := s.tryReuse(); err != nil {
		return found, err
	}
	structure := []reduction{fewerSessions, fewerSettings, inEachSession(fewerSteps), inEachSession(eachStep(plainerStep))}
	values := append([]reduction{inEachSession(eachStep(smallerValues))}, structure...)
	budget := structureBudget
	if x.inHandler() && len(found.Script.Before) > 0 {
		budget = 4 * x.effort
	} else if x.inHandler() {
		budget = x.effort
	}
	if err := s.reduce(structure, s.sameSymptom, budget); err != nil {
		return found, err
	}
	if err := s.dropReferencedSteps(budget); err != nil {
		return found, err
	}
	if unresponsive(s.best.Finding) {
		before := s.best.Finding
		if err := s.reduce(structure, s.asUnresponsive, structureBudget); err != nil {
			return found, err
		}
		if s.best.Key != before.Key {
			x.forms = append(x.forms, before)
		}
	}
	if x.known(s.best.Finding) {
		return s.best, nil
	}
	err := s.reduce(values, s.sameSymptom, x.effort)
	return s.best, err
}

// dropReferencedSteps drops the steps that are needed only because a later one refers to their values. It writes those
// values out, unless they differ from one process to the next, as random ids do.
func (s *shrinker) dropReferencedSteps(budget time.Duration) error {
	referring, job := s.best, s.job
	if len(referring.Script.Before) > 0 || !slices.ContainsFunc(referring.Script.Steps, testcase.Step.HasReference) {
		return nil
	}
	job.Case, job.Fresh, job.Literal = referring.Script, true, true
	var plays [2]Confirmed
	for n := range plays {
		result, err := s.play(job)
		i := slices.IndexFunc(result.Findings, s.sameSymptom)
		if err != nil || i < 0 {
			return err
		}
		plays[n] = Confirmed{Finding: result.Findings[i], Script: result.Case}
	}
	if !testcase.SameSteps(plays[0].Script.Steps, plays[1].Script.Steps) {
		return nil
	}
	// A used process would still hold what a dropped step had stored.
	literal := &shrinker{examination: s.examination, best: plays[0], job: job, alone: true, results: map[string]trial.Result{}}
	err := literal.reduce([]reduction{fewerSteps}, literal.sameSymptom, budget)
	if s.job.Fresh = true; len(literal.best.Script.Steps) < len(referring.Script.Steps) {
		s.best = literal.best
	}
	return err
}

func (s *shrinker) sameSymptom(f finding.Finding) bool {
	return f.Symptom() == s.best.Symptom() && f.SamePlace(s.best.Finding) && f.Level.AtLeast(s.best.Level) &&
		!swapsDeparture(s.best.Finding, f)
}

// swapsDeparture reports whether to has another variant of one of from's departures, as cut:close is of cut:stall.
// That is another act and not a smaller one, and its fault may be another too.
func swapsDeparture(from, to finding.Finding) bool {
	return slices.ContainsFunc(to.Departures, func(word string) bool {
		kind, _, _ := strings.Cut(word, ":")
		variant := func(other string) bool { return strings.HasPrefix(other, kind+":") }
		return !slices.Contains(from.Departures, word) && slices.ContainsFunc(from.Departures, variant)
	})
}

// asUnresponsive lets a warning become a failure, and never the reverse.
func (s *shrinker) asUnresponsive(f finding.Finding) bool {
	return unresponsive(f) && !swapsDeparture(s.best.Finding, f) &&
		(f.Level.AtLeast(finding.Violation) || !s.best.Level.AtLeast(finding.Violation))
}

// tryReuse lets the tries share a stdio server, if the fault shows in a session that is not ended.
func (s *shrinker) tryReuse() error {
	if s.alone || len(s.best.Script.Before) > 0 || len(s.best.Script.Steps) == 0 || unresponsive(s.best.Finding) || crashes(s.best.Finding) {
		return nil
	}
	job := s.job
	job.Reuse = true
	result, err := s.play(job)
	s.job.Reuse = slices.ContainsFunc(result.Findings, s.sameSymptom)
	return err
}

// reduce applies reductions until none gives a smaller case with a finding that keeps accepts, or the time is up.
func (s *shrinker) reduce(reductions []reduction, keeps func(finding.Finding) bool, budget time.Duration) error {
	deadline := time.Now().Add(budget)
	for i := 0; i < len(reductions); i++ {
		for c := range reductions[i](s.best.Script) {
			if time.Now().After(deadline) {
				return nil
			}
			improved, err := s.try(c, keeps)
			if err != nil {
				return err
			}
			if improved {
				i = -1
				break
			}
		}
	}
	return nil
}

func (s *shrinker) try(c *testcase.Case, keeps func(finding.Finding) bool) (improved bool, err error) {
	job, hash := s.job, c.Hash()
	job.Case = withMargin(c)
	job.Case.Finds = s.best.Rule
	result, tried := s.results[hash]
	if !tried {
		if result, err = s.play(job); err != nil {
			return false, err
		}
		s.results[hash], s.job.Fresh = result, s.alone
	}
	i := slices.IndexFunc(result.Findings, keeps)
	// A used process that has stopped serving says nothing of this case.
	if i < 0 || stopsServing(result.Findings[i]) && len(c.Before) == 0 {
		return false, nil
	}
	// The peer writes out what a step leaves to it, and so may undo a reduction.
	s.results[hash] = trial.Result{}
	if result.Case.Hash() == s.best.Script.Hash() {
		return false, nil
	}
	s.best = Confirmed{Finding: result.Findings[i], Script: result.Case}
	s.smallest = &s.best
	s.job.Fresh = s.alone || s.best.Level.AtLeast(finding.Recovery) && !s.inHandler()
	return true, nil
}
