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

// A clientExecutor starts a client or a proxy for each session, and has the peer serve it.
type clientExecutor struct{ site *Site }

func (*clientExecutor) close() {}

// A visit is the clients of one case.
type visit struct {
	site *Site
	ctx  context.Context
	cfg  peer.Config
	job  Job

	// What follows is guarded by the process set, and may be read once that has ended.
	processSet
	drivers []*driver
	fronts  []*front
	edges   []uint32
	latest  atomic.Pointer[child.Process]
	// helpers end with ctx.
	helpers sync.WaitGroup
}

func (st *clientExecutor) play(ctx context.Context, cfg peer.Config, job Job) (*playback, error) {
	v := &visit{site: st.site, cfg: cfg, job: job}
	var cancel func()
	v.ctx, cancel = context.WithCancel(ctx)
	cfg.Target.Start, cfg.Starved = v.start, func() time.Duration { return v.latest.Load().Starved() }
	p := peer.New(cfg)
	run := perform(ctx, p, job.Case)
	processes := v.end()
	defer v.helpers.Wait()
	defer cancel()
	t := &playback{Run: run, edges: append(v.edges, st.site.readEdges(processes...)...)}
	if run != nil {
		defer p.Close()
		for i, process := range processes {
			st.site.diagnoseExit(run, process, v.exitPolicy(run.Transcript, run.Sessions[i]))
		}
	}
	for _, process := range slices.Backward(processes) {
		t.Exit = process.Close()
	}
	for _, f := range slices.Backward(v.fronts) {
		t.Downstream, t.Renewed = f.caller.Finish(), f.renewed.Load()
	}
	t.driven = len(v.drivers) > 0 && v.drivers[0].spoke()
	return t, ctx.Err()
}

// exitPolicy lets a client end when it could not connect. One that takes no orders
// ends when it likes, and may die of a call that a legal step has made fail.
func (v *visit) exitPolicy(t *transcript.Transcript, s *transcript.Session) exitPolicy {
	switch undriven := v.cfg.Profile.Undriven; {
	case undriven && !s.Spoiled().Happened() && len(v.job.Case.Steps) > 0:
		return mayFail
	case undriven:
		return mayGiveUp
	case len(s.Calls) > 0 && s.Calls[0].Failed:
		return mayExit
	}
	return exitPolicyOf(t, s)
}

// start starts a process, with a server for it to connect to.
func (v *visit) start() (*peer.Client, error) {
	client := &peer.Client{}
	_, err := v.add(func() (*child.Process, error) {
		if n := len(v.processes); n > 0 {
			v.edges = append(v.edges, v.site.readEdges(v.processes[n-1])...)
			v.processes[n-1].Kill() // its session is over
			v.processes[n-1].Wait()
		}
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
		limit := v.cfg.Pace.Call + v.cfg.Pace.Start/2
		command.Env = append(command.Env, "MCPFUZZ_TIMEOUT_MS="+strconv.FormatInt(limit.Milliseconds(), 10))
		p, err := v.site.start(command, v.job)
		if err != nil {
			hangUp()
			return nil, err
		}
		v.latest.Store(p)
		v.helpers.Go(func() { p.Wait(); hangUp() })
		if client.Exited = v.site.exitNotice(p); v.site.Proxy {
			v.fronts = append(v.fronts, v.newFront(client, p, e))
		} else {
			v.drivers = append(v.drivers, newDriver(v.ctx, client, p, v.cfg.Profile.Undriven))
		}
		return p, nil
	})
	return client, err
}

// serve gives the client its wire. It returns the address of that, and what to call once the process is gone.
func (v *visit) serve(client *peer.Client) (address string, hangUp func(), err error) {
	if v.site.Upstream != profile.Stdio {
		listener, port, err := listenLocally()
		path := map[profile.Transport]string{profile.HTTP: "mcp", profile.SSE: "sse"}[v.site.Upstream]
		client.Listener = listener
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
