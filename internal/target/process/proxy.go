package process

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A front is the correct client that stands before a proxy, and makes the case's calls through it.
type front struct {
	caller          *peer.Caller
	failed, renewed atomic.Bool
}

// ownTool is the tool that the peer lists. A proxy may have other servers behind it, whose tools are real.
const ownTool = "echo"

// newFront fills in the client's functions.
func (v *visit) newFront(client *peer.Client, p *child.Process, e endpoint) *front {
	s, upstream := v.site, v.cfg.Profile
	rev := upstream.Nearest(v.job.Case.Revision)
	cfg := peer.Config{Pace: v.cfg.Pace, Schema: s.Schema, Throttle: v.cfg.Throttle, Profile: &profile.Profile{
		Side: schema.Server, Transport: s.Transport, Allowed: append(slices.Clip(s.Tools), ownTool), RealClock: upstream.RealClock, Relays: true,
	}}
	// The front gives up before the peer upstream would call it overdue.
	cfg.Pace.Start, cfg.Pace.Patience = cfg.Pace.Start*3/4, cfg.Pace.Patience/2
	cfg.Target = peer.Connector{Spawn: func() (*peer.Pipes, error) {
		return &peer.Pipes{In: p.In, Out: p.Out, Exited: s.exitNotice(p), Kill: p.Kill}, nil
	}}
	if s.URL != "" {
		cfg.Target = s.targetAt(v.ctx, e)
	}
	f := &front{caller: peer.NewCaller(cfg, rev)}
	client.Connect = func(ctx context.Context) error {
		if s.URL != "" {
			if err := s.awaitListening(ctx, p, e); err != nil {
				return err
			}
		}
		err := f.caller.Connect(ctx)
		if err == nil {
			f.caller.DiscoverProtection()
		}
		return err
	}
	client.Call = func(ctx context.Context, method, params string) (string, error) {
		result, err := f.caller.Call(ctx, method, params)
		f.failed.Store(err != nil)
		return result, err
	}
	client.Close = func() error {
		err := f.caller.Close()
		if v.job.Renew && s.URL != "" && f.failed.Load() {
			f.renewed.Store(servesAnew(v.ctx, cfg, rev))
		}
		return err
	}
	return f
}

// servesAnew reports whether a call gets through a proxy in a new session.
func servesAnew(ctx context.Context, cfg peer.Config, rev schema.Revision) bool {
	cfg.Pace.Start, cfg.Pace.Patience = 0, cfg.Pace.Call
	caller := peer.NewCaller(cfg, rev)
	defer caller.Finish()
	if caller.Connect(ctx) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Pace.Call)
	defer cancel()
	_, err := caller.Call(ctx, "tools/call", `{"name":"`+ownTool+`"}`)
	return err == nil
}

// judgeProxy adds what the rules for servers find downstream. On neither side does a
// proxy answer for what it has only passed on.
func judgeProxy(result *trial.Result, t *playback, job Job, exercised map[string]int64) {
	up, down := t.Main(), t.Downstream.Main()
	if up == nil || down == nil {
		return
	}
	for _, turn := range t.Downstream.Turns() {
		if result.Dialogue != nil {
			result.Dialogue = append(result.Dialogue, downstream(turn.Line))
		}
	}
	if len(t.Crashes) > 0 || t.Flood.Happened() {
		return
	}
	for _, v := range rules.Judge(t.Transcript, nil) {
		if passedOn(v, up, down) {
			result.Findings = slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return f.Key == v.Key })
		}
	}
	if !down.Teardown.Happened() {
		return
	}
	t.Downstream.Upstream = t.Transcript
	for _, v := range rules.Judge(t.Downstream.Transcript, exercised) {
		if passedOn(v, down, up) || slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Rule == v.Rule }) {
			continue
		}
		f := trial.Explain(t.Downstream.Transcript, v)
		for i, line := range f.Dialogue {
			f.Dialogue[i] = downstream(line)
		}
		f.Dialogue = append(transcript.Excerpt(t.Turns()), f.Dialogue...)
		result.Findings = append(result.Findings, f)
	}
}

func downstream(line finding.Line) finding.Line {
	line.Text = "(downstream) " + line.Text
	return line
}

// passedOn reports whether a verdict blames a message that left the proxy in one session as the peer sent it in the other.
func passedOn(v rules.Verdict, out, in *transcript.Session) bool {
	return slices.ContainsFunc(out.Messages, func(m *transcript.Message) bool {
		blamed := m.From == transcript.Target && slices.Contains(v.Blamed, m.Moment)
		return blamed && slices.ContainsFunc(in.Messages, func(sent *transcript.Message) bool {
			if sent.From != transcript.Peer || sent.Kind != m.Kind || sent.Method != m.Method {
				return false
			}
			return m.Kind != transcript.Response || alike(sent.Result, m.Result) && alike(sent.Error, m.Error)
		})
	})
}

// alike allows for a proxy that decodes and encodes again.
func alike(a, b *jsontree.Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Is(jsontree.Object) {
		for name, member := range a.Members() {
			if !alike(member, b.Get(name)) {
				return false
			}
		}
		return b.Is(jsontree.Object)
	}
	if a.Is(jsontree.Array) {
		return slices.EqualFunc(a.List(), b.List(), alike)
	}
	return a.Kind == b.Kind && a.Str() == b.Str()
}
