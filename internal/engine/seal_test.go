package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestSealChangesNoCaseAndNoMutantKeepsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		input := testcase.Random(r, schema.Server).Encode()
		marked := seal(input)
		if got, want := testcase.Decode(marked, schema.Server), testcase.Decode(input, schema.Server); got.Hash() != want.Hash() {
			t.Fatalf("sealed:\n%s\nwant:\n%s", got.Text(), want.Text())
		}
		if sealed(input) || !sealed(marked) {
			t.Fatalf("%q is sealed: %v; with its seal: %v", input, sealed(input), sealed(marked))
		}
		if marked[r.IntN(len(marked))] ^= 1 << r.IntN(8); sealed(marked) {
			t.Fatalf("the mutant %q is sealed", marked)
		}
	}
}
