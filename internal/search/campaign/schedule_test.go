package campaign

import (
	"testing"
	"time"
)

func TestScheduleFavoursGainsAndStarvesNobody(t *testing.T) {
	gaining, flat, alsoFlat := &entry{}, &entry{}, &entry{}
	turns := map[*entry]int{}
	s := newSchedule(time.Minute, 3)
	for range 500 {
		s.rotate([]*entry{gaining, flat, alsoFlat}, 1, time.Second)
		running := 0
		for _, e := range []*entry{gaining, flat, alsoFlat} {
			if e.running {
				turns[e]++
				running++
			}
		}
		if running != 1 {
			t.Fatalf("%d entries run on one core", running)
		}
		gaining.gained = 1
	}
	if turns[gaining] != 300 || turns[flat] != 100 || turns[alsoFlat] != 100 {
		t.Errorf("turns = %d, %d, %d; want 300, 100, 100", turns[gaining], turns[flat], turns[alsoFlat])
	}
}
