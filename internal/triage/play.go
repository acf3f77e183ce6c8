package triage

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Learn finds out what the target offers. If a plain case finds something meanwhile, it is played again as a suspect.
func (d *Triager) Learn(ctx context.Context, base *profile.Profile) error {
	p, suspects, err := trial.Learn(ctx, d.Runner, base)
	if err != nil {
		return err
	}
	d.profile.Store(p)
	d.mu.Lock()
	d.fruitless = map[finding.Key]int{}
	d.mu.Unlock()
	if p.RealClock != "" && base.RealClock == "" {
		d.Say("using the real clock, which is slower than the virtual one: %s", textsafe.Line(p.RealClock))
	}
	d.warnOfSchemas(p)
	for _, c := range suspects {
		if _, err := d.Try(ctx, trial.Job{Case: c, Quick: true}); err != nil {
			return err
		}
	}
	// A target that dies as it starts gives a crash in every revision, and gets through a handshake in none.
	if slices.ContainsFunc(d.open(), func(s Suspect) bool { return s.Finding.Level == finding.Crash }) {
		if result, served, err := d.servesPlainSession(ctx, d.Runner); err != nil || !served {
			return errors.Join(err, cannotStart("the target cannot start", result))
		}
	}
	return nil
}

func (d *Triager) warnOfSchemas(p *profile.Profile) {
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
func (d *Triager) Profile() *profile.Profile { return d.profile.Load() }

// UseRealClock gives up the virtual clock for the rest of the run.
func (d *Triager) UseRealClock(why string) {
	old := d.Profile()
	p := old.Clone()
	p.RealClock = why
	if old.RealClock == "" && d.profile.CompareAndSwap(old, p) {
		d.Say("using the real clock from here on, which is slower than the virtual one: %s", textsafe.Line(why))
	}
}

// UseConstants gives the generator values from the target's code.
func (d *Triager) UseConstants(constants profile.Constants) {
	p := d.Profile().Clone()
	p.Constants = constants
	d.profile.Store(p)
}

// Run is RunOn for the triager's own runner.
func (d *Triager) Run(ctx context.Context, job trial.Job) (trial.Result, error) {
	return d.RunOn(ctx, d.Runner, job)
}

var errUnauthorized = errors.New("the server has stopped taking the credentials (HTTP 401 or 403); " +
	"give it some that last for the whole run")

// RunOn plays a job, on the real clock if the virtual one freezes.
func (d *Triager) RunOn(ctx context.Context, runner trial.Runner, job trial.Job) (trial.Result, error) {
	result, err := d.RunOnce(ctx, runner, job)
	if err == nil && result.Frozen != "" && !job.RealClock {
		job.RealClock = true
		return d.RunOnce(ctx, runner, job)
	}
	return result, err
}

// RunOnce is RunOn without the second try on the real clock.
func (d *Triager) RunOnce(ctx context.Context, runner trial.Runner, job trial.Job) (trial.Result, error) {
	result, err := runner.Run(ctx, d.Profile(), job)
	if err == nil && result.ForGood && !job.RealClock {
		d.UseRealClock(result.Frozen)
	}
	if err == nil && result.Unauthorized {
		err = errUnauthorized
	}
	return result, err
}

// Replay is Run for a saved case. One that records a race may need several tries to show it.
func (d *Triager) Replay(ctx context.Context, job trial.Job) (trial.Result, error) {
	return d.replayOn(ctx, d.Runner, job)
}

func (d *Triager) replayOn(ctx context.Context, runner trial.Runner, job trial.Job) (trial.Result, error) {
	job.Case = withMargin(job.Case)
	for try := 1; ; try++ {
		result, err := d.RunOn(ctx, runner, job)
		wanted := func(f finding.Finding) bool { return f.Level == finding.Crash || f.Rule == job.Case.Finds }
		shown := slices.ContainsFunc(result.Findings, wanted)
		if err != nil || shown || try >= job.Case.Tries {
			return result, err
		}
	}
}

// Try replays a job, and submits whatever it finds.
func (d *Triager) Try(ctx context.Context, job trial.Job) (trial.Result, error) {
	result, err := d.Replay(ctx, job)
	d.SubmitAll(result)
	return result, err
}

// SubmitAll submits each finding of a result.
func (d *Triager) SubmitAll(result trial.Result) {
	for _, f := range result.Findings {
		d.Submit(Suspect{Case: result.Case, Finding: f, History: result.History})
	}
}

// Assess says whose fault a finding of a replayed case is, and whether it fails.
func (d *Triager) Assess(ctx context.Context, c *testcase.Case, f finding.Finding) (finding.Finding, error) {
	x := &examination{Triager: d, ctx: ctx, runner: d.Runner}
	found := Confirmed{Finding: f, Script: c}
	err := x.blame(&found)
	if f = d.decide(found.Finding); err != nil || !f.Failing || len(d.Policy.Accepted) == 0 || len(f.Departures) == 0 {
		return f, err
	}
	// A baseline holds the key of the smallest case, which this one need not be.
	small, err := x.shrink(found, false)
	if small.Owner = f.Owner; d.decide(small.Finding).Excuse == finding.Accepted {
		f.Failing, f.Excuse = false, finding.Accepted
	}
	return f, err
}
