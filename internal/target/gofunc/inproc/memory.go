package inproc

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// maxHeap is the heap at which a case is given up. A slice that grows is copied in one piece,
// which nothing can interrupt, and the process must stay under 2 GB with both copies.
const maxHeap = 800 << 20

// memoryInterval is the time between two looks at the memory.
const memoryInterval = 20 * time.Millisecond

// A memoryCap bounds the memory of this process: its heap, and at twice that all of it.
type memoryCap struct {
	heap uint64
	// tightened is set once the collector has been told to keep garbage below the cap.
	tightened bool
}

// newMemoryCap makes room for a target that has loaded much before its first case.
func newMemoryCap() *memoryCap {
	used := readMemory()
	return &memoryCap{heap: max(maxHeap, 2*used.heap, used.total)}
}

func (m *memoryCap) collectorLimit() int64 { return int64(m.heap / 8 * 7) }

func (m *memoryCap) exceeded() bool {
	used := readMemory()
	// Not sooner: under a limit, the collector would scan a deep stack again and again.
	if used.heap > m.heap/2 && !m.tightened {
		m.tightened = true
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), m.collectorLimit()))
		if used.heap > m.heap {
			runtime.GC()
			used = readMemory()
		}
	}
	return used.heap > m.heap || used.total/2 > m.heap
}

type memoryUse struct {
	// heap includes garbage, and total what the runtime has not given back to the system.
	heap, stacks, total uint64
}

func readMemory() memoryUse {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	return memoryUse{heap: value(0), stacks: value(1), total: max(value(2)-value(3), resident())}
}

// liveHeap is as of the last collection.
func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// GuardMemory keeps the cap between cases, when no watchdog runs, by ending the process as the runtime
// would. It is for a process that has nothing to do but play cases, and never returns.
func (s *Executor) GuardMemory() {
	for range time.Tick(3 * memoryInterval) {
		s.playing.Lock()
		if s.memory != nil && s.abort == nil && s.memory.exceeded() {
			debug.FreeOSMemory() // it may be the garbage of the last case
			if s.memory.exceeded() {
				_, _ = fmt.Fprintln(os.Stderr, "\nfatal error: out of memory: the target goes on allocating after its session has ended")
				os.Exit(2)
			}
		}
		s.playing.Unlock()
	}
}

// searchStack is reached in a moment, where Go's own limit of 1 GB takes seconds.
const searchStack = 32 << 20

var ownStackLimit = sync.OnceValue(func() int { return debug.SetMaxStack(searchStack) })

// LimitStack chooses between the process's own limit on a stack and a low one for searching.
// An overflow at the low one accuses nobody: recursion may be deep, and yet end.
func LimitStack(low bool) {
	limit := ownStackLimit()
	if low {
		limit = min(limit, searchStack)
	}
	debug.SetMaxStack(limit)
}
