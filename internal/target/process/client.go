package process

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A clientExecutor has the peer serve a client or a proxy. It starts one for each session, unless a client's process can be kept.
type clientExecutor struct {
	site *Site
	kept keptClient
}

func (st *clientExecutor) close() { st.kept.end() }

// A visit is the clients of one case.
type visit struct {
	site *Site
	ctx  context.Context
	cfg  peer.Config
	job  Job
	peer *peer.Peer
	// keep says that a process is to outlive its session, and idle is the one that an earlier case has left.
	keep bool
	idle *driver

	// What follows is guarded by the process set, and may be read once that has ended. A kept process is there for each of its sessions.
	processSet
	drivers []*driver
	fronts  []*front
	edges   []uint32
	latest  atomic.Pointer[child.Process]
	// helpers end with ctx.
	helpers sync.WaitGroup
}

func (st *clientExecutor) play(ctx context.Context, cfg peer.Config, job Job) (*playback, error) {
	v := &visit{site: st.site, cfg: cfg, job: job, keep: st.mayKeep(cfg, job)}
	lacksAgent := st.site.covers(job) && st.kept.driver != nil && st.kept.process().Agent == nil
	if job.Fresh || !v.keep || lacksAgent || st.kept.history.Played >= sessionsPerClient && !job.Reuse {
		st.kept.end()
	}
	earlier := st.kept
	st.kept, v.idle = keptClient{}, earlier.driver
	var cancel func()
	v.ctx, cancel = context.WithCancel(ctx)
	cfg.Target.Start, cfg.Starved = v.start, func() time.Duration { return v.latest.Load().Starved() }
	v.peer = peer.New(cfg)
	run := perform(ctx, v.peer, job.Case)
	processes := v.end()
	defer v.helpers.Wait()
	defer cancel()
	t := &playback{Run: run, history: earlier.history.Snapshot(), edges: v.edges}
	if run != nil {
		defer v.peer.Close()
		st.kept = v.keepLast(run, earlier)
		t.process = st.kept.process()
		if goesOn := t.process != nil && t.process == earlier.process(); !job.DeferEdges || !goesOn {
			t.edges = append(t.edges, st.site.readEdges(processes...)...)
		}
		v.noteUncaught(run)
		for i, process := range processes {
			if process != st.kept.process() && !slices.Contains(processes[i+1:], process) {
				st.site.diagnoseExit(run, process, v.exitPolicy(run.Transcript, run.Sessions[i]))
			}
		}
	}
	if earlier.driver != nil && !slices.Contains(processes, earlier.process()) { // it has ended between two cases
		if run != nil {
			st.site.diagnoseExit(run, earlier.process(), mayExit)
		}
		earlier.end()
	}
	for _, process := range slices.Backward(processes) {
		if process != st.kept.process() {
			t.Exit = process.Close()
		}
	}
	for _, f := range slices.Backward(v.fronts) {
		t.Downstream, t.Renewed = f.caller.Finish(), f.renewed.Load()
	}
	if len(v.drivers) > 0 {
		var reusable bool
		if t.driven, reusable = v.drivers[0].abilities(); reusable {
			st.site.reusable.Store(true)
		}
	}
	return t, ctx.Err()
}

// exitPolicy lets a client end when it could not connect. One that takes no orders
// ends when it likes, and may die of a call that a legal step has made fail.
func (v *visit) exitPolicy(t *transcript.Transcript, s *transcript.Session) exitPolicy {
	// To refuse a wrong answer in a sign-in is a client's duty, and such a client does so with an exception.
	badMCP := slices.ContainsFunc(s.BadInputs, func(bad transcript.BadInput) bool { return bad.Flaws[0] != transcript.BadOAuth })
	switch undriven := v.cfg.Profile.Undriven; {
	case undriven && !badMCP && len(v.job.Case.Steps) > 0:
		return mayFail
	case undriven:
		return mayGiveUp
	case len(s.Calls) > 0 && s.Calls[0].Failed:
		return mayExit
	}
	return exitPolicyOf(t, s)
}

// start gives the peer a client, with a server for it to connect to.
func (v *visit) start() (*peer.Client, error) {
	client := &peer.Client{}
	_, err := v.add(func() (*child.Process, error) {
		if d := v.idleDriver(); d != nil {
			return d.process, v.reconnect(client, d)
		}
		if n := len(v.processes); n > 0 {
			v.edges = append(v.edges, v.site.readEdges(v.processes[n-1])...)
			v.processes[n-1].Kill() // its session is over
			v.processes[n-1].Wait()
		}
		v.peer.Pace = v.cfg.Pace
		var e endpoint
		var err error
		if v.site.URL != "" {
			if e, err = v.site.newEndpoint(v.ctx); err != nil {
				return nil, err
			}
		}
		address, hangUp, err := v.serve(client)
		if err != nil {
			return nil, err
		}
		command := v.site.command(e.port, address)
		command.Env = append(command.Env, "MCPFUZZ_TIMEOUT_MS="+strconv.FormatInt(v.connectLimit().Milliseconds(), 10))
		if v.site.Upstream != profile.Stdio && !v.site.Proxy {
			command.Env = append(command.Env, conformanceEnv(command.Env, v.cfg.Profile.Nearest(v.job.Case.Revision))...)
		}
		if v.keep {
			command.Env = append(command.Env, "MCPFUZZ_REUSE=1")
		}
		p, err := v.site.start(command, v.job)
		if err != nil {
			hangUp()
			return nil, err
		}
		if v.watch(client, p, hangUp); v.site.Proxy {
			v.fronts = append(v.fronts, v.newFront(client, p, e))
		} else {
			v.drivers = append(v.drivers, newDriver(v.ctx, client, p, v.cfg.Profile.Undriven, v.keep))
		}
		return p, nil
	})
	return client, err
}

func (v *visit) connectLimit() time.Duration { return v.peer.Pace.Call + v.peer.Pace.Start/2 }

// watch tells the peer if the process ends, and hangs up then or at the end of the case.
func (v *visit) watch(client *peer.Client, p *child.Process, hangUp func()) {
	v.latest.Store(p)
	exited := make(chan string, 1)
	client.Exited = exited
	v.helpers.Go(func() {
		defer hangUp()
		select {
		case <-p.Done():
			exited <- <-v.site.exitNotice(p)
		case <-v.ctx.Done():
		}
	})
}

// serve gives the client its wire. It returns the address of that, and what to call once the process is gone.
func (v *visit) serve(client *peer.Client) (address string, hangUp func(), err error) {
	if v.site.Upstream != profile.Stdio {
		listener, port, err := listenLocally()
		path := map[profile.Transport]string{profile.HTTP: "mcp", profile.SSE: "sse"}[v.site.Upstream]
		client.Listener, client.Path = listener, "/"+path
		return fmt.Sprintf("http://127.0.0.1:%d/%s", port, path), func() { _ = listener.Close() }, err
	}
	station, err := relay.Open()
	if err != nil {
		return "", nil, err
	}
	pipes := func(line *relay.Line) *peer.Pipes {
		in, out := line.Pipes()
		return &peer.Pipes{In: in, Out: out}
	}
	line := station.Next()
	client.Pipes = pipes(line)
	// The steps are played on the first server that is started. Any others behave.
	v.helpers.Go(func() {
		const maxServers = 32
		for n, connected := 0, line.Connected(); connected && n < maxServers; n++ {
			next := station.Next()
			if connected = next.Connected(); connected {
				v.helpers.Go(func() { peer.Attend(v.ctx, v.cfg, v.cfg.Profile.Nearest(v.job.Case.Revision), pipes(next)) })
			}
		}
	})
	return station.Path, station.Close, nil
}
