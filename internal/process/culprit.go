package process

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A Past is a case that a process played, and how long before its death.
type Past struct {
	*script.Case
	Age time.Duration
	at  time.Time
}

// A history is the latest cases of a process, oldest first.
type history []Past

// A death is traced this far back.
const maxAge, maxHistory = 3 * time.Second, 4096

func (h *history) add(c *script.Case) {
	for len(*h) >= maxHistory || len(*h) > 8 && time.Since((*h)[0].at) > maxAge {
		*h = (*h)[1:]
	}
	*h = append(*h, Past{Case: c, at: time.Now()})
}

func (h history) recent() []Past {
	all := slices.Clone(h)
	for i := range all {
		all[i].Age = time.Since(all[i].at)
	}
	return all
}

// Culprit finds the one case that causes a crash by itself, among a played case and those
// before it. It returns that as played, with time for the death to come; or nil.
func (r *Runner) Culprit(ctx context.Context, p *profile.Profile, played Played) *Played {
	job := Job{Job: trial.Job{Case: played.Case, Fresh: true, Mutated: true}}
	if again, err := r.Play(ctx, p, job, nil); err != nil || len(again.Run.Crashes) > 0 {
		return orNil(again, err)
	}
	suspects := append(slices.Clone(played.Before), Past{Case: played.Case})
	for len(suspects) > 1 && ctx.Err() == nil {
		if newer := suspects[len(suspects)/2:]; r.kills(ctx, p, newer) {
			suspects = newer
		} else {
			suspects = suspects[:len(suspects)/2]
		}
	}
	// A mutated job's waits are cut short, and a patient one's are not.
	job.Case, job.Patient = lingering(suspects[0].Case, suspects[0].Age), true
	again, err := r.Play(ctx, p, job, nil)
	if err == nil && len(again.Run.Crashes) == 0 {
		return nil
	}
	return orNil(again, err)
}

func orNil(played Played, err error) *Played {
	if err != nil {
		return nil
	}
	return &played
}

// lingering returns c with a wait for a death that came age after it.
func lingering(c *script.Case, age time.Duration) *script.Case {
	wait := (min(age, maxAge)*5/4 + 300*time.Millisecond).Round(100 * time.Millisecond)
	return c.With(append(slices.Clone(c.Steps), script.Step{Verb: script.Wait, Options: []script.Option{{Key: script.For, Value: wait.String()}}}))
}

// kills reports whether a new process dies of these cases.
func (r *Runner) kills(ctx context.Context, p *profile.Profile, cases []Past) bool {
	play := r.stage.play
	switch stage := r.stage.(type) {
	case *server:
		stage.use.Lock()
		defer stage.use.Unlock()
		stage.stop()
		play = stage.playShared
	case *stdioStage:
		stage.kept.end()
	}
	last := cases[len(cases)-1].Case
	for _, past := range append(slices.Clone(cases), Past{Case: lingering(last.With(nil), cases[0].Age)}) {
		job := Job{Job: trial.Job{Case: past.Case, Quick: true, Mutated: true, Reuse: true}}
		cfg := r.config(ctx, p, job)
		if past.at.IsZero() {
			cfg.Pace.Longest = 0
		}
		if t, err := play(ctx, cfg, job); err != nil || len(t.Crashes) > 0 {
			return err == nil
		}
	}
	return false
}
