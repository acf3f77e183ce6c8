package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/traceback"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A server is the executor of an HTTP server, which it restarts if it has the command. Runners may share it.
type server struct {
	site *Site

	mu      sync.Mutex
	current *instance
}

// An instance is one process of a server, or a span in which a URL answered.
type instance struct {
	endpoint
	process *child.Process // nil for a URL
	history trial.History
	// refused is set once a connection was refused: the server has died, even if a supervisor has started another since.
	refused atomic.Bool
	// over is set once its end has been reported, which is done once.
	over  bool
	ended time.Time
}

func (sv *server) close() {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if sv.current != nil && sv.current.process != nil {
		sv.site.readEdges(sv.current.process) // for its lines
		sv.current.process.Stop()
		sv.current = nil
	}
}

// comeback is how long a server that we cannot restart has, to be restarted by its owner.
const comeback = 3 * time.Second

// enter returns the instance in which to play a job, and the cases that it played before.
func (sv *server) enter(ctx context.Context, job Job) (*instance, trial.History, error) {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if l := sv.current; l != nil && !l.over && sv.site.covers(job) && l.process.Agent == nil {
		l.over = true // whoever is using it plays again
		l.process.Stop()
	}
	if sv.current == nil || sv.current.over {
		l, err := sv.begin(ctx, job)
		if err != nil {
			return nil, trial.History{}, err
		}
		sv.current = l
	}
	before := sv.current.history.Snapshot()
	sv.current.history.Add(job.Case)
	return sv.current, before, nil
}

func (sv *server) begin(ctx context.Context, job Job) (*instance, error) {
	s := sv.site
	e, err := s.newEndpoint(ctx)
	if err != nil {
		return nil, err
	}
	l := &instance{endpoint: e}
	if len(s.Command.Args) > 0 {
		if l.process, err = s.start(s.command(e.port, ""), job); err != nil {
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
	if sv.current == nil {
		return nil, fmt.Errorf("no server answers: %w", err)
	}
	for time.Since(sv.current.ended) < comeback && sleep(ctx, comeback/30) {
		if e.reach(ctx) == nil {
			return l, nil
		}
	}
	return nil, trial.ErrGone
}

func (sv *server) play(ctx context.Context, cfg peer.Config, job Job) (*playback, error) {
	if job.Fresh {
		sv.close()
	}
	admission := &admission{site: sv.site}
	for {
		l, before, err := sv.enter(ctx, job)
		if err != nil {
			return nil, err
		}
		cfg.Target, cfg.Starved = admission.target(ctx, l.endpoint, job.Case), l.process.Starved
		cfg.Target.Dial = func(context.Context) (net.Conn, error) {
			conn, err := l.dial(ctx)
			if errors.Is(err, syscall.ECONNREFUSED) {
				l.refused.Store(true)
			}
			return conn, err
		}
		p, logMark := peer.New(cfg), 0
		if l.process != nil {
			logMark = l.process.Log.Mark()
		}
		run := perform(ctx, p, job.Case)
		if run == nil {
			return nil, ctx.Err()
		}
		if p.Close(); l.process != nil {
			sv.site.noteLog(run, l.process, logMark)
		}
		// If another runner has reported a death, this run shows only the effects of that.
		if t := sv.examine(ctx, l, run, before); t != nil {
			if again, err := admission.review(run); err != nil {
				return nil, err
			} else if again {
				continue
			}
			if !job.DeferEdges {
				t.edges = sv.site.readEdges(l.process)
			}
			return t, nil
		}
	}
}

// troubled reports whether a run looks as it would if the server had died in it.
func troubled(run *peer.Run) bool {
	return slices.ContainsFunc(run.Sessions, func(s *transcript.Session) bool {
		brokenOff := func(st *transcript.Stream) bool { return st.Broken && st.EndedBy == transcript.Target }
		return s.Closed.Happened() || slices.ContainsFunc(s.Streams, brokenOff)
	})
}

// died reports whether the server is gone. Its sockets close a moment before its end can be seen.
func (l *instance) died(ctx context.Context, run *peer.Run) bool {
	if l.process != nil && l.process.Ended() {
		return true
	}
	if !troubled(run) {
		return false
	}
	if !l.refused.Load() && sleep(ctx, 20*time.Millisecond) && !errors.Is(l.reach(ctx), syscall.ECONNREFUSED) {
		return l.process != nil && l.process.Ended()
	}
	// The end of the process says more than its closed port, unless a supervisor keeps it going.
	for began := time.Now(); l.process != nil && !l.process.Ended() && time.Since(began) < comeback; {
		if !sleep(ctx, 20*time.Millisecond) || l.reach(ctx) == nil {
			break
		}
	}
	return ctx.Err() == nil
}

// examine looks for a crash after a run. It returns nil if that has been reported already.
func (sv *server) examine(ctx context.Context, l *instance, run *peer.Run, before trial.History) *playback {
	died := l.died(ctx, run)
	sv.mu.Lock()
	defer sv.mu.Unlock()
	after := Aftermath{Died: died, process: l.process, endpoint: l.endpoint}
	t := &playback{Run: run, Aftermath: after, history: before, retire: func() { sv.retire(l) }}
	switch {
	case l.over:
		return nil
	case died && l.process != nil && l.process.Ended():
		sv.site.diagnoseExit(run, l.process, mustLive)
	case died:
		crash := transcript.Crash{Kind: "exit", Title: "the server stops taking connections"}
		if l.process != nil {
			crash.Text = sv.site.lastWords(l.process)
			l.process.Close()
		} else if n := len(before.Recent); n > 0 && !heard(run) {
			run.Case = before.Recent[n-1] // it was dead before this case began
		}
		run.Crashes = append(run.Crashes, crash)
	case l.process != nil && troubled(run):
		if crash, ok := traceback.Recovered(sv.site.Hide(l.process.Log.String())); ok {
			l.process.Log.Reset()
			run.Crashes = append(run.Crashes, crash)
		}
	}
	l.over, l.ended = died, time.Now()
	return t
}

// retire ends a process that has stopped serving, so that the cases after it test something.
func (sv *server) retire(l *instance) {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if l.process != nil && !l.over {
		l.over = true
		l.process.Close()
	}
}

func heard(run *peer.Run) bool {
	return slices.ContainsFunc(run.Sessions, func(s *transcript.Session) bool {
		return len(s.Streams) > 0 && s.Streams[0].Answered.Happened() || s.Closed.Happened() && !strings.Contains(s.ClosedHow, "no connection")
	})
}
