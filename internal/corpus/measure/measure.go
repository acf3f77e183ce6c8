// Package measure plays a corpus on several targets, and says what each case reaches:
// blocks of statements in Go code, edges that an agent reports, or else kinds of response.
package measure

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Meter numbers the features that its targets show. It must be closed.
type Meter struct {
	Targets []*Learned
	// Startup holds what is reached once in the life of a process, by whichever case comes first.
	Startup Set
	// Progress, if set, is called after each play.
	Progress func(done, all int)

	mu       sync.Mutex
	features map[feature]int
	done     int
}

// A feature is a block of one binary, whichever of its fuzz functions reaches it, or a kind of response of one target.
type feature struct {
	owner *Learned
	block counters.Block
	edge  uint32
	kind  string
}

// A Learned is a subject that has been learned.
type Learned struct {
	*campaign.Subject
	// Go is set for a fuzz function, and Counted if its statements are.
	Go      *testbin.Runner
	Counted bool
	// Covered is set for a command whose agents report its lines.
	Covered bool
	// Counters are enough of its results to show every block that it was the first to reach.
	Counters [][]byte
	// Cases counts its plays, and Crashes those that crashed it.
	Cases, Crashes int

	// first is the first target in the same binary.
	first         *Learned
	triager, bare *triage.Triager
}

// A Play is one case on one target.
type Play struct {
	Case *testcase.Case
	On   *Learned
	// Mutated plays the case as an engine does.
	Mutated bool
	// Bare generates values without the constants from the target's code, as plain go test does.
	Bare bool
}

// An Outcome is what a play reached and found. The findings have only their level, key and top frame.
type Outcome struct {
	Reached  Set
	Findings []finding.Finding
	Crashed  bool
}

// Open learns the subjects.
func Open(ctx context.Context, subjects []*campaign.Subject) (*Meter, error) {
	s := &Meter{features: map[feature]int{}}
	for _, subject := range subjects {
		t := &Learned{Subject: subject}
		t.Go, _ = subject.Runner.(*testbin.Runner)
		s.Targets = append(s.Targets, t)
		t.first = s.Targets[slices.IndexFunc(s.Targets, func(other *Learned) bool {
			return other == t || t.Go != nil && other.Go != nil && other.Go.Binary == t.Go.Binary
		})]
	}
	if err := s.each(ctx, s.learn); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Counts reports whether the statements of any target are counted.
func (s *Meter) Counts() bool {
	return slices.ContainsFunc(s.Targets, func(t *Learned) bool { return t.Counted })
}

// Unit names the features that are counted.
func (s *Meter) Unit() string {
	switch {
	case s.Counts():
		return "blocks of statements"
	case slices.ContainsFunc(s.Targets, func(t *Learned) bool { return t.Covered }):
		return "edges"
	}
	return "kinds of response"
}

// Close ends the targets.
func (s *Meter) Close() {
	for _, t := range s.Targets {
		t.Close()
	}
}

func (s *Meter) learn(ctx context.Context, t *Learned) (err error) {
	if t.Go != nil { // as in the engine's workers: one thread is fastest, and steadiest
		t.Go.Env = append(t.Go.Env, "GOMAXPROCS=1", "GOGC=400")
	}
	if t.triager, err = t.newTriager(ctx, false); err != nil {
		return err
	}
	if t.Instrument != nil {
		t.Instrument(ctx, t.triager)
		t.Covered = t.Unit == "edges"
	}
	if t.Go == nil {
		return nil
	}
	var reached [2]Set
	for i := range reached {
		plain := &testcase.Case{Target: t.Base.Side, Revision: t.triager.Profile().Revisions[0]}
		result, err := t.triager.Run(ctx, trial.Job{Case: plain, Fresh: i == 0})
		if t.Counted = t.Counted || result.Counters != nil; err == nil {
			reached[i], err = s.number(t, result)
		}
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Startup.Include(reached[0].Without(reached[1]))
	return nil
}

func (t *Learned) newTriager(ctx context.Context, bare bool) (*triage.Triager, error) {
	base := t.Base.Clone()
	if bare {
		base.Constants = profile.Constants{}
	}
	triager, err := t.NewTriager(campaign.Options{}, func(string, ...any) {})
	if err != nil {
		return nil, err
	}
	return triager, triager.Learn(ctx, base)
}

// each works on the targets side by side, and stops them all at the first error.
func (s *Meter) each(ctx context.Context, do func(context.Context, *Learned) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var group sync.WaitGroup
	slots := make(chan struct{}, 3*runtime.GOMAXPROCS(0)) // cases on the real clock mostly wait
	for _, t := range s.Targets {
		slots <- struct{}{}
		group.Go(func() {
			if err := do(ctx, t); err != nil {
				fail(fmt.Errorf("%s: %w", t.Name, err))
			}
			<-slots
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// Run returns the outcome of each play.
func (s *Meter) Run(ctx context.Context, plays []Play) ([]Outcome, error) {
	outcomes := make([]Outcome, len(plays))
	s.done = 0
	return outcomes, s.each(ctx, func(ctx context.Context, t *Learned) (err error) {
		for i := 0; i < len(plays) && err == nil; i++ {
			if plays[i].On == t {
				outcomes[i], err = s.play(ctx, plays[i])
				s.count(len(plays))
			}
		}
		return errors.Join(err, ctx.Err())
	})
}

func (s *Meter) count(all int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done++; s.Progress != nil {
		s.Progress(s.done, all)
	}
}

func (s *Meter) play(ctx context.Context, p Play) (o Outcome, err error) {
	t, triager := p.On, p.On.triager
	if p.Bare && t.bare == nil {
		if t.bare, err = t.newTriager(ctx, true); err != nil {
			return o, err
		}
	}
	if p.Bare {
		triager = t.bare
	}
	result, err := triager.Replay(ctx, trial.Job{Case: p.Case, Mutated: p.Mutated, Quick: p.Mutated, Cover: t.Covered})
	if err != nil {
		return o, err
	}
	for _, f := range result.Findings {
		o.Findings = append(o.Findings, finding.Finding{Level: f.Level, Key: f.Key, Stack: slices.Clone(f.Stack[:min(len(f.Stack), 1)])})
		o.Crashed = o.Crashed || f.Level == finding.Crash
	}
	if t.Cases++; o.Crashed {
		t.Crashes++
	}
	o.Reached, err = s.number(t, result)
	return o, err
}

// number returns the features of a result. A process that died has taken that case's counters with it.
func (s *Meter) number(t *Learned, result trial.Result) (reached Set, err error) {
	var blocks []counters.Block
	if result.Counters != nil {
		if blocks, err = counters.Blocks(result.Counters); err != nil {
			return Set{}, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known := len(s.features)
	add := func(f feature) {
		n, ok := s.features[f]
		if !ok {
			n = len(s.features)
			s.features[f] = n
		}
		reached.Add(n)
	}
	for _, block := range blocks {
		add(feature{owner: t.first, block: block})
	}
	if len(s.features) > known {
		t.Counters = append(t.Counters, result.Counters)
	}
	for _, edge := range result.Edges {
		if t.Covered {
			add(feature{owner: t, edge: edge})
		}
	}
	for _, kind := range result.Kinds {
		if !t.Counted && !t.Covered {
			add(feature{owner: t, kind: kind})
		}
	}
	return reached, nil
}
