package growth_test

import (
	"math"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/growth"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func TestSparseSeries(t *testing.T) {
	for last, want := range map[int64]bool{21 << 20: false, 30 << 20: true} {
		s := growth.Series{Resource: transcript.Heap, Sparse: true}
		s.Add(4, 10<<20)
		s.Add(33, 21<<20)
		if s.Add(500, last); s.Suspect() != want {
			t.Errorf("got %+v, want a suspect: %v", s.Growth(), want)
		}
	}
}

func TestSeries(t *testing.T) {
	const kib, mib = 1 << 10, 1 << 20
	for _, test := range []struct {
		name     string
		resource transcript.Resource
		held     func(repeats int) int
		leaks    bool
	}{
		{"small leak", transcript.Heap, func(n int) int { return 20*mib + n*2*kib }, true},
		{"leak behind a warm-up", transcript.Heap, func(n int) int { return min(n, 100)*50*kib + n*4*kib }, true},
		{"leak among garbage", transcript.Resident, func(n int) int { return n*mib + n%7*mib }, true},
		{"children", transcript.Children, func(n int) int { return n }, true},
		{"cache of 10,000 entries", transcript.Heap, func(n int) int { return min(n, 10_000) * 10 * kib }, false},
		{"warm-up", transcript.Heap, func(n int) int { return int(math.Sqrt(float64(n))) * 200 * kib }, false},
		{"garbage", transcript.Resident, func(n int) int { return min(n*100*kib, 300*mib) }, false},
		{"pool", transcript.Sockets, func(n int) int { return min(n, 256) }, false},
		{"counter for each request", transcript.Heap, func(n int) int { return n * 100 }, false},
	} {
		s := growth.Series{Resource: test.resource}
		for n := growth.Next(0); n < 100_000; n = growth.Next(n) {
			if s.Add(n, int64(test.held(n))); s.Level() || s.Unbounded() {
				break
			}
		}
		if s.Unbounded() != test.leaks {
			t.Errorf("%s: got %+v, want a leak: %v", test.name, s.Growth(), test.leaks)
		}
	}
}
