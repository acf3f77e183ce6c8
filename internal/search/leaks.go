package search

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	// Requests are screened in groups, as most leak nothing. A group that grows is halved.
	requestsPerGroup, maxLeakRequests = 16, 128
	// maxLeakSuspects keeps one cause that all tools share from being proved for each of them.
	maxLeakSuspects = 4
)

// A leakSearch screens a process for leaks once, beside another fuzzer. The triager proves what it suspects.
type leakSearch struct {
	campaign.Fuzzer
	start  campaign.Start
	runner *process.Runner

	begin    func()
	cancel   func()
	running  sync.WaitGroup
	suspects int
	// took is how long the last screening did.
	took time.Duration
	// narrowing is set while a group that has grown is being halved, and timeUp once no further group is to be begun.
	narrowing, timeUp atomic.Bool

	mu        sync.Mutex
	exercised map[string]int64
	err       error
}

func withLeakSearch(f campaign.Fuzzer, start campaign.Start, site *process.Site) campaign.Fuzzer {
	if !site.CanMeasure() {
		return f
	}
	ctx, cancel := context.WithCancel(start.Context)
	l := &leakSearch{Fuzzer: f, start: start, runner: site.NewRunner(), cancel: cancel, exercised: map[string]int64{}}
	l.begin = sync.OnceFunc(func() {
		l.running.Go(func() {
			defer l.runner.Close()
			if !l.screenAll(ctx, leakCases(start.Triager.Profile())) {
				start.Triager.Say("the check for leaks did not finish; mcpfuzz check, or a longer --time, completes it")
			}
		})
	})
	return l
}

// leakCases returns a plain session, other ways to open one, and groups of requests.
func leakCases(p *profile.Profile) []*testcase.Case {
	plain := &testcase.Case{Target: p.Side, Revision: p.Nearest(schema.Rev20251125), Finds: rules.MemoryLeakID}
	cases, hasHandshake := []*testcase.Case{plain}, plain.Revision < schema.Rev20260728
	switch {
	case p.Side == schema.Client || !hasHandshake:
	case p.Transport == profile.Stdio: // where a process has one session, in which only its parts can be repeated
		const params = `{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"mcpfuzz","version":"1"}}`
		handshake := testcase.Step{Verb: testcase.Send, Method: "initialize", Form: testcase.JSON, Data: fmt.Sprintf(params, plain.Revision)}
		cases = []*testcase.Case{plain.With([]testcase.Step{handshake}), plain.With([]testcase.Step{{Verb: testcase.Send, Method: "ping"}})}
	case p.Transport == profile.HTTP && !p.Stateless:
		abandoned := plain.With([]testcase.Step{{Verb: testcase.Cut, Options: []testcase.Option{{Key: testcase.How, Value: "lose"}}}})
		abandoned.Finds = rules.AbandonedLeakID
		cases = append(cases, abandoned)
	}
	var groups []*testcase.Case
	for group := range slices.Chunk(storelessRequests(p, plain.Revision), requestsPerGroup) {
		groups = append(groups, plain.With(group))
	}
	if p.Side == schema.Server && p.Transport == profile.Stdio { // a short run may not get to the end, and the handlers are the user's own
		return append(groups, cases...)
	}
	return append(cases, groups...)
}

// storelessRequests returns the quick requests after which a target has no reason to hold more than before.
func storelessRequests(p *profile.Profile, rev schema.Revision) (steps []testcase.Step) {
	if p.Side == schema.Client {
		return []testcase.Step{{Verb: testcase.Call, Method: "tools/list"}, {Verb: testcase.Call, Method: "tools/call"}}
	}
	send := func(method, params string) {
		steps = append(steps, testcase.Step{Verb: testcase.Send, Method: method, Form: testcase.JSON, Data: params})
	}
	if len(p.Tools) > 0 {
		send("tools/list", "{}")
	}
	if len(p.Prompts) > 0 {
		steps = append(steps, testcase.Step{Verb: testcase.Send, Method: "prompts/get"})
	}
	if len(p.Resources) > 0 {
		send("resources/read", `{"uri":`+jsontree.Quote(p.Resources[0])+"}")
	}
	for _, tool := range p.Callable() {
		switch {
		case !tool.ReadOnly || tool.Slow() || tool.Unfinished || tool.Asks != "":
		case p.MayBecomeTask(tool, rev): // a server keeps its tasks
		case len(tool.Recipe) == 1: // a call that is known to succeed by itself
			send("tools/call", tool.Recipe[0])
		default:
			steps = append(steps, trial.PlainCall(p, tool, rev).Steps...)
		}
	}
	return steps[:min(len(steps), maxLeakRequests)]
}

// giveWay leaves most of a timed run to the other cases, if they have to wait while a case is screened.
func (l *leakSearch) giveWay(ctx context.Context) {
	if l.runner.Shares() && !l.start.Check && !l.timeUp.Load() {
		select {
		case <-ctx.Done():
		case <-time.After(max(3*l.took, time.Second)):
		}
	}
}

// screenAll reports whether it got to the end.
func (l *leakSearch) screenAll(ctx context.Context, cases []*testcase.Case) bool {
	for _, c := range cases {
		if l.timeUp.Load() {
			return false
		}
		l.screen(ctx, c)
		l.narrowing.Store(false)
	}
	return ctx.Err() == nil
}

func (l *leakSearch) screen(ctx context.Context, c *testcase.Case) {
	if ctx.Err() != nil || l.suspects >= maxLeakSuspects {
		return
	}
	triager, exercised := l.start.Triager, map[string]int64{}
	l.giveWay(ctx)
	began := time.Now()
	played, err := l.runner.Play(ctx, triager.Profile(), process.Job{Job: trial.Job{Case: c}}, exercised)
	l.took = time.Since(began)
	l.mu.Lock()
	for id, n := range exercised {
		if rules.JudgesGrowth(id) {
			l.exercised[id] += n
		}
	}
	if l.err == nil && ctx.Err() == nil {
		l.err = err
	}
	l.mu.Unlock()
	if err != nil {
		return
	}
	grows := slices.ContainsFunc(played.Findings, func(f finding.Finding) bool { return rules.JudgesGrowth(f.Rule) })
	if !grows { // what is left is whatever ended the repeats
		triager.SubmitAll(played.Result)
		return
	}
	if half := len(c.Steps) / 2; half > 0 {
		l.narrowing.Store(true)
		l.screen(ctx, c.With(c.Steps[:half]))
		l.screen(ctx, c.With(c.Steps[half:]))
		return
	}
	l.suspects++
	for _, f := range played.Findings {
		suspect := c.With(c.Steps)
		suspect.Finds = f.Rule
		triager.Submit(triage.Suspect{Case: suspect, Finding: f})
	}
}

func (l *leakSearch) Pause(paused bool) {
	if l.Fuzzer.Pause(paused); !paused {
		l.begin()
	}
}

func (l *leakSearch) Poll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	return l.Fuzzer.Poll()
}

func (l *leakSearch) Progress() (*trial.Tally, int) {
	tally, covered := l.Fuzzer.Progress()
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, n := range l.exercised {
		tally.Rules[id] += n
	}
	return tally, covered
}

// leakGrace bounds how long the screening goes on after the other cases.
const leakGrace = time.Minute

// Stop ends the search for leaks at once, with two exceptions that get up to leakGrace: a check that has played
// all its fixed cases, and a search that has seen growth and is looking for the request that causes it.
func (l *leakSearch) Stop() error {
	defer l.cancel()
	tally, _ := l.Fuzzer.Progress()
	checked := l.start.Check && int(tally.Checked) >= len(l.start.Pass)
	switch l.timeUp.Store(!checked); {
	case checked:
	case l.narrowing.Load():
		l.start.Triager.Say("the process may have a leak; looking for the request that causes it")
	default:
		l.cancel()
	}
	defer time.AfterFunc(leakGrace, l.cancel).Stop()
	err := l.Fuzzer.Stop()
	l.running.Wait()
	return err
}
