package search

import (
	"strconv"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// dictionaryOf returns a dictionary that has kept one call of a tool with these properties.
func dictionaryOf(properties string, words ...string) *dictionary {
	tool := &profile.Tool{Name: "look", ReadOnly: true, Input: []byte(`{"type":"object","properties":` + properties + `}`)}
	d := &dictionary{profile: &profile.Profile{Catalog: profile.Catalog{Tools: []*profile.Tool{tool}}, Constants: profile.Constants{Words: words}}}
	step := testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: `{"name":"look","arguments":{}}`}
	c := &testcase.Case{Target: schema.Server, Steps: []testcase.Step{step}}
	d.learn(c, c, []uint32{0})
	return d
}

func none(testcase.Step) bool { return false }

func TestNestedComparisonsArePassedInTurn(t *testing.T) {
	var words []string
	for i := range 100 {
		words = append(words, "word"+strconv.Itoa(i))
	}
	d := dictionaryOf(`{"a":{"type":"string"},"b":{"type":"string"},"c":{"type":"string"}}`, words...)
	const tries = 600 // of a million combinations
	for range tries {
		c := d.mutate(&testcase.Case{}, none)
		if c == nil {
			continue
		}
		args, depth := jsontree.MustParse(c.Steps[0].Data).Get("arguments"), 0
		for depth < 3 && args.Get("abc"[depth:depth+1]).Str() == words[20+30*depth] {
			depth++
		}
		if d.learn(c, c, []uint32{uint32(depth)}); depth == 3 {
			return
		}
	}
	t.Errorf("%d tries pass only %d comparisons", tries, len(d.edges)-1)
}

func TestConstantsKeepToSafetyAndTheSchema(t *testing.T) {
	d := dictionaryOf(`{"host":{"type":"string"},"mode":{"type":"string","maxLength":10}}`, "production", "curl", "far_too_long_a_word")
	mutants := 0
	for range 1000 {
		if c := d.mutate(&testcase.Case{}, none); c != nil {
			if mutants++; c.Steps[0].Data != `{"name":"look","arguments":{"mode":"production"}}` {
				t.Fatalf("got %s", c.Steps[0].Data)
			}
		}
	}
	if mutants != 1 || len(d.calls) > 0 {
		t.Errorf("%d mutants, and %d calls that are never given up", mutants, len(d.calls))
	}
}
