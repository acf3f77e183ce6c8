package inproc

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestWhatAFirstCaseLoadsIsNoWear(t *testing.T) {
	const loaded = 2 * maxHeapGrowth
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var s Executor
	index := make([]byte, loaded)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(loaded))
	s.Exhausted()
	if runtime.GC(); s.Exhausted() {
		t.Error("exhausted by what it held from the start")
	}
	if limit := debug.SetMemoryLimit(-1); limit < 2*loaded {
		t.Errorf("a limit of %d leaves the collector no room", limit)
	}
	leak := make([]byte, maxHeapGrowth+1<<20)
	if runtime.GC(); !s.Exhausted() {
		t.Error("not exhausted by a leak")
	}
	runtime.KeepAlive(index)
	runtime.KeepAlive(leak)
}
