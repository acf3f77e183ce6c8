package campaign

import (
	"cmp"
	"slices"
	"time"
)

// A share is an entry's account with the schedule.
type share struct {
	running bool
	// ran is the time that it has had, and gained the coverage won in its current turn.
	ran    time.Duration
	gained int
	// charged is ran, with the turns that won nothing counted several times.
	charged time.Duration
}

// A schedule gives turns on the cores to whoever has been charged least, so a
// target that still gains coverage gets more time, and none gets none.
type schedule struct {
	length        time.Duration
	began, looked time.Time
}

const fruitlessCharge = 3

func newSchedule(total time.Duration, entries int) *schedule {
	return &schedule{length: min(max(total/time.Duration(8*entries), 300*time.Millisecond), 500*time.Millisecond), looked: time.Now()}
}

func (s *schedule) turn(live []*entry, slots int) {
	now, running := time.Now(), 0
	for _, e := range live {
		if e.running {
			e.ran += now.Sub(s.looked)
			running++
		}
	}
	if s.looked = now; now.Sub(s.began) < s.length && running >= min(slots, len(live)) {
		return
	}
	s.rotate(live, slots, now.Sub(s.began))
	s.began = now
}

func (s *schedule) rotate(live []*entry, slots int, elapsed time.Duration) {
	for _, e := range live {
		if e.running && e.gained > 0 {
			e.charged += elapsed
		} else if e.running {
			e.charged += fruitlessCharge * elapsed
		}
		e.gained = 0
	}
	slices.SortStableFunc(live, func(a, b *entry) int { return cmp.Compare(a.charged, b.charged) })
	for i, e := range live {
		e.running = i < slots
	}
}
