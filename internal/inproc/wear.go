package inproc

import "runtime/metrics"

// maxLeaked bounds the goroutines that a process collects, and so its memory and the cost of a dump.
const maxLeaked = 200

// What a target may hold beyond the heap of its first case: between cases, within one, and when confirming.
const maxHeapGrowth, maxCaseGrowth, maxPatientGrowth = 80 << 20, 150 << 20, 1 << 30

// Worn reports whether the process should make way for a new one.
func (s *Stage) Worn() bool {
	live := liveHeap()
	if s.firstHeap == 0 {
		s.firstHeap = live
	}
	return s.worn || s.census.leaked > maxLeaked || live > s.firstHeap+maxHeapGrowth
}

// ceiling is generous to a first case, in which a target loads what it keeps for good.
func (s *Stage) ceiling(patient bool) uint64 {
	if patient || s.firstHeap == 0 {
		return liveHeap() + maxPatientGrowth
	}
	return s.firstHeap + maxCaseGrowth
}

// liveHeap is as of the last collection.
func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
