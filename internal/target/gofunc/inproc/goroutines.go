package inproc

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A goroutine count finds the goroutines that a case leaves. Counting them is cheap and a
// dump is not, so it dumps only when more are left than is usual.
type goroutineCount struct {
	// mu guards old, which the watchdog reads while a case is under way.
	mu  sync.Mutex
	old map[int]bool
	// usual is how many goroutines a case with so many sessions has left without a leak.
	usual  map[int]int
	leaked int
}

type leftovers struct {
	leaks                []transcript.Leak
	spinning, deadlocked []finding.Frame
}

func (c *goroutineCount) start() {
	if c.old == nil {
		c.old, c.usual = map[int]bool{}, map[int]int{}
		c.remember(gostack.Dump())
	}
}

func (c *goroutineCount) remember(goroutines []gostack.Goroutine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range goroutines {
		c.old[g.ID] = true
	}
}

func (c *goroutineCount) newcomers() []gostack.Goroutine {
	all := gostack.Dump()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(all, func(g gostack.Goroutine) bool { return c.old[g.ID] })
}

func (c *goroutineCount) waiting() []finding.Frame { return likeliest(c.newcomers()).Frames }

// likeliest picks the goroutine that most likely holds a case up: the youngest that is in the user's code.
func likeliest(goroutines []gostack.Goroutine) gostack.Goroutine {
	var best gostack.Goroutine
	rank := func(g gostack.Goroutine) int {
		if i := slices.IndexFunc(g.Frames, func(f finding.Frame) bool { return !f.Library }); i >= 0 {
			return 1 + 1/(i+1)
		}
		return 0
	}
	for _, g := range goroutines {
		if rank(g) > rank(best) || rank(g) == rank(best) && rank(g) > 0 && g.ID > best.ID {
			best = g
		}
	}
	return best
}

func (c *goroutineCount) take(run *peer.Run, pace peer.Pace, before int) (left leftovers) {
	extra := func() int { return runtime.NumGoroutine() - before }
	sessions := len(run.Sessions)
	gone := func(d time.Duration) bool {
		time.Sleep(d)
		return extra() <= c.usual[sessions]
	}
	defer func() { c.leaked += max(extra(), 0) }()
	sure := true
	if pace.Virtual {
		if gone(time.Millisecond) || gone(pace.Patience) {
			return left
		}
		if sure = pace.Outlast(gone); extra() <= c.usual[sessions] {
			return left
		}
	} else {
		for d := 20 * time.Microsecond; d < pace.Patience/8; d *= 2 {
			if gone(d) {
				return left
			}
		}
		left = c.stuck(pace)
	}
	newcomers := c.newcomers()
	c.remember(newcomers)
	for _, g := range newcomers {
		if len(g.Frames) == 0 || g.InBubble != pace.Virtual || !pace.Virtual && !waitsForGood(g) || !sure && g.State == "sleep" {
			continue
		}
		place := g.Frames[0].Func[strings.LastIndex(g.Frames[0].Func, "/")+1:]
		if slices.Contains(run.Profile.Residue, place) {
			continue
		}
		if i := slices.IndexFunc(left.leaks, func(l transcript.Leak) bool { return l.Place == place }); i >= 0 {
			left.leaks[i].Count++
		} else {
			left.leaks = append(left.leaks, transcript.Leak{Kind: "goroutine", Place: place, Count: 1, Stack: g.Frames})
		}
	}
	// The user's own goroutine explains most, and the order must not depend on the scheduler.
	slices.SortFunc(left.leaks, func(a, b transcript.Leak) int {
		if a.Stack[0].Library != b.Stack[0].Library {
			return map[bool]int{true: 1, false: -1}[a.Stack[0].Library]
		}
		return strings.Compare(a.Place, b.Place)
	})
	if len(left.leaks) == 0 && pace.Virtual && len(run.Case.Steps) > 0 && !run.Busy && len(run.Profile.Residue) > 0 {
		if usual, known := c.usual[sessions]; !known || extra() < usual {
			c.usual[sessions] = extra()
		}
	}
	return left
}

// waitsForGood reports whether a goroutine on the real clock is in a state that no timer or socket ends.
func waitsForGood(g gostack.Goroutine) bool {
	return strings.HasPrefix(g.State, "chan ") || strings.HasPrefix(g.State, "sync.") || g.State == "select (no cases)"
}

// stuck looks, on the real clock, for a goroutine that keeps computing or keeps waiting for a lock.
func (c *goroutineCount) stuck(pace peer.Pace) (left leftovers) {
	var suspects []gostack.Goroutine
	for look := range 4 {
		now := slices.DeleteFunc(c.newcomers(), func(g gostack.Goroutine) bool { return len(g.Frames) == 0 })
		// One that sleeps or waits for I/O may hold the lock, and let go of it yet.
		mayRelease := slices.ContainsFunc(now, func(g gostack.Goroutine) bool { return !waitsForGood(g) && !g.Busy() })
		suspects = slices.DeleteFunc(now, func(g gostack.Goroutine) bool {
			seen := slices.ContainsFunc(suspects, func(old gostack.Goroutine) bool { return old.ID == g.ID })
			return look > 0 && !seen || !g.Busy() && (!g.WantsLock() || mayRelease)
		})
		if len(suspects) == 0 {
			return left
		}
		time.Sleep(pace.Patience / 10)
	}
	if i := slices.IndexFunc(suspects, gostack.Goroutine.Busy); i >= 0 {
		left.spinning = suspects[i].Frames
	} else {
		left.deadlocked = suspects[0].Frames
	}
	return left
}
