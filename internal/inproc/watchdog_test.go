package inproc

import (
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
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

func TestWorkIsCutShortOnlyAboveTheCeiling(t *testing.T) {
	runtime.GC()
	for ceiling, work := range map[uint64]time.Duration{1: patientSpinLimit * 9 / 10, math.MaxUint64: time.Second} {
		var stop atomic.Bool
		timer, done := time.AfterFunc(work, func() { stop.Store(true) }), make(chan struct{})
		go func() {
			defer close(done)
			synctest.Test(t, func(*testing.T) {
				for !stop.Load() {
					runtime.Gosched()
				}
			})
		}()
		abort := watch(done, true, true, ceiling)
		timer.Reset(0)
		<-done
		if cut := abort != nil && abort.Spinning != nil; cut != (ceiling == 1) {
			t.Errorf("with a ceiling of %d: got %v", ceiling, abort)
		}
	}
}
