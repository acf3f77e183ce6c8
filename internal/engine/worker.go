package engine

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// retired is the exit status of a worker that has said all it has to, and wants a successor.
const retired = 75

// A worker plays the engine's inputs, and reports what is new.
type worker struct {
	dir     workdir
	stage   inproc.Stage
	profile *profile.Profile
	journal *os.File
	input   []byte

	advice  advice
	advised time.Time
	tally   *trial.Tally
	thrift  trial.Thrift
	// told counts the suspects sent for each key, and recent those of each rule since the last advice.
	told     map[finding.Key]int
	recent   map[string]int
	lastStep string
	seed     maphash.Seed
}

// Work runs one of the engine's worker processes.
func Work(f *testing.F, target *inproc.Target) {
	dir := joined()
	if os.Getenv(slotEnv) == "" && canSupervise {
		os.Exit(supervise(dir))
	}
	w := &worker{dir: dir, stage: inproc.Stage{Target: target}, tally: trial.NewTally(), told: map[finding.Key]int{}, seed: maphash.MakeSeed()}
	if err := dir.read("profile", &w.profile); err != nil {
		f.Fatal(err)
	}
	w.journal, _ = os.OpenFile(dir.path(os.Getenv(slotEnv)), os.O_WRONLY, 0) // there is none without a supervisor
	w.stage.Avoid = w.avoid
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
	os.Exit(retired)
}

// avoid runs in the bubble, whose clock is not the monitor's; the time of the last advice stands in for now.
func (w *worker) avoid(step script.Step) bool {
	signature := peer.Signature(step)
	if w.advised.Before(w.advice.Avoid[signature]) {
		return true
	}
	if step.Verb <= script.Raw && signature != w.lastStep {
		w.lastStep = signature
		w.record()
	}
	return false
}

// record leaves the input and its latest step where the supervisor finds them after a crash.
func (w *worker) record() {
	if w.journal != nil {
		entry := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(w.lastStep))), uint64(len(w.input)))
		_, _ = w.journal.WriteAt(append(append(entry, w.lastStep...), w.input...), 0)
	}
}

func readJournal(path string) (input []byte, step string) {
	data, _ := os.ReadFile(path)
	stepSize, a := binary.Uvarint(data)
	inputSize, b := binary.Uvarint(data[max(a, 0):])
	if a <= 0 || b <= 0 || stepSize+inputSize > uint64(len(data)-a-b) {
		return nil, ""
	}
	data = data[a+b:]
	return data[stepSize : stepSize+inputSize], string(data[:stepSize])
}

func (w *worker) try(t *testing.T, data []byte) {
	if time.Since(w.advised) > adviceInterval {
		w.consult()
	}
	c := trial.Trim(script.Decode(data, w.profile.Side))
	class, ok := w.thrift.Admit(c)
	if !ok && !sealed(data) {
		class, c = 0, trial.Cheapen(c)
	}
	w.stage.T, w.input, w.lastStep = t, data, ""
	w.record()
	began := time.Now()
	// The other sessions cost more than the case itself, and seldom show anything.
	run, err := w.stage.Play(w.profile, trial.Job{Case: c, Mutated: true, Quick: maphash.Bytes(w.seed, data)%8 != 0})
	if !sealed(data) {
		w.thrift.Spend(class, time.Since(began))
	}
	if abort := (*inproc.Abort)(nil); errors.As(err, &abort) {
		w.dir.tell(note{Input: data, Step: w.lastStep, Abort: abort})
		w.retire()
	} else if err != nil {
		w.dir.tell(note{Err: err.Error()})
		w.retire()
	}
	w.tally.Count(run)
	for _, v := range rules.Judge(run.Transcript, w.tally.Rules) {
		if w.isNews(v.Finding) {
			w.dir.tell(note{Suspect: &triage.Suspect{Case: run.Case, Finding: trial.Explain(run.Transcript, v), RealClock: !run.Virtual}})
		}
	}
	if w.stage.Worn() {
		w.retire()
	}
}

func (w *worker) isNews(f finding.Finding) bool {
	const perKey, perRule = 3, 2
	if slices.Contains(w.advice.Noise, f.Key) || slices.ContainsFunc(w.advice.Confirmed, func(known finding.Finding) bool { return known.SameCause(f) }) {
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
