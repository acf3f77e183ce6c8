// Package control finds out whose fault a finding is. A control is a minimal, correct
// server or client on the SDK release that the target runs on. If a case shows the
// same fault on the control, the fault is the SDK's.
//
// This package plays the case on a control and compares the findings. The packages gocontrol and proccontrol build the controls.
package control

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Runner plays cases on one setup of a control.
type Runner interface {
	trial.Runner
	Close()
}

// A Builder builds a control that is set up like the target, and returns a runner for each
// of its setups. The most ordinary setup comes first.
type Builder func(ctx context.Context, target *profile.Profile) ([]Runner, error)

// A Control tries the findings of one target on a control program. It is safe for concurrent use, and must be closed.
type Control struct {
	build Builder
	// life ends with Close. The build runs on it, so that a caller who gives up does not spoil it for the next.
	life context.Context
	end  context.CancelFunc

	once  sync.Once
	ready chan struct{}
	// setups and err may be read once ready is closed.
	setups []*setup
	err    error
	// turn is held for each experiment.
	turn chan struct{}
}

// New returns a control, which builds nothing until Prepare or Shows is called.
func New(build Builder) *Control {
	c := &Control{build: build, ready: make(chan struct{}), turn: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Prepare starts to build the control in the background. target is the learned profile. Only the first call counts.
func (c *Control) Prepare(target *profile.Profile) {
	c.once.Do(func() {
		go func() {
			defer close(c.ready)
			runners, err := c.build(c.life, target)
			for _, r := range runners {
				c.setups = append(c.setups, &setup{runner: r})
			}
			if c.err = err; err == nil {
				c.err = c.setups[0].learn(c.life, target)
			}
		}()
	})
}

var errClosed = errors.New("the control is closed")

// Close stops the build, any case being played and the control's processes. It does nothing on a nil control.
func (c *Control) Close() {
	if c == nil {
		return
	}
	c.end()
	c.once.Do(func() { close(c.ready) })
	<-c.ready
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	for _, s := range c.setups {
		s.runner.Close()
	}
	c.setups = nil
}

// Shows plays a case on the control, and reports whether the fault of f shows there.
// An error means that the case could not be tried.
func (c *Control) Shows(ctx context.Context, target *profile.Profile, played *testcase.Case, f finding.Finding) (bool, error) {
	if inOwnCode(f, target.SDK) {
		return false, nil
	}
	c.Prepare(target)
	select {
	case <-c.ready:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if c.life.Err() != nil {
		return false, errClosed
	}
	if c.err != nil {
		return false, c.err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	return c.experiment(ctx, target, played, f)
}

// racyTries is how often a case is played for a fault that does not always recur on the target.
const racyTries = 4

func (c *Control) experiment(ctx context.Context, target *profile.Profile, played *testcase.Case, f finding.Finding) (bool, error) {
	tries := 1
	if f.Recurred < f.Reruns || played.Tries > 1 {
		tries = racyTries
	}
	for range tries {
		for _, s := range c.setups {
			if err := s.learn(ctx, target); err != nil {
				return false, err
			}
			for _, translated := range translations(played, target, s.profile) {
				for _, view := range views(translated, target, s.profile) {
					if shown, err := s.shows(ctx, target, view, translated, f); shown || err != nil {
						return shown, err
					}
				}
			}
		}
	}
	return false, nil
}

// shows plays one translated case.
func (s *setup) shows(ctx context.Context, target, view *profile.Profile, c *testcase.Case, f finding.Finding) (bool, error) {
	c.Finds = f.Rule
	job := trial.Job{
		Case: c, Fresh: true, RealClock: target.RealClock != "",
		// Only a patient job tells a leak from what is started once, and finds the stack of a recovered panic.
		Patient: rules.JudgesGrowth(f.Rule) || f.Level == finding.Leak ||
			f.Level == finding.Crash && f.Stack != nil && target.RealClock == "",
		// Over stdio each further session costs a process, and shares nothing with the first.
		Quick: target.Transport == profile.Stdio && f.Rule != "other-session",
	}
	// On a busy machine the control's own handler may be late once, which must not excuse a handler that hangs.
	times := 1
	if job.RealClock && f.Level == finding.Hang && namesTool(f) {
		times = 2
	}
	for range times {
		result, err := s.play(ctx, view, job)
		if err != nil || !slices.ContainsFunc(result.Findings, func(other finding.Finding) bool { return sameFault(f, other) }) {
			return false, err
		}
	}
	return true, nil
}
