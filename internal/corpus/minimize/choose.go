package minimize

import (
	"container/heap"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// cost is in bytes of text. Traffic and real waits count too, since a corpus is there to be replayed.
func cost(c *testcase.Case) int {
	const perCase, perStall, wireBytesEach = 300, 5000, 20
	n := perCase
	for _, s := range c.Steps {
		n += len(s.String()) + s.Weight()/wireBytesEach
		if s.Verb == testcase.Stall || s.Has(testcase.Forever) {
			n += perStall
		}
	}
	for _, earlier := range c.Before {
		n += max(earlier.Times, 1) * cost(c.Session(earlier))
	}
	return n
}

// A pick is a chosen candidate, and what it was chosen for.
type pick struct {
	*candidate
	duty showing
}

// choose covers what is wanted greedily, by gain for cost, and then drops the picks that later ones made needless.
func choose(pool []*candidate, wanted showing, shows func(*candidate) showing) (picks []pick) {
	queue := make(offers, len(pool))
	for i, c := range pool {
		queue[i] = offer{c, i, shows(c).within(wanted).len()}
	}
	// Gains only fall, so an offer that is still the best once it is brought up to date is the best.
	for heap.Init(&queue); len(queue) > 0 && queue[0].gain > 0; {
		best := &queue[0]
		duty := shows(best.candidate).within(wanted)
		if duty.len() == best.gain {
			picks, wanted = append(picks, pick{best.candidate, duty}), wanted.without(duty)
			best.gain = 0
		} else {
			best.gain = duty.len()
		}
		heap.Fix(&queue, 0)
	}
	for i := 0; i < len(picks); i++ {
		alone := picks[i].duty
		for _, later := range picks[i+1:] {
			alone = alone.without(shows(later.candidate))
		}
		if alone.len() > 0 {
			continue
		}
		for j, left := i+1, picks[i].duty; j < len(picks); j++ {
			picks[j].duty.include(left.within(shows(picks[j].candidate)))
			left = left.without(picks[j].duty)
		}
		picks = slices.Delete(picks, i, i+1)
		i--
	}
	return picks
}

type offer struct {
	*candidate
	order, gain int
}

type offers []offer

func (o offers) Len() int      { return len(o) }
func (o offers) Swap(i, j int) { o[i], o[j] = o[j], o[i] }
func (o offers) Less(i, j int) bool {
	a, b := int64(o[i].gain)*int64(o[j].cost), int64(o[j].gain)*int64(o[i].cost)
	return a > b || a == b && o[i].order < o[j].order
}

func (o *offers) Push(v any) { *o = append(*o, v.(offer)) }
func (o *offers) Pop() any {
	last := (*o)[len(*o)-1]
	*o = (*o)[:len(*o)-1]
	return last
}
