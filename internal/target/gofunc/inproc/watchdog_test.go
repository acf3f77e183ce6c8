package inproc

import (
	"math"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestASpinIsPlacedAtItsLoop(t *testing.T) {
	for _, looks := range [][]string{
		{"get list loop call", "yield loop call", "get list loop call"},
		{"call-range1 loop call", "call-range1 loop call"},
	} {
		var loop []finding.Frame
		for _, look := range looks {
			var stack []finding.Frame
			for name := range strings.FieldsSeq(look) {
				stack = append(stack, finding.Frame{Func: name})
			}
			loop = sharedFrames(stack, loop)
		}
		if len(loop) != 2 || loop[0].Func != "loop" {
			t.Errorf("%q: got %v", looks, loop)
		}
	}
}

// watchWork has a watchdog watch a goroutine that calls step until the watch is over.
func watchWork(t *testing.T, dog watchdog, step func()) *Abort {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	var c goroutineCount
	c.start()
	dog.newcomers = c.newcomers
	var stop atomic.Bool
	done := make(chan struct{})
	work := func(*testing.T) {
		for !stop.Load() {
			step()
		}
	}
	go func() {
		defer close(done)
		if dog.virtual {
			synctest.Test(t, work)
		} else {
			work(t)
		}
	}()
	abort := dog.watch(done)
	stop.Store(true)
	<-done
	return abort
}

func TestSpinAllocatesOnlyAboveItsHeap(t *testing.T) {
	runtime.GC()
	for heap, limit := range map[uint64]time.Duration{1: time.Hour, math.MaxUint64: time.Second / 4} {
		abort := watchWork(t, watchdog{virtual: true, limit: limit, memory: newMemoryCap(), busyHeap: heap}, runtime.Gosched)
		if abort.Spinning == nil || abort.Allocating != (heap == 1) {
			t.Errorf("with a heap of %d allowed: got %+v", heap, *abort)
		}
	}
}

func TestCapHoldsOnBothClocks(t *testing.T) {
	for name, c := range map[string]struct {
		virtual bool
		pause   func()
	}{
		"virtual": {true, func() {}}, "real": {false, func() {}}, "between sleeps": {false, func() { time.Sleep(time.Millisecond) }},
	} {
		debug.FreeOSMemory()
		var kept [][]byte
		dog := watchdog{virtual: c.virtual, limit: time.Hour, memory: &memoryCap{heap: 64 << 20}, busyHeap: math.MaxUint64}
		abort := watchWork(t, dog, func() {
			if len(kept) < 200 {
				kept = append(kept, make([]byte, 1<<20))
			}
			c.pause()
		})
		found := abort.Result(&profile.Profile{}, &testcase.Case{}, nil).Findings
		if len(found) != 1 || found[0].Rule != "spin" || !strings.Contains(found[0].Title, "allocates memory without end in inproc.") {
			t.Errorf("%s: %+v gives %+v", name, *abort, found)
		}
	}
}

func TestGarbageDoesNotCountAgainstTheCap(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	debug.FreeOSMemory()
	for range 70 {
		runtime.KeepAlive(make([]byte, 1<<20))
	}
	if (&memoryCap{heap: 64 << 20}).exceeded() {
		t.Errorf("exceeded by garbage: %+v", readMemory())
	}
}

func TestOverrunOnTheRealClockHasAReason(t *testing.T) {
	dog := watchdog{limit: time.Second / 4, memory: newMemoryCap()}
	if abort := watchWork(t, dog, runtime.Gosched); abort.Spinning == nil {
		t.Errorf("a loop gives %+v", *abort)
	}
	abort := watchWork(t, dog, func() { time.Sleep(time.Second) })
	if problem := abort.Result(&profile.Profile{}, &testcase.Case{}, nil).Problem; !strings.Contains(problem, "after 250ms on the real clock") {
		t.Errorf("a wait gives %+v", *abort)
	}
}

func TestWorkIsNoSpinUntilItHasHadACore(t *testing.T) {
	used, known := cpuTime()
	if !known {
		t.Skip("the CPU time is not known here")
	}
	late := time.Now().Add(-2 * patientSpinLimit)
	for name, c := range map[string]struct {
		dog  watchdog
		want bool
	}{
		"on a busy machine":  {watchdog{patient: true, began: late, cpuBefore: used}, true},
		"with a core":        {watchdog{patient: true, began: late, cpuBefore: used - patientSpinLimit}, false},
		"starved for good":   {watchdog{patient: true, began: late.Add(-time.Hour), cpuBefore: used}, false},
		"before it is rerun": {watchdog{began: late, cpuBefore: used}, false},
	} {
		if got := c.dog.starved(); got != c.want {
			t.Errorf("%s: starved is %v", name, got)
		}
	}
}
