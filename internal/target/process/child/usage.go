package child

import (
	"sync"
	"time"
)

// DefaultMaxMemory leaves room for what a process takes between two looks, so that none passes 2 GB.
const DefaultMaxMemory = 1536 << 20

// fastestGrowth is more bytes than a process can touch in a millisecond.
const fastestGrowth = 8 << 20

// A usage is what the processes of a group have had from the machine.
type usage struct {
	memory int64
	// starved is how long they were ready to run and had to wait for a core. Only Linux tells.
	starved time.Duration
}

// watchUsage starts the one goroutine that looks at all processes, since a look costs the same for one as for many.
var watchUsage = sync.OnceFunc(func() {
	go func() {
		for {
			time.Sleep(enforceMemoryLimits())
		}
	}()
})

// enforceMemoryLimits ends each process that is above its limit, and returns how long the others need no look.
func enforceMemoryLimits() time.Duration {
	owners := map[*group]*Process{}
	for key := range running.processes.Range {
		p := key.(*Process)
		p.mu.Lock()
		if p.group != nil {
			owners[p.group] = p
		}
		p.mu.Unlock()
	}
	pause := longestPause
	if len(owners) == 0 {
		return pause
	}
	for g, used := range usageOf(owners) {
		owners[g].noteStarved(used.starved)
		if room := owners[g].maxMemory - used.memory; room < 0 {
			owners[g].killForMemory()
		} else if room/fastestGrowth < pause.Milliseconds() {
			pause = time.Duration(room/fastestGrowth) * time.Millisecond
		}
	}
	return max(pause, shortestPause)
}

func (p *Process) killForMemory() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		p.outOfMemory = true
		p.group.kill()
	}
}

// noteStarved keeps the greatest figure, since a group's falls when one of its processes ends.
func (p *Process) noteStarved(d time.Duration) {
	if int64(d) > p.starved.Load() {
		p.starved.Store(int64(d))
	}
}

// Starved returns how long the command has had to wait for a core so far. It is zero for a nil Process.
func (p *Process) Starved() time.Duration {
	if p == nil {
		return 0
	}
	return time.Duration(p.starved.Load())
}
