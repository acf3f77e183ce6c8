// Package growth tells a leak from a warm-up, a cache or garbage, by readings that are taken while a case is repeated.
package growth

import (
	"math"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A scale says what counts as growth of a resource.
type scale struct {
	// least is the growth for each repeat below which it has levelled off, and noisy how many repeats it takes to see that.
	least float64
	noisy int
	// telling is the growth that is worth a report, and beyond is more than a cache or a pool is likely to hold.
	telling, beyond int64
}

// Resident memory includes garbage, and so needs more of everything.
var scales = map[transcript.Resource]scale{
	transcript.Heap:     {least: 1 << 10, noisy: 256, telling: 8 << 20, beyond: 256 << 20},
	transcript.Resident: {least: 8 << 10, noisy: 256, telling: 128 << 20, beyond: 512 << 20},
	transcript.Files:    {least: 0.25, noisy: 32, telling: 64, beyond: 500},
	transcript.Sockets:  {least: 0.25, noisy: 32, telling: 64, beyond: 500},
	transcript.Children: {least: 0.25, noisy: 32, telling: 16, beyond: 64},
}

// manyRepeats is more than the entries of a likely cache.
const manyRepeats = 30_000

// A Series is the readings of one resource. They are to be taken at the counts that Next gives.
type Series struct {
	Resource transcript.Resource
	// Discount is the growth for each repeat that does not count.
	Discount float64
	// Sparse says that most readings are left out. The last two then stand for all, which is enough for a suspicion only.
	Sparse  bool
	repeats []int
	amounts []int64
}

// Next returns after how many repeats to take the next reading. Two readings on, the number has doubled.
func Next(repeats int) int { return max(4, int(math.Round(float64(repeats)*math.Sqrt2))) }

// Add takes in a reading.
func (s *Series) Add(repeats int, amount int64) {
	s.repeats, s.amounts = append(s.repeats, repeats), append(s.amounts, amount)
}

// Revise replaces the last reading by one that was taken after a rest.
func (s *Series) Revise(amount int64) { s.amounts[len(s.amounts)-1] = amount }

// slope returns the growth for each repeat in the last doubling of their number, or in an earlier one.
func (s *Series) slope(doublingsAgo int) float64 {
	to := len(s.amounts) - 1 - 2*doublingsAgo
	from := to - 2
	if s.Sparse {
		from, to = len(s.amounts)-2, len(s.amounts)-1
	}
	if from < 0 {
		return 0
	}
	return float64(s.amounts[to]-s.amounts[from]) / float64(s.repeats[to]-s.repeats[from])
}

func (s *Series) count() int { return s.repeats[len(s.repeats)-1] }

// Total returns the growth since the first reading.
func (s *Series) Total() int64 { return s.amounts[len(s.amounts)-1] - s.amounts[0] }

func (s *Series) grows(doublingsAgo int) bool {
	return s.slope(doublingsAgo) >= s.Discount+scales[s.Resource].least
}

// Level reports whether it has stopped growing.
func (s *Series) Level() bool { return s.count() >= scales[s.Resource].noisy && !s.grows(0) }

// Linear reports whether it has grown in both of the last two doublings, without slowing down, and up to the last reading.
func (s *Series) Linear() bool {
	const slowest = 0.6
	n := len(s.amounts)
	return s.grows(0) && s.grows(1) && s.slope(0) >= slowest*s.slope(1) && s.amounts[n-1] > s.amounts[n-2]
}

// Suspect reports whether it is linear, and has grown by enough to be worth more repeats.
func (s *Series) Suspect() bool { return s.Linear() && s.Total() >= scales[s.Resource].telling/16 }

// Telling reports whether it is linear, and has grown by more than a warm-up does.
func (s *Series) Telling() bool { return s.Linear() && s.Total() >= scales[s.Resource].telling }

// Unbounded reports whether it is linear beyond any likely bound.
func (s *Series) Unbounded() bool {
	return s.Linear() && (s.Total() >= scales[s.Resource].beyond || s.Resource == transcript.Heap && s.count() >= manyRepeats)
}

// Growth sums the series up.
func (s *Series) Growth() transcript.Growth {
	return transcript.Growth{Resource: s.Resource, Linear: s.Linear(), Each: s.slope(0), Repeats: s.count(), Total: s.Total()}
}

// Subjects names the requests of a case in the words of keys. It reports false if one calls a tool that may be meant to store something.
func Subjects(p *profile.Profile, c *testcase.Case) (words []string, storesNothing bool) {
	for _, step := range c.Steps {
		if step.Verb != testcase.Send && step.Verb != testcase.Call {
			continue
		}
		word := step.Method
		if step.Verb == testcase.Send && step.Method == "tools/call" {
			params, err := jsontree.Parse(step.Data)
			if err != nil {
				return nil, false
			}
			tool := p.Tool(params.Get("name").Str())
			if tool == nil || !tool.ReadOnly {
				return nil, false
			}
			word = "tool:" + tool.Name
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words, true
}
