package inproc

import (
	"math"
	"runtime"
	"runtime/debug"
)

// maxLeaked bounds the goroutines that a process collects, and so its memory and the cost of a dump.
const maxLeaked = 200

// How far a target's heap may grow while searching: after its first case, and within a case.
const maxHeapGrowth, maxCaseGrowth = 80 << 20, 100 << 20

// Exhausted reports whether the process should make way for a new one.
func (s *Executor) Exhausted() bool {
	s.playing.Lock()
	defer s.playing.Unlock()
	if s.firstHeap == 0 && !s.exhausted {
		runtime.GC()
		s.firstHeap = liveHeap()
		// Under a limit that a large target fills by itself, the collector would never rest.
		debug.SetMemoryLimit(max(debug.SetMemoryLimit(-1), min(2*int64(s.firstHeap), s.memoryCap().collectorLimit())))
	}
	return s.exhausted || s.goroutineCount.leaked > maxLeaked || liveHeap() > s.firstHeap+maxHeapGrowth
}

func (s *Executor) memoryCap() *memoryCap {
	if s.memory == nil {
		s.memory = newMemoryCap()
	}
	return s.memory
}

// busyHeap is the heap above which a case that computes gets no more time. Only the
// cap holds when confirming, and in a first case, where a target loads what it keeps for good.
func (s *Executor) busyHeap(patient bool) uint64 {
	if patient || s.firstHeap == 0 {
		return math.MaxUint64
	}
	return liveHeap() + maxCaseGrowth
}
