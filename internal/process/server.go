package process

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/child"
	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/traceback"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A server is the stage of an HTTP server, which it restarts if it has the command. Runners may share it.
type server struct {
	site *Site
	// use is shared by cases, and taken whole by one that needs a process to itself.
	use sync.RWMutex

	mu   sync.Mutex
	life *life
}

// A life is one process of a server, or a span in which a URL answered.
type life struct {
	endpoint
	process *child.Process // nil for a URL
	history history
	// over is set once its death has been reported, which is done once.
	over bool
}

func (sv *server) close() {
	if sv != sv.site.shared {
		sv.stop()
	}
}

func (sv *server) stop() {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if sv.life != nil && sv.life.process != nil {
		sv.life.process.Stop()
		sv.life = nil
	}
}

// comeback is how long a server that we cannot restart has, to be restarted by its owner.
const comeback = 3 * time.Second

// enter returns the life in which to play c, and the cases that it played before.
func (sv *server) enter(ctx context.Context, c *script.Case) (*life, error) {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if sv.life == nil || sv.life.over {
		l, err := sv.begin(ctx)
		if err != nil {
			return nil, err
		}
		sv.life = l
	}
	sv.life.history.add(c)
	return sv.life, nil
}

func (sv *server) begin(ctx context.Context) (*life, error) {
	s := sv.site
	e, err := s.newEndpoint(ctx)
	if err != nil {
		return nil, err
	}
	l := &life{endpoint: e}
	if len(s.Command.Args) > 0 {
		if l.process, err = child.Start(s.command(e.port, "")); err != nil {
			return nil, err
		}
		if err := s.awaitListening(ctx, l.process, e); err != nil {
			l.process.Close()
			return nil, err
		}
		return l, nil
	}
	conn, err := e.dial(ctx)
	if err == nil {
		return l, conn.Close()
	}
	if sv.life == nil {
		return nil, fmt.Errorf("no server answers: %w", err)
	}
	last := sv.life.history[len(sv.life.history)-1]
	for time.Since(last.at) < comeback && sleep(ctx, comeback/30) {
		if e.reach(ctx) == nil {
			return l, nil
		}
	}
	return nil, fmt.Errorf("%w. Its last case was:\n%s", trial.ErrGone, s.hideCase(last.Case).Text())
}

func (sv *server) play(ctx context.Context, cfg peer.Config, job Job) (*take, error) {
	if job.Fresh && len(sv.site.Command.Args) > 0 {
		sv.use.Lock()
		defer sv.use.Unlock()
		sv.stop()
	} else {
		sv.use.RLock()
		defer sv.use.RUnlock()
	}
	return sv.playShared(ctx, cfg, job)
}

func (sv *server) playShared(ctx context.Context, cfg peer.Config, job Job) (*take, error) {
	for {
		l, err := sv.enter(ctx, job.Case)
		if err != nil {
			return nil, err
		}
		cfg.Target = sv.site.targetAt(ctx, l.endpoint)
		p := peer.New(cfg)
		run := perform(ctx, p, job.Case)
		if run == nil {
			return nil, ctx.Err()
		}
		p.Close()
		// If another runner has reported a death, this run shows only the effects of that.
		if t := sv.examine(ctx, l, run, job); t != nil {
			return t, nil
		}
	}
}

// troubled reports whether a run looks as it would if the server had died in it.
func troubled(run *peer.Run) bool {
	return slices.ContainsFunc(run.Sessions, func(s *transcript.Session) bool {
		return s.Closed.Happened() || slices.ContainsFunc(s.Streams, func(st *transcript.Stream) bool { return st.Broken && st.EndedBy == transcript.Target })
	})
}

// died reports whether the server is gone. Its sockets close a moment before its end can be seen.
func (l *life) died(ctx context.Context, run *peer.Run) bool {
	if l.process != nil && l.process.Ended() {
		return true
	}
	if !troubled(run) || sleep(ctx, 20*time.Millisecond) && l.reach(ctx) == nil {
		return false
	}
	if l.process == nil {
		return sleep(ctx, 200*time.Millisecond) && l.reach(ctx) != nil
	}
	select {
	case <-l.process.Done():
	case <-time.After(comeback):
	case <-ctx.Done():
	}
	return ctx.Err() == nil && (l.process.Ended() || l.reach(ctx) != nil)
}

// examine looks for a crash after a run. It returns nil if that has been reported already.
func (sv *server) examine(ctx context.Context, l *life, run *peer.Run, job Job) *take {
	died := l.died(ctx, run)
	sv.mu.Lock()
	defer sv.mu.Unlock()
	t := &take{Run: run, Aftermath: Aftermath{Died: died}}
	switch {
	case l.over:
		return nil
	case died && l.process != nil && l.process.Ended():
		sv.site.inquest(run, l.process, mustLive)
	case died:
		crash := transcript.Crash{Kind: "exit", Title: "the server stops taking connections"}
		if l.process != nil {
			crash.Text = sv.site.lastWords(l.process)
			l.process.Close()
		} else if n := len(l.history); n > 1 && !heard(run) {
			run.Case, l.history = l.history[n-2].Case, l.history[:n-1] // it was dead before this case began
		}
		run.Crashes = append(run.Crashes, crash)
	case l.process != nil && troubled(run):
		if crash, ok := traceback.Recovered(sv.site.Hide(l.process.Log.String())); ok {
			l.process.Log.Reset()
			run.Crashes = append(run.Crashes, crash)
		}
	}
	if l.over = died; died && l.process == nil {
		l.history[len(l.history)-1].at = time.Now()
	} else if len(run.Crashes) > 0 {
		t.Before = slices.DeleteFunc(l.history.recent(), func(p Past) bool { return p.Case == job.Case })
	}
	return t
}

func heard(run *peer.Run) bool {
	return slices.ContainsFunc(run.Sessions, func(s *transcript.Session) bool {
		return len(s.Streams) > 0 && s.Streams[0].Answered.Happened() || s.Closed.Happened() && !strings.Contains(s.ClosedHow, "no connection")
	})
}
