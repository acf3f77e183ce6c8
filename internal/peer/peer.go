// Package peer plays the other side of an MCP session, client or server, over any
// transport. It behaves correctly, except where the steps of a case tell it to do otherwise.
//
// One goroutine owns all the state. The goroutines that read from the target send it closures,
// which it runs while it waits, so nothing here needs a lock. It waits with ordinary
// timers, and so runs unchanged on the virtual clock of a synctest bubble.
package peer

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Connector says how to reach what is under test. Only the fields for its side and transport are set.
type Connector struct {
	// Spawn starts a stdio server.
	Spawn func() (*Pipes, error)

	// Dial connects to an HTTP server, which is asked for URL with Header added.
	Dial   func(context.Context) (net.Conn, error)
	URL    *url.URL
	Header http.Header
	Credentials

	// Start makes a client, not yet connected.
	Start func() (*Client, error)
}

// Pipes are the peer's ends of a stdio connection.
type Pipes struct {
	In  io.WriteCloser
	Out io.ReadCloser
	// Exited tells how a server ended, and Kill ends one that lingers. Both may be nil.
	Exited <-chan string
	Kill   func()
}

// A Client is a client under test, and the wire on which the peer serves it.
type Client struct {
	Pipes    *Pipes       // on stdio
	Listener net.Listener // on HTTP
	Path     string       // of the URL that the client is given

	Connect func(context.Context) error
	// Call returns the result as JSON. params is "" for none.
	Call  func(ctx context.Context, method, params string) (string, error)
	Close func() error
	// Exited tells how a client process ended, and Outcomes what came of calls that it
	// made by itself. Both may be nil.
	Exited   <-chan string
	Outcomes <-chan transcript.Call
}

// A Config is what a peer needs besides a case.
type Config struct {
	Target  Connector
	Profile *profile.Profile
	Pace    Pace
	Schema  *schema.Protocol
	// Context, if set, has values that a client under test is to see.
	Context context.Context
	// Quick skips the bystander and the fresh session, unless the first probe fails.
	Quick bool
	// Hasty gives up sooner on a target that keeps sending; a rerun without it decides.
	Hasty bool
	// Reuse keeps a healthy stdio server running for the next case.
	Reuse bool
	// Abandon leaves an HTTP session without ending it, as many clients do.
	Abandon bool
	// Mutated marks a case that no person wrote. Its hosts and paths are made harmless.
	Mutated bool
	// Literal writes into the played case what each reference stood for.
	Literal bool
	// Explore has the peer list everything that a server offers, in place of steps.
	Explore bool
	// Untried says that the target may not speak the case's revision, so that a failed handshake gets no second try.
	Untried bool
	// Throttle, if set, is called before each message to the target.
	Throttle func()
	// Backoff, if set, is told how long a server has asked its clients to wait.
	Backoff func(time.Duration)
	// Avoid may veto a step, once it is known what the step would send.
	Avoid func(testcase.Step) bool
	// Waiting, if set, returns the stack of the target's code that an overdue answer waits for.
	Waiting func() []finding.Frame
	// Starved, if set, returns how long the target has had to wait for a core so far.
	Starved func() time.Duration
	// OnStep and OnTurn follow a run as it goes, for a process that may die.
	OnStep func(index int, resolved testcase.Step)
	OnTurn func(transcript.Turn)
}

// A Run is the outcome of playing one case.
type Run struct {
	*transcript.Transcript
	// Case is the case as played, with every generated value written out.
	Case *testcase.Case
	// Catalog is filled when exploring.
	Catalog profile.Catalog
	// Barred names the tools that steps were not allowed to call.
	Barred []string
	// Busy is set if a handler may still be at work, so that its goroutines prove nothing.
	Busy bool
	// HasSettings is set if a Go function asked for its settings.
	HasSettings bool
	// Err says why the target could not be started.
	Err error
}

// A Peer plays cases against one target, one at a time.
type Peer struct {
	Config
	run *Run

	steps  []testcase.Step
	played []bool
	// standing are the reply steps that answer for ever.
	standing []testcase.Step
	main     *session
	// others are the second and third client, or nil.
	others   [2]*session
	sessions []*session

	inbox chan func()
	timer *time.Timer
	ctx   context.Context
	stop  context.CancelFunc
	gate  gate
	// heard counts the target's frames in this case, and unread is how many more bytes it may send.
	heard, maxFrames int
	unread           atomic.Int64
	tags             int
}

// New returns a peer, which must be closed.
func New(cfg Config) *Peer {
	p := &Peer{Config: cfg, inbox: make(chan func(), 32), timer: time.NewTimer(time.Hour)}
	p.timer.Stop()
	p.ctx, p.stop = context.WithCancel(context.WithoutCancel(cmp.Or(cfg.Context, context.Background())))
	p.gate.opened.L = &p.gate.mu
	return p
}

// Close disconnects from the target, and ends the peer's goroutines.
func (p *Peer) Close() {
	p.stop()
	p.gate.set(false)
	for _, s := range p.sessions {
		s.link.release()
	}
}

// Play runs a case: it plays the steps, checks with the probes that the target still works, and ends the session properly.
func (p *Peer) Play(c *testcase.Case) *Run {
	if p.Mutated && !c.Tamed {
		c = Tame(c, p.Profile)
	}
	kept := p.keptFor(c)
	t := transcript.New(p.Profile)
	t.Schema, t.Watch, t.Routine = p.Schema, p.OnTurn, true
	t.Clock = transcript.Clock{Virtual: p.Pace.Virtual, Hasty: p.Hasty, Patience: p.Pace.Patience}
	p.steps, p.played = append([]testcase.Step(nil), c.Steps...), make([]bool, len(c.Steps))
	p.run = &Run{Transcript: t, Case: c.With(p.steps)}
	if t.Reconfigured = c.Settings.Given(); !t.Reconfigured {
		p.run.Case.Revision = p.Profile.Nearest(c.Revision)
	}
	p.standing, p.others = nil, [2]*session{}
	p.allow(c)
	if p.Profile.Side == schema.Server {
		p.playClient(kept)
	} else {
		p.playServer()
	}
	return p.run
}

// playSteps plays each step that a lookahead has not already played.
func (p *Peer) playSteps() {
	for i := range p.steps {
		if !p.played[i] && !p.flooded() {
			p.playStep(i)
		}
	}
	for _, s := range p.playing() {
		s.flush()
	}
	p.gate.set(false)
}

func (p *Peer) playStep(i int) {
	t, s := p.run.Transcript, p.sessionFor(p.steps[i])
	if s == nil {
		p.played[i] = true
		return
	}
	if p.overlapsNext(i) {
		defer func(settle time.Duration) { p.Pace.Settle = settle }(p.Pace.Settle)
		p.Pace.Settle = 0
	}
	defer func(step int, routine bool) { t.Step, t.Routine = step, routine }(t.Step, t.Routine)
	t.Step, t.Routine = i, false
	step := p.steps[i]
	step = p.applicable(step)
	if step.Verb != testcase.Send && step.Verb != testcase.Reply {
		s.flush()
	}
	if step.IsOAuth() {
		s.replyOAuth(i, step)
		return
	}
	if step.Verb == testcase.Reply {
		s.reply(i, step) // which stays unplayed while it waits for its request
		return
	}
	p.played[i] = true
	switch step.Verb {
	case testcase.Send:
		s.send(i, step)
	case testcase.Call:
		s.callStep(i, step)
	case testcase.Handshake:
		s.handshakeStep(i, step)
	default:
		if p.commit(i, step) {
			s.act(step)
		}
	}
}

// applicable drops the options that mean nothing on this transport, and repeated
// ones, so that neither gets into a key.
func (p *Peer) applicable(step testcase.Step) testcase.Step {
	if len(step.Options) == 0 {
		return step
	}
	var seen []testcase.Option
	return step.Without(func(o testcase.Option) bool {
		repeated := slices.Contains(seen, o)
		seen = append(seen, o)
		if p.Profile.Transport == profile.Stdio {
			return repeated || o.Is(testcase.HTTPOnly)
		}
		return repeated || o == testcase.Option{Key: testcase.Encoding, Value: "crlf"}
	})
}

// commit notes what a step has turned out to be, and reports whether to go on with it.
func (p *Peer) commit(i int, step testcase.Step) bool {
	if p.Avoid != nil && p.Avoid(step) {
		p.steps[i] = testcase.Nothing
		return false
	}
	p.steps[i] = step
	p.run.AddTrait(traits(step, p.main.probeMethod())...)
	if p.OnStep != nil {
		p.OnStep(i, step)
	}
	return true
}
