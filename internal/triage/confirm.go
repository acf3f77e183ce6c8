package triage

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	// reruns is how often a failing finding is rerun, to say how steady it is.
	reruns = 3
	// raceTries is how often a quick case is tried before its finding is called unrepeatable.
	raceTries = 8
	// slowRun is a rerun so long that one is enough.
	slowRun = 4 * time.Second
	// slowAnswer is so long that a peer in a hurry may have taken it for none.
	slowAnswer = time.Second
)

// An examination is the work on one suspect.
type examination struct {
	*Triager
	ctx     context.Context
	runner  trial.Runner
	suspect Suspect
	effort  time.Duration

	// tries counts the reruns until the suspect recurred, and unrepeated is set if it never did.
	tries      int
	unrepeated bool
	// smallest is the smallest case that has shown the suspect again, for when the run ends before the examination does.
	smallest *Confirmed
	// forms are the findings that the case gave before it was shrunk to another.
	forms []finding.Finding
}

// job returns how to play a case while looking for the suspect. On the real clock a patient
// peer takes many seconds over each hang, so only the last reruns of a finding are patient.
func (x *examination) job(c *testcase.Case) trial.Job {
	realClock := x.suspect.RealClock || x.Profile().RealClock != ""
	patient := !realClock && x.suspect.Finding.Rule != "spin" || x.suspect.Finding.Level == finding.Leak
	job := trial.Job{Case: c, Fresh: true, Patient: patient, RealClock: x.suspect.RealClock, Quick: len(c.Before) > 0 || x.inHandler()}
	if x.inHandler() { // its history may well meet the fault of another handler
		job.Symptom = x.suspect.Finding.Symptom()
	}
	return job
}

// inHandler reports whether the suspect is about the user's own handlers. It then shows in one session, and its
// key does not depend on how far it is shrunk, so it needs few of the process starts that are most of the cost.
func (x *examination) inHandler() bool {
	rule := rules.ByID(x.suspect.Finding.Rule)
	return rule != nil && rule.Own
}

// play plays a job, and makes sure that a new process which fails its handshake does not do so whatever the case.
func (x *examination) play(job trial.Job) (trial.Result, error) {
	result, err := x.RunOn(x.ctx, x.runner, job)
	for _, f := range result.Findings {
		if f.Rule == rules.SlowInputID && x.suspect.Finding.Rule != f.Rule { // a peer in a hurry took it for a hang
			x.Submit(Suspect{Case: result.Case, Finding: f, Patient: true})
		}
	}
	return result, x.vouchFor(job, result, err)
}

func (x *examination) vouchFor(job trial.Job, result trial.Result, err error) error {
	if err == nil && job.Fresh && result.Revision == "" && len(result.Case.Before) == 0 && job.Case.PlainHandshake() {
		return x.requireHealth()
	}
	return err
}

// examine reruns, shrinks and blames the suspect. It returns nil if that gives no finding.
func (x *examination) examine() (*Confirmed, error) {
	s := x.suspect
	if s.unexplained() {
		job := trial.Job{Case: s.Case, Fresh: true, Patient: true, Mutated: s.Mutated, RealClock: s.RealClock}
		result, err := x.replayOn(x.ctx, x.runner, job)
		if err := x.vouchFor(job, result, err); err != nil {
			return nil, err
		}
		for _, f := range result.Findings {
			x.Submit(Suspect{Case: result.Case, Finding: f, RealClock: s.RealClock})
		}
		return nil, nil
	}
	if s.screened() {
		return x.proveGrowth()
	}
	if found, err := x.borrow(); err != nil || found != nil {
		return found, err
	}
	found, err := x.reproduce()
	if err != nil || found == nil || x.known(found.Finding) {
		return nil, err
	}
	found.Recurred, found.Reruns = 1, x.tries
	if x.smallest = found; !x.Thorough && !x.mayFail(found.Finding) {
		return found, x.blame(found)
	}
	// A process that has played other cases is quicker, but can make a smaller case seem to do what it does not.
	for _, alone := range []bool{false, true} {
		small, err := x.shrink(*found, alone)
		if err != nil {
			return nil, err
		}
		if held, err := x.conclude(&small); err != nil || held {
			return orNil(&small, err)
		}
		if x.forms = nil; small.Script.Hash() == found.Script.Hash() {
			return nil, nil
		}
	}
	held, err := x.conclude(found)
	if !held {
		return nil, err
	}
	return orNil(found, err)
}

func orNil(found *Confirmed, err error) (*Confirmed, error) {
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (x *examination) known(f finding.Finding) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.explained, func(known finding.Finding) bool { return known.SameCause(f) })
}

// conclude blames a finding and reruns it patiently, and reports whether it holds.
func (x *examination) conclude(found *Confirmed) (held bool, err error) {
	if x.known(found.Finding) {
		return true, nil
	}
	found.Recurred, found.Reruns = 1, x.tries
	if err := x.blame(found); err != nil {
		return false, err
	}
	failing := x.decide(found.Finding).Failing
	if found.Owner == finding.OwnerSDK && !failing && x.tries == 1 && !x.job(found.Script).Patient {
		return true, nil // it has shown on two programs, and accuses nobody
	}
	steady := rules.ByID(found.Rule).Steady
	job, slow := x.job(withMargin(found.Script)), false
	job.Patient, job.Case.Finds = true, found.Rule
	if found.Rule == "spin" { // a loop that watches the clock never ends in a bubble, and is no fault
		job.RealClock = true
	}
	found.Recurred, found.Reruns = 0, 0
	several := failing && !x.inHandler() || steady || x.tries > 1
	began := time.Now()
	worthTheTime := func() bool { return time.Since(began) < slowRun || found.Recurred == 0 && found.Reruns < reruns }
	for found.Reruns == 0 || worthTheTime() && wantsRerun(*found, several) {
		result, err := x.play(job)
		if err != nil {
			return false, err
		}
		found.Reruns++
		slow = slow || result.Longest >= slowAnswer
		if i := slices.IndexFunc(result.Findings, found.SameCause); i >= 0 {
			f := result.Findings[i]
			f.Owner, f.ClearedSDK = found.Owner, found.ClearedSDK
			f.Recurred, f.Reruns = found.Recurred+1, found.Reruns
			found.Finding, found.Script = f, result.Case
		} else if i := slices.IndexFunc(result.Findings, crashes); i >= 0 && found.Level != finding.Crash {
			x.Submit(Suspect{Case: result.Case, Finding: result.Findings[i], RealClock: job.RealClock, Patient: true})
			x.unrepeated = false
			return false, nil // it was on its way to a crash
		} else if found.Rule == "spin" && slices.ContainsFunc(result.Findings, hangs) {
			found.Recurred++
		}
	}
	held = found.Recurred > 0 && (!steady || found.Recurred == found.Reruns)
	onlySlow := slow && unresponsive(found.Finding) || found.Rule == "spin"
	x.unrepeated = !held && !onlySlow
	return held, nil
}

func wantsRerun(found Confirmed, several bool) bool {
	return found.Recurred == 0 && found.Reruns < raceTries || several && found.Reruns < reruns
}

func crashes(f finding.Finding) bool      { return f.Level == finding.Crash }
func hangs(f finding.Finding) bool        { return f.Level == finding.Hang }
func unresponsive(f finding.Finding) bool { return rules.Unresponsive(f.Rule) }

// borrow tries the case by which another target has shown the same fault, which saves proving and shrinking it again.
func (x *examination) borrow() (*Confirmed, error) {
	if x.Elsewhere == nil {
		return nil, nil
	}
	other := x.Elsewhere(x.suspect.Finding)
	if other == nil || other.Recurred < other.Reruns || other.Reruns == 0 {
		return nil, nil
	}
	result, err := x.play(x.job(other.Script))
	i := slices.IndexFunc(result.Findings, other.SameCause)
	if err != nil || i < 0 {
		return nil, err
	}
	found := &Confirmed{Finding: result.Findings[i], Script: result.Case}
	found.Recurred, found.Reruns = 1, 1
	return orNil(found, x.blame(found))
}

// reproduce gets the suspect to recur: by its own case, or else by the history of its process.
func (x *examination) reproduce() (*Confirmed, error) {
	s := x.suspect
	job := x.job(withMargin(s.Case))
	job.Case.Comment, job.Case.Finds = "", s.Finding.Rule
	job.Mutated, job.Patient = s.Mutated, job.Patient || s.Patient
	if s.Finding.Rule == "untidy-exit" {
		if found, err := x.diesAnyway(job); err != nil || found != nil {
			return found, err
		}
	}
	limit, slow := slowRun, false
	if !s.urgent {
		limit, job.Fresh = slowRun/4, x.Thorough
	}
	for began := time.Now(); x.tries == 0 || x.tries < raceTries && time.Since(began) < limit; {
		result, err := x.play(job)
		if x.tries++; err != nil {
			return nil, err
		}
		if found := x.recognize(result); found != nil {
			return found, nil
		}
		slow = slow || result.Longest >= slowAnswer
		if x.tries == 2 && s.urgent && s.History.Played > 0 {
			break // to play it again and again is the first thing that the search of a history does
		}
	}
	if slow && unresponsive(s.Finding) {
		return nil, nil // the answer that was given up on does come
	}
	if rule := rules.ByID(s.Finding.Rule); rule != nil && rule.Steady {
		x.unrepeated = true // two runs that are compared often enough will differ by chance
		return nil, nil
	}
	x.mu.Lock()
	builtUp := x.builtUp(s.Finding)
	x.mu.Unlock()
	if builtUp {
		return nil, nil
	}
	found, err := x.searchHistory(job)
	x.unrepeated = found == nil
	return found, err
}

// recognize picks from a result the finding that is the suspect again, or that the suspect has turned out to be.
func (x *examination) recognize(result trial.Result) *Confirmed {
	want := x.suspect.Finding
	placed := want.Level == finding.Crash && len(want.Stack) > 0
	for _, matches := range []func(finding.Finding) bool{
		func(f finding.Finding) bool { return f.Symptom() == want.Symptom() && f.SamePlace(want) },
		func(f finding.Finding) bool { return !placed && crashes(f) },
		// A known fault of another handler, met on the way, does not explain this one.
		func(f finding.Finding) bool { return !placed && f.Rule == want.Rule && (!x.inHandler() || !x.known(f)) },
		func(f finding.Finding) bool {
			return unresponsive(want) && unresponsive(f) && f.Level.AtLeast(finding.Violation)
		},
	} {
		if i := slices.IndexFunc(result.Findings, matches); i >= 0 {
			return &Confirmed{Finding: result.Findings[i], Script: result.Case}
		}
	}
	if i := slices.IndexFunc(result.Findings, crashes); i >= 0 {
		x.Submit(Suspect{Case: result.Case, Finding: result.Findings[i], RealClock: x.suspect.RealClock})
	}
	return nil
}

// diesAnyway tells a server that fails because its pipes were closed from one that was about to crash when they were.
func (x *examination) diesAnyway(job trial.Job) (*Confirmed, error) {
	open := slices.DeleteFunc(slices.Clone(job.Case.Steps), func(s testcase.Step) bool {
		return s.Verb == testcase.Cut || s.Has(testcase.CutAt)
	})
	job.Case, job.Mutated = lingering(job.Case.With(open), time.Second), false
	if x.suspect.Mutated {
		return nil, nil // its steps have not been made harmless
	}
	result, err := x.play(job)
	if i := slices.IndexFunc(result.Findings, crashes); err == nil && i >= 0 {
		x.tries++
		return &Confirmed{Finding: result.Findings[i], Script: result.Case}, nil
	}
	return nil, err
}
