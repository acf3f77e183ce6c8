package search

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A worker plays one plan, on a runner of its own.
type worker struct {
	*fuzzer
	plan  *plan
	crowd int
	batch batch
	// handedOn counts the cases that were left to the triager without a finding, by their last step.
	handedOn map[string]int
}

func (w *worker) run(ctx context.Context, runner trial.RunCloser) error {
	defer runner.Close()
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
		result.Edges = w.batch.attribute(job, result)
		if slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash || f.Rule == rules.SlowInputID }) || w.plan.process && result.Longest > time.Second {
			result.Kinds, result.Edges = nil, nil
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
	job, fixed = w.plan.next()
	job.DeferEdges = w.batch.defers(job)
	return job, fixed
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
