package inproc

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// maxLeaked bounds the goroutines that a process collects, and so its memory and the cost of a dump.
const maxLeaked = 200

// How far a target's heap may grow: after its first case, within a case, and when confirming.
const maxHeapGrowth, maxCaseGrowth, maxPatientGrowth = 80 << 20, 100 << 20, 1 << 30

// Worn reports whether the process should make way for a new one.
func (s *Stage) Worn() bool {
	if s.firstHeap == 0 && !s.worn {
		runtime.GC()
		s.firstHeap = liveHeap()
		// Under a limit that a large target fills by itself, the collector would never rest.
		debug.SetMemoryLimit(max(debug.SetMemoryLimit(-1), 2*int64(s.firstHeap)))
	}
	return s.worn || s.census.leaked > maxLeaked || liveHeap() > s.firstHeap+maxHeapGrowth
}

// ceiling is generous to a first case, in which a target loads what it keeps for good.
func (s *Stage) ceiling(patient bool) uint64 {
	if patient || s.firstHeap == 0 {
		return liveHeap() + maxPatientGrowth
	}
	return liveHeap() + maxCaseGrowth
}

// liveHeap is as of the last collection.
func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
