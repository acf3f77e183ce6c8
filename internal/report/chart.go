package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A chart is coverage over time, drawn in a square of 100 units that the page stretches.
type chart struct {
	Path string
	// Top and Seconds are the ends of the axes, which both start at zero.
	Top     int64
	Seconds float64
	// Covered was first reached at LastGain.
	Covered  int64
	LastGain float64
}

// newChart returns nil for a target with no samples.
func newChart(t TargetResult) *chart {
	if len(t.Coverage) == 0 {
		return nil
	}
	samples := slices.SortedStableFunc(slices.Values(t.Coverage), func(a, b Sample) int { return cmp.Compare(a.Seconds, b.Seconds) })
	peak := slices.MaxFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Covered, b.Covered) })
	c := &chart{
		Top:      roundUp(peak.Covered),
		Seconds:  max(t.Seconds, samples[len(samples)-1].Seconds),
		Covered:  int64(peak.Covered),
		LastGain: peak.Seconds,
	}
	// Steps, since nothing is known of the time between samples.
	var path strings.Builder
	path.WriteString("M0 100")
	last := ""
	for _, s := range samples {
		if y := fmt.Sprintf("%.1f", 100-100*float64(s.Covered)/float64(c.Top)); y != last {
			fmt.Fprintf(&path, "H%.1fV%s", 100*s.Seconds/max(c.Seconds, 1e-9), y)
			last = y
		}
	}
	c.Path = path.String() + "H100"
	return c
}

// roundUp returns a round number a little above n.
func roundUp(n int) int64 {
	step := max(int64(math.Pow10(len(fmt.Sprint(n))-1))/2, 1)
	return (int64(max(n, 0))/step + 1) * step
}
