package growth

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func TestWouldBeUnbounded(t *testing.T) {
	for _, test := range []struct {
		each, cache int64
		want        bool
	}{{24 << 10, 1 << 40, true}, {8 << 10, 1 << 40, false}, {100 << 10, 100 << 20, false}} {
		s := &Series{Resource: transcript.Heap}
		for n := Next(0); n < 6000; n = Next(n) {
			s.Add(n, min(int64(n)*test.each, test.cache))
		}
		if s.Unbounded() || s.WouldBeUnbounded(3) != test.want {
			t.Errorf("%+v: unbounded %v, and in three times the repeats %v", test, s.Unbounded(), s.WouldBeUnbounded(3))
		}
	}
}
