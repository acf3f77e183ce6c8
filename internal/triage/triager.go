// Package triage confirms suspects, which are findings that have been seen once. It replays each in a new process.
// If the fault does not show there, it looks for the cause among the earlier cases of the original process. It then
// shrinks the case, works out whether the target or its SDK is at fault, and keeps one finding for each cause.
package triage

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Suspect is a finding that has been seen once, with the case that showed it.
type Suspect struct {
	Case    *testcase.Case
	Finding finding.Finding
	// Mutated says that the case has not been played out yet, and no person wrote it.
	Mutated   bool
	RealClock bool
	// Patient says that only a patient peer has seen it.
	Patient bool
	// Covered says that its process had a coverage agent.
	Covered bool
	// History is what the same process had played, where the cause may lie.
	History trial.History

	seen time.Time
	// urgent says that the verdict of the run may depend on it.
	urgent bool
}

// Unexplained returns a suspect for a case with no known finding. Whatever the case finds is examined.
func Unexplained(c *testcase.Case) Suspect {
	return Suspect{Case: c, Finding: finding.Finding{Level: finding.Hang, Title: "a saved case", Key: finding.Key("case:" + c.Hash())}}
}

func (s Suspect) unexplained() bool { return s.Finding.Rule == "" }

// A Confirmed is a finding with its smallest case.
type Confirmed struct {
	finding.Finding
	Script *testcase.Case
	// Seen is when it was first suspected.
	Seen time.Time
}

// A Triager handles the suspects of one target. It is safe for concurrent use, except that the methods
// that take a context but no runner all use the triager's own runner, and so must not overlap.
type Triager struct {
	Runner trial.Runner
	Policy baseline.Policy
	// Target is the name that findings are given.
	Target string
	// Thorough also shrinks and blames findings that do not fail.
	Thorough bool
	// Unowned says that the target cannot be restarted, as a server behind a bare URL cannot.
	Unowned bool
	// Control is a minimal program on the target's SDK. It may be nil.
	Control Control
	// Elsewhere, if set, returns the finding by which another target has the fault of a suspect, or nil.
	Elsewhere func(finding.Finding) *Confirmed
	// Say prints a line for the user.
	Say func(format string, args ...any)

	profile atomic.Pointer[profile.Profile]

	mu        sync.Mutex
	queue     []Suspect
	examining []Suspect
	confirmed []Confirmed
	// explained holds each form under which a confirmed finding has shown, in the words of a suspect.
	explained []finding.Finding
	// unrepeated holds the first sighting of each symptom that has not recurred.
	unrepeated []Confirmed
	// fruitless counts the examinations of each key that gave no new finding.
	fruitless map[finding.Key]int
	noControl sync.Once
}

// maxFruitless is how often a key is examined to no purpose before further sightings of it are not.
const maxFruitless = 3

// Revisit queues cases that once found something, to see whether they still do.
func (d *Triager) Revisit(cases []*testcase.Case) {
	for _, c := range cases {
		d.Submit(Unexplained(c))
	}
}

// Submit queues a suspect, unless its cause is known.
func (d *Triager) Submit(s Suspect) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.settled(s.Finding) {
		return
	}
	// A fault that builds up shows in whatever case comes next, under ever new keys.
	builtUp := d.builtUp(s.Finding)
	alike := 0
	for _, other := range d.queue {
		same := other.Finding.Key == s.Finding.Key && other.Finding.SameCause(s.Finding)
		if other.sharesSymptom(s) && (builtUp || same) {
			alike++
		}
	}
	if alike < maxFruitless {
		s.seen, s.urgent = time.Now(), s.unexplained() || d.mayFail(s.Finding)
		d.queue = append(d.queue, s)
	}
}

// mayFail reports whether a finding would fail the run if it were the target's own.
func (d *Triager) mayFail(f finding.Finding) bool {
	f.Owner = finding.OwnerTarget
	return d.decide(f).Failing
}

func (d *Triager) settled(f finding.Finding) bool {
	explains := func(known finding.Finding) bool { return known.SameCause(f) }
	return d.fruitless[f.Key] >= maxFruitless || slices.ContainsFunc(d.explained, explains)
}

// builtUp reports whether a fault that takes a history is confirmed, and could look like f.
func (d *Triager) builtUp(f finding.Finding) bool {
	return slices.ContainsFunc(d.confirmed, func(c Confirmed) bool {
		return len(c.Script.Before) > 0 && (c.Symptom() == f.Symptom() || c.Rule == trial.StopsServing && unresponsive(f))
	})
}

// Settled returns what need not be submitted again: confirmed findings, and keys that have been examined enough.
func (d *Triager) Settled() (confirmed []finding.Finding, examined []finding.Key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, n := range d.fruitless {
		if n >= maxFruitless {
			examined = append(examined, key)
		}
	}
	slices.Sort(examined)
	return slices.Clone(d.explained), examined
}

// Findings returns what is confirmed and what was seen once, worst first.
func (d *Triager) Findings() []Confirmed {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := slices.Clone(d.confirmed)
	for _, once := range d.unrepeated {
		recurred := slices.ContainsFunc(d.explained, func(known finding.Finding) bool {
			return known.Symptom() == once.Symptom() && known.SamePlace(once.Finding)
		})
		if !recurred && !d.builtUp(once.Finding) {
			once.Finding = d.decide(once.Finding)
			all = append(all, once)
		}
	}
	slices.SortStableFunc(all, func(a, b Confirmed) int { return finding.Compare(a.Finding, b.Finding) })
	return all
}

// Waiting reports whether any suspect is queued or being examined, and whether one of them is urgent:
// it may decide whether the run fails.
func (d *Triager) Waiting() (waiting, urgent bool) {
	open := d.open()
	return len(open) > 0, slices.ContainsFunc(open, func(s Suspect) bool { return s.urgent })
}

// Confirming returns the titles of the waiting suspects that may decide whether the run fails.
func (d *Triager) Confirming() (titles []string) {
	for _, s := range d.open() {
		if s.urgent && !slices.Contains(titles, s.Finding.Title) {
			titles = append(titles, s.Finding.Title)
		}
	}
	return titles
}

func (d *Triager) open() []Suspect {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = slices.DeleteFunc(d.queue, func(s Suspect) bool { return d.settled(s.Finding) })
	return slices.Concat(d.examining, d.queue)
}

// Take removes and returns the next urgent suspect, or the next other one if urgent is false. It skips
// a suspect with the same symptom as one that is being examined, since the two may well have one cause.
func (d *Triager) Take(urgent bool) (Suspect, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = slices.DeleteFunc(d.queue, func(s Suspect) bool { return d.settled(s.Finding) })
	slices.SortStableFunc(d.queue, func(a, b Suspect) int { return cmp.Or(a.cost()-b.cost(), finding.Compare(a.Finding, b.Finding)) })
	i := slices.IndexFunc(d.queue, func(s Suspect) bool {
		return s.urgent == urgent && !slices.ContainsFunc(d.examining, s.sharesSymptom)
	})
	if i < 0 {
		return Suspect{}, false
	}
	s := d.queue[i]
	d.queue, d.examining = slices.Delete(d.queue, i, i+1), append(d.examining, s)
	return s, true
}

func (s Suspect) sharesSymptom(other Suspect) bool {
	return s.Finding.Symptom() == other.Finding.Symptom()
}

// cost puts a spin last: to prove one takes longer than all the others together.
func (s Suspect) cost() int {
	if s.Finding.Rule == "spin" {
		return 1
	}
	return 0
}

// Next examines the most urgent suspect on the triager's own runner.
func (d *Triager) Next(ctx context.Context, effort time.Duration) (*Confirmed, error) {
	for _, urgent := range []bool{true, false} {
		if s, ok := d.Take(urgent); ok {
			return d.Examine(ctx, d.Runner, s, effort)
		}
	}
	return nil, nil
}

// Examine confirms and shrinks a suspect from Take. effort is roughly how long it spends on making the case's values small.
// It returns the new finding, if there is one. After an error the suspect is queued again, with its smallest case so far.
func (d *Triager) Examine(ctx context.Context, runner trial.Runner, s Suspect, effort time.Duration) (*Confirmed, error) {
	x := &examination{Triager: d, ctx: ctx, runner: runner, suspect: s, effort: effort}
	found, err := x.examine()
	if found != nil {
		x.describeActivity(found)
	} else if err == nil && x.unrepeated && x.needsAgent() {
		x.unrepeated = false
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.examining = slices.DeleteFunc(d.examining, s.sharesSymptom)
	if found == nil && err != nil {
		if x.smallest != nil {
			s.Case, s.Finding, s.Mutated, s.History = x.smallest.Script, x.smallest.Finding, false, trial.History{}
		}
		d.queue = append(d.queue, s)
		return nil, err
	}
	if found != nil {
		if found.Seen = s.seen; found.Script.Settings.Given() {
			setUp := finding.Line{Text: "the target is built with the settings " + found.Script.Settings.String()}
			found.Dialogue = append([]finding.Line{setUp}, found.Dialogue...)
		}
		found = d.admit(*found, x.forms)
	} else if x.unrepeated {
		found = d.listOnce(s, x.tries)
	}
	if !s.unexplained() && (found == nil || found.Recurred == 0) {
		d.fruitless[s.Finding.Key]++
	}
	return found, err
}

// admit keeps a finding unless its cause is known, and drops those that turn out to be the same with needless words in their keys.
// forms are the other findings that its case gave while it was shrunk.
func (d *Triager) admit(found Confirmed, forms []finding.Finding) *Confirmed {
	known := slices.ContainsFunc(d.explained, func(known finding.Finding) bool { return known.SameCause(found.Finding) })
	for _, f := range append(forms, found.Finding) {
		if !slices.ContainsFunc(d.explained, func(known finding.Finding) bool { return known.SameCause(f) }) {
			top := f.Stack[:min(len(f.Stack), 1)]
			d.explained = append(d.explained, finding.Finding{Rule: f.Rule, Level: f.Level, Key: f.Key, Departures: f.Departures, Stack: top})
		}
	}
	if known {
		return nil
	}
	for _, f := range forms {
		if f.Key != found.Key && f.Level.AtLeast(finding.Violation) {
			found.FormerKeys = append(slices.Clip(found.FormerKeys), f.Key)
		}
	}
	found.Finding = d.decide(found.Finding)
	d.confirmed = append(slices.DeleteFunc(d.confirmed, func(c Confirmed) bool { return found.SameCause(c.Finding) }), found)
	return &found
}

// decide gives a finding its final key, and says whether it fails.
func (d *Triager) decide(f finding.Finding) finding.Finding {
	f.Target = d.Target
	return d.Policy.Apply(finding.WithSourceLine(f), d.Profile())
}

// listOnce keeps a sighting that was not confirmed, and returns it if its symptom is new. A crash fails all the same, since
// it would whoever owned it; nothing shows which of its departures it needs, so its key has none. A tidy exit does not
// fail: only a control can tell whether the SDK ended the session.
func (d *Triager) listOnce(s Suspect, reruns int) *Confirmed {
	once := Confirmed{baseline.OwnedByList(s.Finding, d.Profile()), s.Case, s.seen}
	once.Recurred, once.Reruns = 0, reruns
	once.Unexamined = reruns == 0
	if s.Mutated { // a saved case is played as it is written
		once.Script = peer.Tame(s.Case, d.Profile())
	}
	if once.Level != finding.Crash || once.TidyExit() {
		once.Excuse = finding.SeenOnce
	} else if len(once.Departures) > 0 {
		once.FormerKeys = append(slices.Clip(once.FormerKeys), once.Key)
		once.Key, once.Departures = once.Symptom(), nil
	}
	for _, other := range d.unrepeated {
		if other.Symptom() == once.Symptom() && other.SamePlace(once.Finding) {
			return nil
		}
	}
	d.unrepeated = append(d.unrepeated, once)
	once.Finding = d.decide(once.Finding)
	return &once
}

// ListUnexamined records the queued suspects without confirming them, for a run that has to stop.
// It reports whether one of them might have decided whether the run fails.
func (d *Triager) ListUnexamined() (urgent bool) {
	queued := d.open()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range queued {
		if urgent = urgent || s.urgent; !s.unexplained() && !s.screened() {
			d.listOnce(s, 0)
		}
	}
	d.queue = nil
	return urgent
}
