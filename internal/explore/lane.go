package explore

import (
	"context"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/process"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

// A lane plays one plan, on a runner of its own.
type lane struct {
	*fuzzer
	plan   *plan
	crowd  int
	runner *process.Runner
}

func (l *lane) run(ctx context.Context) error {
	l.runner = l.site.NewRunner()
	defer l.runner.Close()
	for l.proceed() {
		job, exercised := l.plan.next(), map[string]int64{}
		job.Crowd = l.crowd
		played, err := l.runner.Play(ctx, l.Desk.Profile(), job, exercised)
		if err != nil {
			return err
		}
		if len(played.Run.Crashes) == 0 {
			l.plan.learn(job.Case, played.Kinds)
		}
		if err := l.record(job.Case, played, exercised); err != nil {
			return err
		}
		l.submit(ctx, played)
	}
	return nil
}

// submit passes on the findings of a case. A crash in a process that has played others is traced first.
func (l *lane) submit(ctx context.Context, played process.Played) {
	var before []*script.Case
	if len(played.Before) > 0 && len(played.Findings) > 0 {
		crash := played.Findings[0]
		confirmed, _ := l.Desk.Settled()
		if slices.ContainsFunc(confirmed, func(known finding.Finding) bool { return known.SameCause(crash) }) {
			return
		}
		if culprit := l.runner.Culprit(ctx, l.Desk.Profile(), played); culprit != nil {
			played = *culprit
		} else if ctx.Err() != nil && slices.ContainsFunc(confirmed, func(f finding.Finding) bool { return crash.Stack == nil && f.Key.Has("exit") }) {
			return // there was no time to tell it from a death that is reported
		} else {
			const mostJoined = 30 // it may take several cases together
			for _, past := range played.Before[max(0, len(played.Before)-mostJoined):] {
				before = append(before, past.Case)
			}
		}
	}
	for _, f := range played.Findings {
		l.Desk.Submit(triage.Suspect{Case: played.Case, Finding: f, Before: before, Mutated: before != nil})
	}
}
