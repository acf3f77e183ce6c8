package trial

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

const (
	// maxSteps is how much of a mutated case is played. Engines grow their inputs without end.
	maxSteps = 16
	// A case above costlyWeight takes many times as long as most; one above maxWeight is not played.
	costlyWeight, maxWeight = 7000, 40 << 20
)

// Trim cuts a mutated case to a length that is worth playing.
func Trim(c *testcase.Case) *testcase.Case {
	c.Steps = c.Steps[:min(len(c.Steps), maxSteps)]
	return c
}

// A CostBudget keeps costly cases to a small share of the time. An engine picks its
// inputs with no regard to cost, and a few slow ones would take nearly all of it.
type CostBudget struct {
	// spent is the time taken by each class of case; class 0 is the cheap one.
	spent [4]time.Duration
}

// Admit returns a case's class, and whether to play it now.
func (t *CostBudget) Admit(c *testcase.Case) (class int, ok bool) {
	weight := 0
	for _, s := range c.Steps {
		weight += s.Weight()
	}
	switch {
	case c.Uses(testcase.Stall):
		class = 1
	case slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Has(testcase.Forever) || s.Int(testcase.Repeat, 0) > 10 }):
		class = 2
	case weight > costlyWeight+len(c.Steps)*1000:
		class = 3
	}
	const share = 10
	return class, weight <= maxWeight && (class == 0 || t.spent[class] <= t.spent[0]/share)
}

// Cheapen returns c without its costly steps and options, to play in its place.
func Cheapen(c *testcase.Case) *testcase.Case {
	var steps []testcase.Step
	for _, s := range c.Steps {
		s = s.Without(func(o testcase.Option) bool { return o.Is(testcase.Costly) })
		if s.Verb != testcase.Stall && s.Weight() < costlyWeight {
			steps = append(steps, s)
		}
	}
	return c.With(steps)
}

// Spend records the time that a case of the class took.
func (t *CostBudget) Spend(class int, d time.Duration) { t.spent[class] += d }
