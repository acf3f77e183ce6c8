package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Limits for a target that never repeats itself.
const maxKinds, maxCorpus = 10_000, 5000

// A feature is something that a case can reach: an edge of the target's code, or a kind of response.
type feature struct {
	edge uint32
	kind string
}

func featuresOf(result trial.Result) []feature {
	features := make([]feature, 0, len(result.Edges)+len(result.Kinds))
	for _, edge := range result.Edges {
		features = append(features, feature{edge: edge})
	}
	for _, kind := range result.Kinds {
		features = append(features, feature{kind: kind})
	}
	return features
}

// A featureSet counts, for each feature, the cases of a corpus that reach it.
type featureSet struct {
	reachedBy    map[feature]int
	edges, kinds int
}

// add returns the features that are new. It counts the others only if there are any, since the case is then kept.
func (s *featureSet) add(features []feature) (novel []feature) {
	if s.reachedBy == nil {
		s.reachedBy = map[feature]int{}
	}
	for _, f := range features {
		switch {
		case s.reachedBy[f] > 0, f.kind != "" && s.kinds >= maxKinds:
			continue
		case f.kind == "":
			s.edges++
		default:
			s.kinds++
		}
		novel = append(novel, f)
	}
	for _, f := range features {
		if len(novel) > 0 && (s.reachedBy[f] > 0 || f.kind == "" || s.kinds <= maxKinds) {
			s.reachedBy[f]++
		}
	}
	return novel
}

// An entry is a case that was the first to reach something.
type entry struct {
	// drawn may leave values to the generator, and played has them written out. Each has mutations that the other lacks.
	drawn, played *testcase.Case
	firstToReach  []feature
	cost, picks   int
}

// A corpus is the cases worth mutating, in groups by what they exercise. It is safe for concurrent use.
type corpus struct {
	mu       sync.Mutex
	features featureSet
	groups   [][]*entry
	groupOf  map[string]int
	size     int
}

// add keeps a case if it reached something new.
func (c *corpus) add(drawn *testcase.Case, result trial.Result, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	novel := c.features.add(featuresOf(result))
	if len(novel) == 0 || c.size >= maxCorpus {
		return
	}
	const enoughToWeigh = 16
	e := &entry{drawn: drawn, played: cmp.Or(result.Case, drawn),
		firstToReach: slices.Clone(novel[:min(len(novel), enoughToWeigh)]), cost: cost}
	name := groupName(e.played)
	if _, known := c.groupOf[name]; !known {
		if c.groupOf == nil {
			c.groupOf = map[string]int{}
		}
		c.groupOf[name], c.groups = len(c.groups), append(c.groups, nil)
	}
	c.groups[c.groupOf[name]] = append(c.groups[c.groupOf[name]], e)
	c.size++
}

// groupName is the era of a case's revision, and the method and tool of its last step.
func groupName(c *testcase.Case) string {
	name := strconv.FormatBool(c.Revision >= schema.Rev20260728)
	if len(c.Steps) == 0 {
		return name
	}
	last := c.Steps[len(c.Steps)-1]
	last.Options = nil
	return name + " " + peer.Signature(last)
}

// pick returns an entry to mutate, or nil if there is none. Each group is as likely as any other to put up a
// candidate, so no method or tool takes over. Of a few candidates, the one with the greatest weight wins.
func (c *corpus) pick(r *rand.Rand) (best *entry) {
	const candidates = 3
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size == 0 {
		return nil
	}
	for range candidates {
		if e := c.candidate(r); best == nil || c.weight(e) > c.weight(best) {
			best = e
		}
	}
	best.picks++
	return best
}

// any returns an entry of a corpus that is not empty, whatever its weight.
func (c *corpus) any(r *rand.Rand) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.candidate(r)
}

func (c *corpus) candidate(r *rand.Rand) *entry {
	group := c.groups[r.IntN(len(c.groups))]
	return group[r.IntN(len(group))]
}

// weight favours a case that is cheap, has seldom been mutated, and reaches what few others do.
func (c *corpus) weight(e *entry) float64 {
	rarity := 0.0
	for _, f := range e.firstToReach {
		share := 1 / float64(max(c.features.reachedBy[f], 1))
		if f.kind != "" && c.features.edges > 0 {
			share /= 8 // code says more than the wording of an answer
		}
		rarity += share
	}
	return math.Sqrt(rarity) / float64(e.cost*(1+e.picks))
}
