package inproc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// How long a case may compute. The fuzzing engine kills a worker at 10 s.
const (
	spinLimit        = 2500 * time.Millisecond
	patientSpinLimit = 10 * time.Second
	realLimit        = 8 * time.Second
	patientRealLimit = 5 * time.Minute
)

// watch waits on the real clock for a case to end, and gives it up if it cannot. A case
// that computes while the heap is above the ceiling has no more time, since it may take all memory.
func watch(done <-chan struct{}, virtual, patient bool, ceiling uint64) *Abort {
	limit := map[[2]bool]time.Duration{
		{true, false}: spinLimit, {true, true}: patientSpinLimit, {false, false}: realLimit, {false, true}: patientRealLimit,
	}[[2]bool{virtual, patient}]
	began, pause := time.Now(), 40*time.Millisecond
	if !virtual {
		pause = limit
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	var stuck *Abort
	// busyFor counts how often each goroutine was seen at work.
	busyFor, looks := map[int]int{}, 0
	loops := map[int][]finding.Frame{}
	for writes := wire.Writes.Load(); ; {
		select {
		case <-done:
			return nil
		case <-timer.C:
		}
		if !virtual {
			return &Abort{}
		}
		// A dump stops the world, and a case that is still talking needs none.
		if now := wire.Writes.Load(); now != writes && time.Since(began) < limit/2 {
			writes, stuck = now, nil
			timer.Reset(pause)
			continue
		}
		goroutines := slices.DeleteFunc(gostack.Dump(), func(g gostack.Goroutine) bool { return !g.InBubble || g.Durable })
		// A system call, such as a write to a log, may only be waiting for a core.
		working := func(g gostack.Goroutine) bool { return g.Busy() || g.State == "syscall" && time.Since(began) < limit }
		if !slices.ContainsFunc(goroutines, working) {
			if stuck != nil && len(goroutines) > 0 {
				return stuck
			}
			stuck = frozen(goroutines)
			timer.Reset(pause)
			continue
		}
		stuck, looks, pause = nil, looks+1, min(2*pause, limit/20)
		overdue := time.Since(began) > limit || looks >= 3 && liveHeap() > ceiling
		for _, g := range goroutines {
			if g.Busy() && len(g.Frames) > 0 {
				loops[g.ID] = sharedFrames(g.Frames, loops[g.ID])
				if busyFor[g.ID]++; overdue && busyFor[g.ID] >= looks*3/4 {
					return &Abort{Spinning: loops[g.ID]}
				}
			}
		}
		if time.Since(began) > limit && slices.ContainsFunc(goroutines, gostack.Goroutine.Busy) {
			return &Abort{Frozen: "virtual time passes too slowly"}
		}
		timer.Reset(pause)
	}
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
	return &Abort{Frozen: fmt.Sprintf("%s is in %s, which virtual time cannot wait out", who, g.State), ForGood: !g.WantsLock()}
}
