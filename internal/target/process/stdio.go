package process

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A stdioExecutor starts a server for each session, or keeps one for the jobs that may share it.
type stdioExecutor struct {
	site *Site
	// spare is started ahead of need, and has been sent nothing.
	spare *child.Process
	kept  keptServer
	// latest is the process that the peer talks to.
	latest atomic.Pointer[child.Process]
}

// A keptServer is a server whose session lasts from case to case.
type keptServer struct {
	peer    *peer.Peer
	process *child.Process
	history trial.History
}

func (st *keptServer) end() {
	if st.peer != nil {
		st.peer.Close()
	}
	closeAll(st.process)
	*st = keptServer{}
}

func (st *stdioExecutor) close() {
	st.site.readEdges(st.kept.process) // for its lines
	st.kept.end()
	closeAll(st.spare)
	st.spare = nil
}

// next returns a new process. If ahead is set, it starts the one after that too.
func (st *stdioExecutor) next(job Job, ahead bool) (p *child.Process, err error) {
	command := st.site.command("", "")
	if p, st.spare = st.spare, nil; p != nil && (p.Ended() || st.site.covers(job) != (p.Agent != nil) || job.watcher != nil) {
		p.Close() // a server may give up on a client that says nothing
		p = nil
	}
	if p == nil {
		if p, err = st.site.start(command, job); err != nil {
			return nil, err
		}
	}
	if ahead {
		st.spare, _ = st.site.start(command, job) // an error shows when the process is needed
	}
	return p, nil
}

func (st *stdioExecutor) play(ctx context.Context, cfg peer.Config, job Job) (*playback, error) {
	var started processSet
	var edges []uint32
	lacksAgent := st.site.covers(job) && st.kept.process != nil && st.kept.process.Agent == nil
	if (job.Fresh || lacksAgent) && job.Reuse || !job.Reuse && !st.site.sideBySide {
		edges = st.site.readEdges(st.kept.process)
		st.kept.end()
	}
	cfg.Reuse, cfg.Starved = job.Reuse, func() time.Duration { return st.latest.Load().Starved() }
	cfg.Target.Spawn = func() (*peer.Pipes, error) {
		p, err := started.add(func() (*child.Process, error) { return st.next(job, st.site.sideBySide && job.Crowd == 0) })
		if err != nil {
			return nil, err
		}
		st.latest.Store(p)
		return &peer.Pipes{In: p.In, Out: p.Out, Exited: st.site.exitNotice(p), Kill: p.Kill}, nil
	}
	own := &keptServer{}
	if cfg.Reuse {
		own = &st.kept
	}
	if st.latest.Store(own.process); own.peer == nil {
		own.peer = peer.New(cfg)
	}
	own.peer.Config = cfg
	logMark := 0
	if own.process != nil {
		logMark = own.process.Log.Mark()
	}
	run := perform(ctx, own.peer, job.Case)
	processes := started.end()
	if run == nil {
		own.peer = nil
		own.end()
		closeAll(processes...)
		return nil, ctx.Err()
	}

	t := &playback{Run: run, history: own.history.Snapshot()}
	goesOn := len(processes) == 0 && run.Err == nil && !run.Main().Teardown.Happened()
	if t.edges = edges; !job.DeferEdges || !goesOn {
		t.edges = append(edges, st.site.readEdges(append(processes, own.process)...)...)
	}
	if own.process != nil && (len(run.Sessions) == len(processes) || run.Err != nil) { // the peer did not go on with it
		if st.site.diagnoseExit(run, own.process, mustLive); len(run.Crashes) == 0 {
			t.history = trial.History{}
		}
		own.history, logMark = trial.History{}, 0
	} else if own.process != nil {
		processes = append([]*child.Process{own.process}, processes...)
	}
	if len(processes) > 0 {
		st.site.noteLog(run, processes[0], logMark)
	}
	if main := run.Main(); run.Err == nil && !main.Teardown.Happened() {
		own.process = processes[0]
		own.history.Add(run.Case)
		return t, nil
	}
	for i, p := range processes {
		var s *transcript.Session
		if i < len(run.Sessions) {
			s = run.Sessions[i]
		}
		n := len(run.Crashes)
		st.site.diagnoseExit(run, p, exitPolicyOf(run.Transcript, s))
		if hungUp := s != nil && s.Left.Before(s.Closed); hungUp && len(run.Crashes) > n && p.Wait().OutOfMemory == 0 {
			exit := run.Crashes[n]
			run.Crashes, run.UntidyExit = run.Crashes[:n], &exit
		}
	}
	own.end()
	return t, nil
}
