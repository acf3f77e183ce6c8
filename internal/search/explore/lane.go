package explore

import (
	"context"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A lane plays one plan, on a runner of its own.
type lane struct {
	*fuzzer
	plan  *plan
	crowd int
}

func (l *lane) run(ctx context.Context, runner trial.RunCloser) error {
	defer runner.Close()
	for l.proceed() {
		job, fixed := l.plan.next()
		if job.Case == nil {
			return nil
		}
		job.Crowd, job.Count = l.crowd, true
		result, err := l.Triager.RunOn(ctx, runner, job)
		if err != nil {
			return err
		}
		for _, f := range result.Findings {
			// A process that dies leaves its case as the fuzzer made it.
			l.Triager.Submit(triage.Suspect{Case: result.Case, Finding: f, History: result.History, Mutated: result.Problem == trial.Died})
		}
		if slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash }) {
			result.Kinds = nil
		}
		l.plan.learn(job.Case, result.Kinds)
		if err := l.record(job.Case, result, fixed); err != nil {
			return err
		}
	}
	return nil
}
