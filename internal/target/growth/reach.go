package growth

import "github.com/mcpfuzz/mcpfuzz/internal/transcript"

// WouldBeUnbounded reports whether it is linear, and at that rate passes any likely bound in so many times the repeats.
func (s *Series) WouldBeUnbounded(times float64) bool {
	repeats := times * float64(s.count())
	total := float64(s.Total()) + s.slope(0)*(repeats-float64(s.count()))
	return s.Telling() && (total >= float64(scales[s.Resource].beyond) || s.Resource == transcript.Heap && repeats >= manyRepeats)
}
