package inproc

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// An Executor plays cases against a target, one at a time.
type Executor struct {
	Target *Code
	// T is a running test, which a bubble needs.
	T *testing.T
	// Unhurried turns the watchdog off, for a debugger.
	Unhurried bool
	// These are as in peer.Config.
	Avoid  func(testcase.Step) bool
	OnStep func(int, testcase.Step)
	OnTurn func(transcript.Turn)
	// OnSettings is told the settings that the target gets, for a process that may die.
	OnSettings func(testcase.Settings)

	goroutineCount goroutineCount
	sdk            sdkSpy
	// exhausted is set once a goroutine is left that may hold a lock or a core, or the scratch folder has lost its files.
	exhausted bool
	firstHeap uint64
	// fileSeries counts the cases that were repeated because they left a file open.
	fileSeries int

	// playing is held during a case, and guards what follows.
	playing sync.Mutex
	memory  *memoryCap
	abort   *Abort
}

// Aborted returns why a case was given up, or nil if none was.
func (s *Executor) Aborted() *Abort { return s.abort }

// Play runs a job. If the case had to be given up, the error is an *Abort.
func (s *Executor) Play(p *profile.Profile, job trial.Job) (*peer.Run, error) {
	files := openFiles()
	run, err := s.once(p, job, true)
	if err == nil {
		err = s.judgeFiles(p, job, run, files)
	}
	// Something that is started once for the whole process is no leak; a leak comes back.
	if err == nil && job.Patient && !job.Explore && len(run.Leaks) > 0 && !s.exhausted {
		run, err = s.once(p, job, false)
	}
	if err == nil && run.Case.Settings.Given() && len(run.Leaks) > 0 && !s.exhausted {
		err = s.dropResidue(p, job, run)
	}
	if err != nil {
		return nil, err
	}
	trial.AddReferences(run, func(c *testcase.Case) (reference *peer.Run) {
		if job.Case = c; err == nil && !s.exhausted {
			reference, err = s.once(p, job, false)
		}
		return reference
	})
	return run, err
}

// dropResidue takes from a run the leaks that a plain session with its settings has too. The profile knows those of the zero settings only.
func (s *Executor) dropResidue(p *profile.Profile, job trial.Job, run *peer.Run) error {
	job.Case = run.Case.With(nil)
	plain, err := s.once(p, job, false)
	if err == nil {
		run.Leaks = slices.DeleteFunc(run.Leaks, func(leak transcript.Leak) bool {
			return slices.ContainsFunc(plain.Leaks, func(other transcript.Leak) bool { return other.Place == leak.Place })
		})
	}
	return err
}

// Run makes an executor a trial.Runner, for when there can be no other process.
func (s *Executor) Run(_ context.Context, p *profile.Profile, job trial.Job) (trial.Result, error) {
	return trial.PlayInOrder(job, func(session trial.Job) (trial.Result, error) { return s.runSession(p, session) })
}

func (s *Executor) runSession(p *profile.Profile, job trial.Job) (trial.Result, error) {
	run, err := s.Play(p, job)
	// An overrun with all the patience there is leaves nothing to try, and is an error.
	if abort := (*Abort)(nil); errors.As(err, &abort) && (abort.Overrun == "" || !job.Patient) {
		return abort.Result(p, job.Case, nil), nil
	} else if err != nil {
		return trial.Result{}, err
	}
	result := trial.Conclude(run, job, nil)
	result.SDK = s.sdk.name()
	for i := range result.Findings {
		if f := &result.Findings[i]; f.Level == finding.Crash && f.Stack == nil && job.Patient && !s.exhausted {
			if f.Stack = gostack.HiddenPanic(func() { _, _ = s.once(p, job, false) }); f.Stack != nil {
				f.Detail = ""
			}
		}
	}
	return result, nil
}

func (s *Executor) once(p *profile.Profile, job trial.Job, watched bool) (*peer.Run, error) {
	s.playing.Lock()
	defer s.playing.Unlock()
	cfg := job.Config(p)
	if cfg.Schema = s.Target.Schema; watched {
		cfg.Avoid, cfg.OnStep, cfg.OnTurn = s.Avoid, s.OnStep, s.OnTurn
	}
	// A writer that waits while it holds a lock would freeze a bubble, so backpressure needs the real clock.
	virtual := p.RealClock == "" && !job.RealClock && !job.Case.Uses(testcase.Stall)
	if virtual {
		cfg.Pace = peer.VirtualPace
	}
	if s.goroutineCount.start(); job.Patient {
		cfg.Waiting = s.goroutineCount.waiting
	}
	dog := watchdog{virtual: virtual, patient: job.Patient, limit: timeLimit(p, job, virtual), newcomers: s.goroutineCount.newcomers}
	dog.memory, dog.busyHeap = s.memoryCap(), s.busyHeap(job.Patient)
	var run *peer.Run
	done, t, now := make(chan struct{}), s.T, time.Now()
	go func() {
		defer close(done)
		if !virtual {
			run = s.perform(cfg, job)
			return
		}
		defer ignoreLeftGoroutines()
		synctest.Test(t, func(*testing.T) {
			time.Sleep(time.Until(now)) // a bubble starts in 2000, when no token or certificate is valid
			run = s.perform(cfg, job)
		})
	}()
	if s.Unhurried {
		<-done
	} else if abort := dog.watch(done); abort != nil {
		s.exhausted, s.abort = true, abort
		return nil, abort
	}
	if run == nil {
		return nil, errors.New("the target ended the test's goroutine, as t.Fatal does")
	}
	if len(run.Crashes) > 0 {
		return run, nil
	}
	return run, run.Err
}

// ignoreLeftGoroutines swallows synctest's panic about them; the goroutine count has already looked.
func ignoreLeftGoroutines() {
	if v := recover(); v != nil && !strings.Contains(fmt.Sprint(v), "deadlock") {
		panic(v)
	}
}

// perform sets the target up, plays the case and takes the target down.
func (s *Executor) perform(cfg peer.Config, job trial.Job) *peer.Run {
	defer mcpgoChannel().restore()
	before := runtime.NumGoroutine()
	settings := &caseSettings{given: job.Case.Settings, onUse: s.OnSettings}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), settingsKey{}, settings))
	defer cancel()
	cfg.Context = ctx
	sc := &scenario{Code: s.Target, ctx: ctx, buffer: wire.LargeBuffer, bodies: map[*trackedBody]bool{}}
	if !cfg.Pace.Virtual {
		sc.buffer = wire.KernelBuffer
	}
	if job.Explore {
		sc.spy = s.sdk.look
	}
	if !cfg.Profile.HasSettings && !job.Explore {
		job.Case = job.Case.With(job.Case.Steps)
		job.Case.Settings = testcase.Settings{}
	}
	run := &peer.Run{Transcript: transcript.New(cfg.Profile), Case: job.Case.With(job.Case.Steps)}
	if cfg.Target, run.Err = sc.peerTarget(); run.Err == nil {
		p := peer.New(cfg)
		run = p.Play(job.Case)
		p.Close()
		sc.check(run.Main())
	}
	cancel()
	for _, cleanup := range sc.cleanups {
		cleanup()
	}
	left := s.goroutineCount.take(run, cfg.Pace, before)
	settings.conclude(run, job.Mutated)
	sc.mu.Lock()
	run.Crashes = sc.crashes
	sc.mu.Unlock()
	run.Leaks = append(sc.heldBodies(), left.leaks...)
	run.Spinning, run.Deadlocked = left.spinning, left.deadlocked
	s.exhausted = left.spinning != nil || left.deadlocked != nil || sc.lostFolder
	if run.Busy || run.Flood.Happened() {
		run.Leaks = nil
	}
	return run
}
