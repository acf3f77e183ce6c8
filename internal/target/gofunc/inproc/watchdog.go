package inproc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// How long a case may take. The fuzzing engine kills a worker at 10 s.
const (
	spinLimit        = 2500 * time.Millisecond
	patientSpinLimit = 10 * time.Second
	mutatedRealLimit = 8 * time.Second
	realLimit        = time.Minute
	patientRealLimit = 5 * time.Minute
)

func timeLimit(p *profile.Profile, job trial.Job, virtual bool) time.Duration {
	// Each of a case's sessions may wait out a deadline that the user has made long.
	waits := 4 * p.Deadline
	switch {
	case virtual && job.Patient:
		return patientSpinLimit
	case virtual:
		return spinLimit
	case job.Patient:
		return patientRealLimit + waits
	case job.Mutated:
		return mutatedRealLimit
	}
	return realLimit + waits
}

// A watchdog waits on the real clock for one case to end, and gives it up if it cannot.
type watchdog struct {
	virtual, patient bool
	limit            time.Duration
	memory           *memoryCap
	// busyHeap is as in Executor.busyHeap.
	busyHeap uint64
	// newcomers returns the goroutines that no earlier case has left.
	newcomers func() []gostack.Goroutine

	began time.Time
	// cpuBefore is the CPU time of the process at that moment.
	cpuBefore time.Duration
	// pause is the time between two looks at a bubble, and writes the traffic at the last one.
	pause  time.Duration
	writes int64
	// stuck is what the last look saw, if it saw nothing run.
	stuck *Abort
	// looks counts those that saw work, busyFor how often each goroutine was at it, and loops where.
	looks   int
	busyFor map[int]int
	loops   map[int][]finding.Frame
}

func (w *watchdog) watch(done <-chan struct{}) *Abort {
	w.began, w.pause, w.writes = time.Now(), 2*memoryInterval, wire.Writes.Load()
	w.cpuBefore, _ = cpuTime()
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for looked := w.began; ; {
		select {
		case <-done:
			return nil
		case <-ticker.C:
		}
		if w.memory.exceeded() {
			return w.outOfMemory()
		}
		if time.Since(looked) < w.pause || w.recursing() {
			continue
		}
		look := w.lookAtRealClock
		if w.virtual {
			look = w.lookAtBubble
		}
		if abort := look(); abort != nil {
			return abort
		}
		looked = time.Now()
	}
}

func (w *watchdog) overdue() bool { return time.Since(w.began) > w.limit }

// starved reports whether a case that is being confirmed has had too little of a core for its work to count as a spin.
// A busy machine then makes the case take longer, up to a bound, and does not make it fail.
func (w *watchdog) starved() bool {
	const maxStretch = 16
	cpu, known := cpuTime()
	return w.patient && known && cpu-w.cpuBefore < patientSpinLimit/2 && time.Since(w.began) < maxStretch*patientSpinLimit
}

// recursing gives a deep stack time to overflow, which says more than a spin. Each dump of it would take seconds.
func (w *watchdog) recursing() bool {
	const patience = 6
	return w.patient && readMemory().stacks > searchStack && time.Since(w.began) < patience*w.limit
}

// outOfMemory blames a goroutine that is at work. One that allocates may also be between two sleeps, or in C code.
func (w *watchdog) outOfMemory() *Abort {
	goroutines := slices.DeleteFunc(gostack.Dump(), func(g gostack.Goroutine) bool { return len(g.Frames) == 0 })
	busy := slices.DeleteFunc(slices.Clone(goroutines), func(g gostack.Goroutine) bool { return !g.Busy() })
	g := likeliest(busy)
	if g.Frames == nil && len(busy) > 0 {
		g = busy[0]
	} else if g.Frames == nil {
		g = likeliest(w.newcomers())
	}
	if g.Frames == nil {
		return &Abort{Overrun: fmt.Sprintf("the heap has passed %d MiB, and no goroutine is in the target's code", w.memory.heap>>20)}
	}
	return &Abort{Spinning: sharedFrames(g.Frames, w.loops[g.ID]), Allocating: true}
}

// lookAtRealClock takes no dump until the last second: here a case may wait for as long as it has.
func (w *watchdog) lookAtRealClock() *Abort {
	if w.limit-time.Since(w.began) > time.Second {
		return nil
	}
	w.pause = time.Second / 8
	goroutines := w.newcomers()
	loop := w.noteWork(goroutines)
	if !w.overdue() || loop != nil && w.starved() {
		return nil
	}
	holder, reason := likeliest(goroutines), fmt.Sprintf("it has not ended after %v on the real clock", w.limit)
	switch {
	case loop != nil:
		return &Abort{Spinning: loop}
	case holder.WantsLock() && w.patient:
		return &Abort{Deadlocked: holder.Frames}
	case holder.Frames != nil:
		reason += fmt.Sprintf(": %s is in %s", holder.Frames[0].Func, holder.State)
	}
	return &Abort{Overrun: reason}
}

func (w *watchdog) lookAtBubble() *Abort {
	// A dump stops the world, and a case that is still talking needs none.
	if now := wire.Writes.Load(); now != w.writes && time.Since(w.began) < w.limit/2 {
		w.writes, w.stuck = now, nil
		return nil
	}
	goroutines := slices.DeleteFunc(gostack.Dump(), func(g gostack.Goroutine) bool { return !g.InBubble || g.Durable })
	// A system call, such as a write to a log, may only be waiting for a core.
	working := func(g gostack.Goroutine) bool { return g.Busy() || g.State == "syscall" && !w.overdue() }
	if !slices.ContainsFunc(goroutines, working) {
		if w.stuck != nil && len(goroutines) > 0 {
			return w.stuck
		}
		w.stuck = frozen(goroutines)
		return nil
	}
	w.stuck, w.pause = nil, min(2*w.pause, w.limit/20)
	loop := w.noteWork(goroutines)
	allocating := w.looks >= 3 && liveHeap() > w.busyHeap
	switch overdue := w.overdue() && !w.starved(); {
	case loop != nil && (overdue || allocating):
		return &Abort{Spinning: loop, Allocating: allocating}
	case overdue && slices.ContainsFunc(goroutines, gostack.Goroutine.Busy):
		return &Abort{Frozen: "virtual time passes too slowly"}
	}
	return nil
}

// noteWork counts a look, and returns the loop of a goroutine that has been at work in most of them, or nil.
func (w *watchdog) noteWork(goroutines []gostack.Goroutine) (loop []finding.Frame) {
	if w.looks++; w.loops == nil {
		w.busyFor, w.loops = map[int]int{}, map[int][]finding.Frame{}
	}
	for _, g := range goroutines {
		if !g.Busy() || len(g.Frames) == 0 {
			continue
		}
		w.loops[g.ID] = sharedFrames(g.Frames, w.loops[g.ID])
		w.busyFor[g.ID]++
		if loop == nil && w.busyFor[g.ID] >= w.looks*3/4 {
			loop = w.loops[g.ID]
		}
	}
	return loop
}

// sharedFrames cuts a stack down to the function that an earlier one of its goroutine was in too.
// After a few looks that is the one with the loop, wherever in the loop each look fell.
// The body of a range over a function may take all the time, but the loop is in the iterator.
func sharedFrames(now, earlier []finding.Frame) []finding.Frame {
	i := slices.IndexFunc(now, func(f finding.Frame) bool {
		return !strings.Contains(f.Func, "-range") && slices.ContainsFunc(earlier, func(other finding.Frame) bool { return other.Func == f.Func })
	})
	return now[max(i, 0):]
}

// frozen explains a bubble in which nothing runs, and yet time cannot pass.
func frozen(waiting []gostack.Goroutine) *Abort {
	if len(waiting) == 0 {
		return nil
	}
	// A lock may be held for one case; anything else belongs to the world outside the bubble.
	g := waiting[max(slices.IndexFunc(waiting, func(g gostack.Goroutine) bool { return !g.WantsLock() }), 0)]
	who := "a goroutine"
	if len(g.Frames) > 0 {
		who = g.Frames[0].Func
	}
	return &Abort{Frozen: fmt.Sprintf("%s is blocked in %s, which keeps the virtual clock from advancing", who, g.State),
		ForGood: !g.WantsLock()}
}
