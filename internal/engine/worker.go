package engine

import (
	"errors"
	"hash/maphash"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// retired is the exit status of a worker that has said all it has to, and wants a successor.
const retired = 75

// A worker plays the engine's inputs, and reports what is new.
type worker struct {
	dir          workdir
	executor     inproc.Executor
	profile      *profile.Profile
	journal      journal
	leaveScratch func()

	// These are of the case under way: the steps that were played, and whether one was left out on advice.
	attempt attempt
	current *testcase.Case
	played  []int
	avoided bool

	advice     advice
	advised    time.Time
	tally      *trial.Tally
	costBudget trial.CostBudget
	// told counts the suspects sent for each key, and recent those of each rule since the last advice.
	told   map[finding.Key]int
	recent map[string]int
	seed   maphash.Seed
}

// Work runs one of the engine's worker processes.
func Work(f *testing.F, target *inproc.Code, settings testbin.Settings) {
	dir := joined()
	if os.Getenv(slotEnv) == "" && canSupervise {
		os.Exit(supervise(dir, settings.Profile.Scratch))
	}
	w := &worker{
		dir: dir, executor: inproc.Executor{Target: target},
		tally: trial.NewTally(), told: map[finding.Key]int{}, seed: maphash.MakeSeed(),
	}
	if err := dir.read("profile", &w.profile); err != nil {
		f.Fatal(err)
	}
	if slot := os.Getenv(slotEnv); slot != "" {
		var err error
		if w.journal.file, err = os.OpenFile(dir.path(slot), os.O_WRONLY, 0); err != nil {
			f.Fatal(err)
		}
	}
	var err error
	if _, w.leaveScratch, err = settings.EnterScratch(); err != nil {
		f.Fatal(err)
	}
	defer w.leaveScratch()
	w.executor.Avoid, w.executor.OnStep = w.avoid, w.noteStep
	inproc.LimitStack(canSupervise) // without a supervisor, an overflow ends the run
	go w.executor.GuardMemory()
	f.Fuzz(w.try)
	dir.tell(note{Tally: w.tally})
}

// adviceInterval is how often a worker reports its tally and reads the advice.
const adviceInterval = 200 * time.Millisecond

func (w *worker) consult() {
	if w.tally.Cases > 0 {
		w.dir.tell(note{Tally: w.tally})
	}
	w.tally, w.advised, w.recent, w.advice = trial.NewTally(), time.Now(), map[string]int{}, advice{}
	_ = w.dir.read("advice", &w.advice)
	if w.advice.RealClock && w.profile.RealClock == "" || w.advice.Stop && !canSupervise {
		w.retire()
	}
}

func (w *worker) retire() {
	w.dir.tell(note{Tally: w.tally})
	w.leaveScratch()
	os.Exit(retired)
}

// avoid runs in the bubble, whose clock is not the monitor's; the time of the last advice stands in for now.
func (w *worker) avoid(step testcase.Step) bool {
	banned := len(w.advice.Avoid) > 0 && w.advised.Before(w.advice.Avoid[peer.Signature(step)])
	w.avoided = w.avoided || banned
	return banned
}

// noteStep keeps the journal true to what is played, in case the step ends the process.
func (w *worker) noteStep(i int, step testcase.Step) {
	w.played = append(w.played, i)
	before := w.attempt.Step
	if step.Verb <= testcase.Raw {
		w.attempt.Step = peer.Signature(step)
	}
	if w.avoided {
		w.attempt.Input = withoutSkipped(w.current, w.played).Encode()
	}
	if w.avoided || w.attempt.Step != before {
		w.journal.begin(w.attempt)
	}
}

// withoutSkipped drops the steps that were passed over. A reply stays, since it may still be waiting for its request.
func withoutSkipped(c *testcase.Case, played []int) *testcase.Case {
	var steps []testcase.Step
	for i, step := range c.Steps {
		if i > slices.Max(played) || step.Verb == testcase.Reply || slices.Contains(played, i) {
			steps = append(steps, step)
		}
	}
	return c.With(steps)
}

// begin makes the case of an input the current one, and returns its class of cost.
func (w *worker) begin(data []byte) int {
	w.current, w.played, w.avoided = trial.Trim(testcase.Decode(data, w.profile.Side)), w.played[:0], false
	w.attempt = attempt{Input: data, Fixed: fixedID(data)}
	class, ok := w.costBudget.Admit(w.current)
	if !ok && w.attempt.Fixed == "" {
		class, w.current = 0, trial.Cheapen(w.current)
		w.attempt.Input = w.current.Encode()
	}
	w.journal.begin(w.attempt)
	return class
}

func (w *worker) try(t *testing.T, data []byte) {
	if time.Since(w.advised) > adviceInterval {
		w.consult()
	}
	class, began := w.begin(data), time.Now()
	w.executor.T = t
	// The other sessions cost more than the case itself, and seldom show anything.
	run, err := w.executor.Play(w.profile, trial.Job{Case: w.current, Mutated: true, Quick: maphash.Bytes(w.seed, data)%8 != 0})
	if abort := (*inproc.Abort)(nil); errors.As(err, &abort) {
		w.dir.tell(note{Loss: &loss{Attempt: w.attempt, History: w.journal.history, Abort: abort}})
		w.retire()
	} else if err != nil {
		w.dir.tell(note{Err: err.Error()})
		w.retire()
	}
	if w.attempt.Fixed == "" {
		w.costBudget.Spend(class, time.Since(began))
	}
	w.judge(run)
	w.journal.finish(run.Case)
	if w.attempt.Fixed != "" { // at once, since a crash would lose it with the tally
		w.dir.tell(note{Fixed: w.attempt.Fixed})
	}
	if w.executor.Exhausted() {
		w.retire()
	}
}

func (w *worker) judge(run *peer.Run) {
	w.tally.Count(run)
	for _, v := range rules.Judge(run.Transcript, w.tally.Rules) {
		if w.isNews(v.Finding) {
			found := trial.Explain(run.Transcript, v)
			w.dir.tell(note{Suspect: &triage.Suspect{Case: run.Case, Finding: found, RealClock: !run.Virtual, History: w.journal.history}})
		}
	}
}

func (w *worker) isNews(f finding.Finding) bool {
	const perKey, perRule = 3, 2
	sameCause := func(known finding.Finding) bool { return known.SameCause(f) }
	if slices.Contains(w.advice.Noise, f.Key) || slices.ContainsFunc(w.advice.Confirmed, sameCause) {
		return false
	}
	key := f.Key
	if len(f.Stack) > 0 {
		key += finding.Key(rune(f.Stack[0].Line))
	}
	if w.told[key] >= perKey || w.recent[f.Rule] >= perRule && f.Level != finding.Crash {
		return false
	}
	w.told[key]++
	w.recent[f.Rule]++
	return true
}
