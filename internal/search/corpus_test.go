package search

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func sending(method string) *testcase.Case {
	return &testcase.Case{Target: schema.Server, Revision: schema.Rev20251125, Steps: []testcase.Step{{Method: method}}}
}

func picks(c *corpus) map[string]int {
	counts, r := map[string]int{}, rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		counts[c.pick(r).drawn.Steps[0].Method]++
	}
	return counts
}

func TestOnlyNewFeaturesKeepACase(t *testing.T) {
	var c corpus
	for _, result := range []trial.Result{{Edges: []uint32{0, 1}}, {Edges: []uint32{1}}, {Kinds: []string{"a"}}, {Kinds: []string{"a"}}, {}} {
		c.add(sending("ping"), result, 1)
	}
	if c.size != 2 {
		t.Errorf("%d cases are kept, want 2", c.size)
	}
}

func TestAMethodWithManyCasesDoesNotTakeOver(t *testing.T) {
	var c corpus
	c.add(sending("ping"), trial.Result{Edges: []uint32{0}}, 1)
	for edge := range uint32(100) {
		c.add(sending("tools/list"), trial.Result{Edges: []uint32{1 + edge}}, 1)
	}
	if n := picks(&c)["ping"]; n < 300 {
		t.Errorf("ping gets %d of 3000 picks", n)
	}
}

func TestCheapCasesArePickedMore(t *testing.T) {
	var c corpus
	c.add(sending("ping"), trial.Result{Edges: []uint32{0}}, 10)
	c.add(sending("tools/list"), trial.Result{Edges: []uint32{1}}, 50)
	if counts := picks(&c); counts["ping"] < 3*counts["tools/list"] || counts["tools/list"] == 0 {
		t.Errorf("got %v", counts)
	}
}

func TestABanEndsAndGrows(t *testing.T) {
	b := bans{}
	b.impose("send ping", 0, false)
	first := b["send ping"].until
	if !slices.Equal(b.inForce(first-1), []string{"send ping"}) || b.inForce(first) != nil {
		t.Errorf("the first ban is not in force until turn %d", first)
	}
	if b.impose("send ping", first, false); b["send ping"].until != 3*first {
		t.Errorf("the second ban lasts until turn %d", b["send ping"].until)
	}
}

func TestTheCorpusOfGosEngineIsCarriedOver(t *testing.T) {
	dir := t.TempDir()
	if err := store.WriteGoInputs(filepath.Join(dir, "FuzzIt"), [][]byte{sending("ping").Encode()}); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "a.txt"), sending("tools/list").Text(), 0o666); err != nil {
		t.Fatal(err)
	}
	var methods []string
	for _, c := range earlierCorpus(dir, schema.Server) {
		methods = append(methods, c.Steps[0].Method)
	}
	if slices.Sort(methods); !slices.Equal(methods, []string{"ping", "tools/list"}) {
		t.Errorf("got %q", methods)
	}
}
