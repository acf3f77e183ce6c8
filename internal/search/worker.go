package search

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A worker plays one plan, on a runner of its own.
type worker struct {
	*fuzzer
	plan          *plan
	crowd         int
	batch         batch
	substitutions substitutions
	// last is the latest job that the plan gave, until a substitution has followed it.
	last trial.Job
	// delay is how long it waits before its first case.
	delay time.Duration
	// handedOn counts the cases that were left to the triager without a finding, by their last step.
	handedOn map[string]int
}

func (w *worker) run(ctx context.Context, runner trial.RunCloser) error {
	defer runner.Close()
	const step = 50 * time.Millisecond
	for left := w.delay; left > 0 && w.proceed(); left -= step {
		time.Sleep(min(left, step))
	}
	for w.proceed() {
		job, fixed := w.next()
		if job.Case == nil {
			return nil
		}
		job.Crowd, job.Count, job.Cover = w.crowd, true, w.plan.process
		result, err := w.play(ctx, runner, job)
		if err != nil {
			return err
		}
		for _, f := range result.Findings {
			// A process that dies leaves its case as the fuzzer made it.
			w.Triager.Submit(triage.Suspect{
				Case: result.Case, Finding: f, History: result.History, Mutated: result.Problem == trial.Died, Covered: result.Covered,
			})
		}
		var news bool
		result.Edges, news = w.batch.attribute(job, result)
		costly := func(f finding.Finding) bool { return f.Level == finding.Crash || f.Rule == rules.SlowInputID }
		if slices.ContainsFunc(result.Findings, costly) || w.plan.process && result.Longest > time.Second {
			result.Kinds, result.Edges = nil, nil
		}
		if news && len(result.Edges) > 0 && !w.Check {
			w.substitutions.add(result.Case)
		}
		w.plan.learn(job.Case, result)
		if err := w.record(job.Case, result, fixed); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) next() (job trial.Job, fixed bool) {
	if job, ok := w.batch.repeat(); ok && !w.Check { // a check plays its own cases and no others
		return job, false
	}
	if job = w.substitute(); job.Case == nil {
		job, fixed = w.plan.next()
		w.last = job
	}
	job.DeferEdges = w.batch.defers(job)
	return job, fixed
}

// substitute returns a job to follow one that has left its server running, or else a job without a case.
func (w *worker) substitute() trial.Job {
	last := w.last
	if w.last = (trial.Job{}); !last.Reuse {
		return trial.Job{}
	}
	step, ok := w.substitutions.next()
	if !ok {
		return trial.Job{}
	}
	c := &testcase.Case{Target: last.Case.Target, Revision: last.Case.Revision, Steps: []testcase.Step{step}}
	return trial.Job{Case: c, Mutated: true, Quick: true, Reuse: true, Avoid: w.plan.unwanted()}
}

// play leaves a hasty job to the triager if it needs higher limits or the real clock, since that would take seconds.
func (w *worker) play(ctx context.Context, runner trial.Runner, job trial.Job) (trial.Result, error) {
	if !job.Hasty {
		return w.Triager.RunOn(ctx, runner, job)
	}
	result, err := w.Triager.RunOnce(ctx, runner, job)
	if err != nil || !result.Unproven && result.Frozen == "" {
		return result, err
	}
	const few = 3
	reason := result.Frozen + result.Fatal
	if w.handedOn[reason]++; w.handedOn[reason] <= few {
		suspect := triage.Unexplained(job.Case)
		suspect.Mutated, suspect.RealClock, suspect.History = true, result.Frozen != "", result.History
		w.Triager.Submit(suspect)
	}
	return trial.Result{Fatal: result.Fatal, Overran: result.Unproven}, nil
}
