package process

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/agent"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/traceback"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
)

const (
	lookEvery = 200 * time.Millisecond
	// lastLooks are judged, since a process is busy as it starts.
	lastLooks = 5
)

// A watcher looks again and again at the first process of a job.
type watcher struct {
	ctx   context.Context
	once  sync.Once
	group sync.WaitGroup
	looks []look
}

// A look is what a process did since the one before.
type look struct {
	// busy is the share of the time in which it ran or waited for a core.
	busy  float64
	stack []agent.Frame
}

// Watch makes a Runner a trial.Watcher.
func (r *Runner) Watch(ctx context.Context, p *profile.Profile, job trial.Job) (trial.Result, trial.Activity, error) {
	watching, stop := context.WithCancel(ctx)
	w := &watcher{ctx: watching}
	job.Fresh, job.Quick, job.Crowd = true, true, max(job.Crowd, 1)
	played, err := r.Play(ctx, p, Job{Job: job, watcher: w}, nil)
	stop()
	w.group.Wait()
	activity := w.activity()
	r.site.claimFrames(activity.Stack)
	for i, frame := range activity.Stack {
		activity.Stack[i].File = r.site.Hide(frame.File)
	}
	return played.Result, activity, err
}

func (w *watcher) watch(p *child.Process) {
	w.once.Do(func() { w.group.Go(func() { w.follow(p) }) })
}

// follow measures between two questions to the agent, since to answer one is work too.
func (w *watcher) follow(p *child.Process) {
	var earlier agent.Report
	for {
		began, before := time.Now(), p.Busy()
		if !sleep(w.ctx, lookEvery) || p.Ended() {
			return
		}
		busy, elapsed := p.Busy()-before, time.Since(began)
		var report agent.Report
		if p.Agent != nil {
			report, _ = p.Agent.Ask(agent.Stack, answerLimit)
		}
		known := before > 0 && busy >= 0
		if before == 0 && earlier.CPU > 0 && report.CPU > 0 { // the system does not tell
			busy, elapsed, known = time.Duration((report.CPU-earlier.CPU)*float64(time.Second)), time.Since(began), true
		}
		if earlier = report; known {
			w.looks = append(w.looks, look{float64(busy) / float64(elapsed), report.Stack})
		}
	}
}

// activity allows one look that differs, since the process may have been ending. In doubt it says nothing.
func (w *watcher) activity() (a trial.Activity) {
	if len(w.looks) < lastLooks {
		return a
	}
	looks := w.looks[len(w.looks)-lastLooks:]
	mostly := func(holds func(look) bool) bool { return len(slices.DeleteFunc(slices.Clone(looks), holds)) <= 1 }
	a.Spins = mostly(func(l look) bool { return l.busy > 0.7 })
	if a.Waits = mostly(func(l look) bool { return l.busy < 0.3 }); !a.Spins && !a.Waits {
		return a
	}
	for _, f := range looks[lastLooks/2].stack {
		a.Stack = append(a.Stack, traceback.Frame(f.Func, f.File, f.Line))
	}
	const maxFrames = 30
	a.Stack = a.Stack[:min(len(a.Stack), maxFrames)]
	return a
}
