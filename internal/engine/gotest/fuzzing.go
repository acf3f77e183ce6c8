package gotest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

const (
	pollInterval = 100 * time.Millisecond
	// shrinkEffort is the time spent on making one finding small.
	shrinkEffort = 8 * time.Second
)

// fuzz runs the engine until it stops by itself or a failing finding is confirmed.
func (s *session) fuzz(ctx context.Context, cases []*testcase.Case) error {
	s.f.Helper()
	seeds := engine.SeedsFor(s.triager.Profile(), pass.Cases(s.triager.Profile(), nil), cases, uint64(time.Now().UnixNano()))
	monitor, err := engine.NewMonitor(s.triager)
	if err != nil {
		return err
	}
	defer monitor.Close()
	name, value := monitor.Env()
	if err := os.Setenv(name, value); err != nil {
		return err
	}
	defer func() { _ = os.Unsetenv(name) }()

	running, stop := context.WithCancel(ctx)
	defer stop()
	polled, examined := make(chan error, 1), make(chan error, 1)
	go func() { polled <- every(running, monitor.Poll) }()
	go func() {
		failed := false
		examined <- every(running, func() error {
			for waiting, _ := s.triager.Waiting(); waiting && !failed && running.Err() == nil; waiting, _ = s.triager.Waiting() {
				found, err := s.triager.Next(ctx, shrinkEffort)
				if failed = err != nil || found != nil && found.Failing; failed {
					monitor.Stop()
					return err
				}
			}
			return nil
		})
	}()
	// An interrupt is the one way to end the engine early that it does not take for a crash.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	interrupted := make(chan error, 1)
	go func() {
		interrupted <- every(running, func() error {
			if self, err := os.FindProcess(os.Getpid()); err == nil && monitor.Stopped() {
				_ = self.Signal(os.Interrupt) // where that cannot be sent, the workers end it
			}
			return nil
		})
	}()
	startEngine(s.f, seeds)
	stop()
	err = errors.Join(<-interrupted, <-examined, <-polled, monitor.Poll())
	if !monitor.Stopped() { // otherwise our own interrupt may still be on its way, and would end the process before its report
		signal.Reset(os.Interrupt)
	}
	if err != nil {
		return err
	}
	if found := s.triager.Findings(); len(found) == 0 || !found[0].Failing {
		if err := s.settle(ctx); err != nil {
			return err
		}
	}
	tally := monitor.Tally()
	if s.report() {
		return nil
	}
	s.say("%s and %s", console.Count(tally.Cases, "case"), console.Count(tally.Messages, "message"))
	for _, handler := range trial.Handlers(s.triager.Profile()) {
		if o := tally.Of(handler); o.OK == 0 {
			s.say("%s never succeeded in %s; fuzz.Examples can give it values that work. Its commonest error: %s",
				textsafe.Line(string(handler)), console.Count(o.Calls(), "call"), textsafe.Line(cmp.Or(o.CommonestError(), "none")))
		} else {
			s.f.Logf("%s: %d ok, %d rejected, %d failed inside, %d unanswered",
				textsafe.Line(string(handler)), o.OK, o.Rejected, o.Failed, o.Unanswered)
		}
	}
	return errors.Join(s.triager.Profile().Unlisted(), tally.Insufficient(s.triager.Profile(), "-fuzztime"))
}

// every calls do until it fails or ctx ends.
func every(ctx context.Context, do func() error) error {
	for {
		if err := do(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
		}
	}
}

// settle examines the suspects that are left: all that would fail, and others for a moment.
func (s *session) settle(ctx context.Context) error {
	deadline := time.Now().Add(2 * time.Second)
	for waiting, failing := s.triager.Waiting(); failing || waiting && time.Now().Before(deadline); waiting, failing = s.triager.Waiting() {
		if _, err := s.triager.Next(ctx, shrinkEffort); err != nil {
			return err
		}
	}
	return nil
}
