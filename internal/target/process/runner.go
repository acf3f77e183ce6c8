package process

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Runner plays cases against a site, one at a time. Several can work side by side. It must be closed.
type Runner struct {
	site     *Site
	executor executor
	// turns is set if other runners share the executor.
	turns *semaphore.Weighted
}

// An executor is one way to reach a target.
type executor interface {
	// play plays one case. It returns soon after ctx ends.
	play(ctx context.Context, cfg peer.Config, job Job) (*playback, error)
	close()
}

// A Job is a trial.Job, with what only a process can be asked for.
type Job struct {
	trial.Job
	// Renew tries a new session on a proxy whose last call failed.
	Renew   bool
	watcher *watcher
}

// A playback is one playing of a case.
type playback struct {
	*peer.Run
	Aftermath
	// driven is set if a client spoke the protocol for driving it.
	driven bool
	// history is what the process had played before, and retire has the next case get another.
	history trial.History
	retire  func()
	edges   []uint32
}

// An Aftermath is what became of the target's processes.
type Aftermath struct {
	// Died is set if an HTTP server is gone.
	Died bool
	// Downstream is what came out of a proxy.
	Downstream *peer.Run
	// Renewed is set if a proxy served a new session, when asked by Job.Renew.
	Renewed bool
	// Exit is how the first process of a client or proxy ended.
	Exit child.Exit
}

// A Played is a result, with the run that it came from. The run may hold secrets.
type Played struct {
	trial.Result
	Run *peer.Run
	Aftermath
}

// NewRunner returns a runner, which starts nothing until it has a case.
func (s *Site) NewRunner() *Runner {
	if s.sideBySide {
		return &Runner{site: s, executor: s.newExecutor()}
	}
	return &Runner{site: s, executor: s.shared, turns: s.turns}
}

func (s *Site) newExecutor() executor {
	switch {
	case s.Upstream != "":
		return &clientExecutor{site: s}
	case s.URL == "":
		return &stdioExecutor{site: s}
	}
	return &server{site: s}
}

// Close ends the processes that only this runner uses.
func (r *Runner) Close() {
	if r.turns == nil {
		r.executor.close()
	}
}

// allTurns is the weight of a job that needs a shared executor to itself.
const allTurns = 1 << 20

// weight returns how much of a shared executor a job takes. Only an HTTP server has room for several at once.
func (r *Runner) weight(job Job) int64 {
	s := r.site
	restarts := job.Fresh && len(s.Command.Args) > 0
	needsQuiet := job.Fresh && len(job.Case.Steps) == 0
	if _, http := r.executor.(*server); !http || s.Alone || restarts || needsQuiet || len(job.Case.Before) > 0 {
		return allTurns
	}
	return 1
}

// Run makes a Runner a trial.Runner.
func (r *Runner) Run(ctx context.Context, p *profile.Profile, job trial.Job) (trial.Result, error) {
	// Learning times each tool by a bare request, and a start for each would take most of its time.
	bare := len(job.Case.Steps) == 1 && job.Case.Steps[0].Verb == testcase.Send && len(job.Case.Steps[0].Options) == 0
	job.Reuse = job.Reuse || bare && job.Quick && !job.Patient
	played, err := r.Play(ctx, p, Job{Job: job}, nil)
	return played.Result, err
}

// throttledTries is how often a case is played for a server that keeps asking for a pause.
const throttledTries = 4

// Play plays a job and judges it. exercised is as in trial.Conclude.
func (r *Runner) Play(ctx context.Context, p *profile.Profile, job Job, exercised map[string]int64) (Played, error) {
	if r.turns != nil {
		weight := r.weight(job)
		if err := r.turns.Acquire(ctx, weight); err != nil {
			return Played{}, err
		}
		defer r.turns.Release(weight)
	}
	var last Played
	result, err := trial.PlayInOrder(job.Job, func(session trial.Job) (_ trial.Result, err error) {
		last, err = r.playSession(ctx, p, Job{session, job.Renew, job.watcher}, exercised)
		return last.Result, err
	})
	last.Result = result
	return last, err
}

func (r *Runner) playSession(ctx context.Context, p *profile.Profile, job Job, exercised map[string]int64) (Played, error) {
	for try := 1; ; try++ {
		refusals := r.site.limit.refused()
		played, err := r.judge(ctx, p, job, exercised)
		if err != nil || r.site.limit.refused() == refusals {
			return played, r.site.hideError(err)
		}
		// A session that was turned away, or held up, shows nothing but a crash.
		played.Findings = slices.DeleteFunc(played.Findings, func(f finding.Finding) bool { return f.Level != finding.Crash })
		if played.Tally != nil {
			played.Tally.Unserved = 0
		}
		if played.Kinds = nil; len(played.Findings) > 0 || job.Mutated && !job.Patient || try == throttledTries {
			return played, nil
		}
	}
}

func (r *Runner) judge(ctx context.Context, p *profile.Profile, job Job, exercised map[string]int64) (Played, error) {
	// Nothing tells whether a client takes orders until it has said that it is connected.
	unknown := job.Explore && p.Side == schema.Client && !r.site.Proxy
	if unknown {
		p = p.Clone()
		p.Undriven = true
	}
	t, err := r.once(ctx, p, job)
	if err == nil && unknown && t.driven {
		p = p.Clone()
		p.Undriven = false
		t, err = r.once(ctx, p, job)
	}
	if err != nil {
		return Played{}, err
	}
	trial.AddReferences(t.Run, func(c *testcase.Case) *peer.Run {
		plain := job
		plain.Case, plain.Quick, plain.Fresh = c, true, false
		reference, err := r.once(ctx, p, plain)
		if err != nil || len(reference.Crashes) > 0 {
			return nil
		}
		t.edges = append(t.edges, reference.edges...)
		return reference.Run
	})
	for _, crash := range t.Crashes {
		r.site.claimFrames(crash.Stack)
	}
	r.site.claimFrames(t.LoggedStack)
	result := trial.Conclude(t.Run, job.Job, exercised)
	if result.Undriven = p.Undriven; t.Downstream != nil {
		judgeProxy(&result, t, job, exercised)
	}
	stopped := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Rule == trial.StopsServing })
	if result.History = t.history; stopped && t.retire != nil {
		t.retire()
	}
	slices.Sort(t.edges)
	result.Edges, result.Covered = slices.Compact(t.edges), r.site.covers(job)
	r.site.hideResult(&result)
	return Played{result, t.Run, t.Aftermath}, ctx.Err()
}

func (r *Runner) config(ctx context.Context, p *profile.Profile, job Job) peer.Config {
	cfg := job.Config(p)
	cfg.Schema, cfg.Avoid = r.site.Schema, job.Avoid
	cfg.Throttle, cfg.Backoff = func() { r.site.limit.wait(ctx) }, r.site.limit.backOff
	if p.Side == schema.Server && p.Transport != profile.Stdio && len(p.Revisions) == 0 {
		cfg.Pace.Start /= 6 // it is listening already
	}
	cfg.Pace.Start += time.Duration(job.Crowd) * p.Startup
	return cfg
}

func (r *Runner) once(ctx context.Context, p *profile.Profile, job Job) (*playback, error) {
	t, err := r.executor.play(ctx, r.config(ctx, p, job), job)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err == nil && len(t.Crashes) == 0 {
		err = t.Err
	}
	return t, err
}

var errEnded = errors.New("the case has ended")

// perform plays a case, or gives it up when ctx ends: the peer has no context, and may be in a long wait.
// If it returns nil, the peer closes itself later and must not be touched.
func perform(ctx context.Context, p *peer.Peer, c *testcase.Case) *peer.Run {
	done := make(chan *peer.Run)
	go func() {
		select {
		case done <- p.Play(c):
		case <-ctx.Done():
			p.Close()
		}
	}()
	select {
	case run := <-done:
		return run
	case <-ctx.Done():
		return nil
	}
}
