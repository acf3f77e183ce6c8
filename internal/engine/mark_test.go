package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestMarkChangesNoCaseAndNoMutantKeepsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		input := testcase.Random(r, schema.Server).Encode()
		marked := mark(input)
		if got, want := testcase.Decode(marked, schema.Server), testcase.Decode(input, schema.Server); got.Hash() != want.Hash() {
			t.Fatalf("marked:\n%s\nwant:\n%s", got.Text(), want.Text())
		}
		if isMarked(input) || !isMarked(marked) {
			t.Fatalf("%q is marked: %v; with its mark: %v", input, isMarked(input), isMarked(marked))
		}
		if marked[r.IntN(len(marked))] ^= 1 << r.IntN(8); isMarked(marked) {
			t.Fatalf("the mutant %q is marked", marked)
		}
	}
}
