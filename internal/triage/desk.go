// Package triage turns suspicions into findings: it reruns each in a fresh
// process, shrinks it, and keeps one finding for each cause.
package triage

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A Suspect is a finding that has been seen once, with the case that showed it.
type Suspect struct {
	Case    *script.Case
	Finding finding.Finding
	// Mutated says that the case has not been played out yet, and no person wrote it.
	Mutated   bool
	RealClock bool
	// Before are the cases that the same process played just before, oldest first.
	// One of them may be the cause of a late death.
	Before []*script.Case `json:",omitempty"`

	// History is what the same process had played, where the cause may lie.
	History trial.History

	seen time.Time
}

// A Confirmed is a finding with its smallest case.
type Confirmed struct {
	finding.Finding
	Script *script.Case
	// Seen is when it was first suspected.
	Seen time.Time
}

// A Desk handles the suspects of one target. Submit and the getters are safe for
// concurrent use; the methods that take a context use the runner, and are not.
type Desk struct {
	Runner trial.Runner
	Policy baseline.Policy
	// Target is the name that findings are given.
	Target string
	// Thorough also shrinks findings that do not fail.
	Thorough bool
	// Elsewhere, if set, returns the finding by which another target has the fault of a suspect, or nil.
	Elsewhere func(finding.Finding) *Confirmed
	// Say prints a line for the user.
	Say func(format string, args ...any)

	mu        sync.Mutex
	profile   *profile.Profile
	queue     []Suspect
	confirmed []Confirmed
	// refuted counts the suspects of each key that did not recur.
	refuted map[finding.Key]int
}

// maxRefuted is how often a key is looked into before it is put down to noise.
const maxRefuted = 3

// Learn learns the target, and tries again the plain cases that found something.
func (d *Desk) Learn(ctx context.Context, base *profile.Profile) error {
	p, suspects, err := trial.Learn(ctx, d.Runner, base)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.profile, d.refuted = p, map[finding.Key]int{}
	d.mu.Unlock()
	if p.RealClock != "" && base.RealClock == "" {
		d.Say("using the real clock, which is slower: %s", textsafe.Line(p.RealClock))
	}
	d.warnOfSchemas(p)
	for _, c := range suspects {
		if _, err := d.Try(ctx, trial.Job{Case: c, Quick: true}); err != nil {
			return err
		}
	}
	return nil
}

func (d *Desk) warnOfSchemas(p *profile.Profile) {
	const mostTools, mostLines = 300, 10
	said := 0
	for _, tool := range p.Callable()[:min(len(p.Callable()), mostTools)] {
		if err := tool.SchemaProblem(); err != nil && said < mostLines {
			said++
			d.Say("a schema of the tool %.80q is not used: %s", tool.Name, textsafe.Line(err.Error()))
		}
	}
}

// Profile returns what is known of the target.
func (d *Desk) Profile() *profile.Profile {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.profile
}

// UseRealClock gives up the virtual clock for the rest of the run.
func (d *Desk) UseRealClock(why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.profile.RealClock == "" {
		d.profile = d.profile.Clone()
		d.profile.RealClock = why
		d.Say("using the real clock from here on, which is slower: %s", textsafe.Line(why))
	}
}

// Run plays a job, on the real clock if the virtual one freezes.
func (d *Desk) Run(ctx context.Context, job trial.Job) (trial.Result, error) {
	result, err := d.Runner.Run(ctx, d.Profile(), job)
	if err != nil || result.Frozen == "" || job.RealClock {
		return result, err
	}
	if result.ForGood {
		d.UseRealClock(result.Frozen)
	}
	job.RealClock = true
	return d.Runner.Run(ctx, d.Profile(), job)
}

// Replay is Run for a saved case. One that records a race may need several tries to show it.
func (d *Desk) Replay(ctx context.Context, job trial.Job) (trial.Result, error) {
	tries := 1
	if strings.Contains(job.Case.Comment, flakyNote) {
		tries = raceTries
	}
	for {
		result, err := d.Run(ctx, job)
		shown := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool {
			return f.Level == finding.Crash || strings.Contains(job.Case.Comment, "key: "+f.Rule)
		})
		if tries--; err != nil || shown || tries == 0 {
			return result, err
		}
	}
}

// flakyNote is in the comment of a saved case whose finding did not always recur.
const flakyNote = "It does not recur every time."

// Revisit queues cases that once found something, to see whether they still do.
func (d *Desk) Revisit(cases []*script.Case) {
	for _, c := range cases {
		d.Submit(Unexplained(c))
	}
}

// Unexplained returns a suspect that is only a case: whatever it finds is looked into.
func Unexplained(c *script.Case) Suspect {
	return Suspect{Case: c, Finding: finding.Finding{Level: finding.Hang, Key: finding.Key(" " + c.Hash())}}
}

// Try plays a job, and submits whatever it finds.
func (d *Desk) Try(ctx context.Context, job trial.Job) (trial.Result, error) {
	result, err := d.Replay(ctx, job)
	for _, f := range result.Findings {
		d.Submit(Suspect{Case: result.Case, Finding: f})
	}
	return result, err
}

// Submit queues a suspect, unless its cause is known.
func (d *Desk) Submit(s Suspect) {
	d.mu.Lock()
	defer d.mu.Unlock()
	same := 0
	for _, other := range d.queue {
		if other.Finding.Key == s.Finding.Key && other.Finding.SameCause(s.Finding) {
			same++
		}
	}
	if !d.settled(s.Finding) && same < maxRefuted {
		s.Finding, s.seen = d.Policy.Apply(baseline.OwnedByList(s.Finding, d.profile), d.profile), time.Now()
		d.queue = append(d.queue, s)
	}
}

func (d *Desk) settled(f finding.Finding) bool {
	return d.refuted[f.Key] >= maxRefuted || slices.ContainsFunc(d.confirmed, func(c Confirmed) bool { return c.SameCause(f) })
}

// Settled returns what need not be submitted again: confirmed findings, and keys that proved to be noise.
func (d *Desk) Settled() (confirmed []finding.Finding, noise []finding.Key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.confirmed {
		confirmed = append(confirmed, finding.Finding{Level: c.Level, Key: c.Key, Stack: c.Stack[:min(len(c.Stack), 1)]})
	}
	for key, n := range d.refuted {
		if n >= maxRefuted {
			noise = append(noise, key)
		}
	}
	slices.Sort(noise)
	return confirmed, noise
}

// Findings returns what is confirmed, worst first.
func (d *Desk) Findings() []Confirmed {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := slices.Clone(d.confirmed)
	slices.SortStableFunc(all, func(a, b Confirmed) int { return finding.Compare(a.Finding, b.Finding) })
	return all
}

// Waiting reports whether a suspect is queued, and whether one of them would fail the run.
func (d *Desk) Waiting() (waiting, failing bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = slices.DeleteFunc(d.queue, func(s Suspect) bool { return d.settled(s.Finding) })
	return len(d.queue) > 0, slices.ContainsFunc(d.queue, func(s Suspect) bool { return s.Finding.Failing })
}

// Next handles the most urgent suspect, spending about effort on shrinking it. It returns the new finding, if there is one.
func (d *Desk) Next(ctx context.Context, effort time.Duration) (*Confirmed, error) {
	if waiting, _ := d.Waiting(); !waiting {
		return nil, nil
	}
	d.mu.Lock()
	slices.SortStableFunc(d.queue, func(a, b Suspect) int { return cmp.Or(a.cost()-b.cost(), finding.Compare(a.Finding, b.Finding)) })
	suspect := d.queue[0]
	d.queue = d.queue[1:]
	d.mu.Unlock()

	found, err := d.examine(ctx, suspect, effort)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case err != nil:
		d.queue = append(d.queue, suspect)
		return nil, err
	case found == nil || d.settled(found.Finding):
		d.refuted[suspect.Finding.Key]++
		return nil, nil
	}
	found.Seen = suspect.seen
	return d.admit(*found), nil
}

// cost puts a spin last: to prove one takes longer than all the others together.
func (s Suspect) cost() int {
	if s.Finding.Rule == "spin" {
		return 1
	}
	return 0
}

// DropFailing gives up the suspects that would fail the run, and reports whether there were any.
func (d *Desk) DropFailing() bool {
	_, failing := d.Waiting()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = slices.DeleteFunc(d.queue, func(s Suspect) bool { return s.Finding.Failing })
	return failing
}

// admit keeps a finding, and drops those that turn out to be the same with needless words in their keys.
func (d *Desk) admit(found Confirmed) *Confirmed {
	found.Finding = d.Policy.Apply(baseline.OwnedByList(found.Finding, d.profile), d.profile)
	found.Target = d.Target
	d.confirmed = append(slices.DeleteFunc(d.confirmed, func(c Confirmed) bool { return found.SameCause(c.Finding) }), found)
	return &found
}

// AdmitCrashes takes the queued crashes as they are, for a run that has no time to rerun them.
// A stack trace needs no confirmation to be worth reporting.
func (d *Desk) AdmitCrashes() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.queue {
		if evident(s.Finding) && !d.settled(s.Finding) {
			d.admit(Confirmed{s.Finding, s.Case, s.seen})
		}
	}
}

// Save writes a finding's case into dir, and returns its path.
func (c Confirmed) Save(dir string) (string, error) {
	saved := *c.Script
	saved.Comment = fmt.Sprintf("%s: %s\nkey: %s", c.Level, textsafe.Line(c.Title), c.Key)
	if c.Recurred < c.Reruns {
		saved.Comment += "\n" + flakyNote
	}
	path := filepath.Join(dir, c.Rule+"-"+saved.Hash()[:8]+".txt")
	return path, atomicfile.Write(path, saved.Text())
}
