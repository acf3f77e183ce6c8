package gostack

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// HiddenPanic runs do, and returns the stack of a panic that some code recovered meanwhile, or nil.
//
// The runtime has no hook for that. But code that recovers goes on to format the
// value, and so allocates while the panicking frames are still below it. With
// every allocation profiled, the heap profile holds that stack.
func HiddenPanic(do func()) []finding.Frame {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	before := allocations()
	do()
	var best []finding.Frame
	for stack, count := range allocations() {
		if count == before[stack] {
			continue
		}
		var text strings.Builder
		record, panicking := runtime.MemProfileRecord{Stack0: stack}, false
		for callers, more := runtime.CallersFrames(record.Stack()), true; more; {
			var f runtime.Frame
			if f, more = callers.Next(); f.Function == "runtime.gopanic" {
				f.Function, panicking = "panic", true
			}
			fmt.Fprintf(&text, "%s()\n\t%s:%d\n", f.Function, f.File, f.Line)
		}
		if kept, _ := frames(text.String()); panicking && len(kept) > len(best) {
			best = kept
		}
	}
	return best
}

func allocations() map[[32]uintptr]int64 {
	runtime.GC() // the profile lags by up to two cycles
	runtime.GC()
	n, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, n+1000)
	n, _ = runtime.MemProfile(records, true)
	counts := map[[32]uintptr]int64{}
	for _, r := range records[:min(n, len(records))] {
		counts[r.Stack0] += r.AllocObjects
	}
	return counts
}
