package testcase

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestMutationReachesEachKindOfChange(t *testing.T) {
	withJSON := func(verb Verb, method, data string) *Case {
		return &Case{Target: schema.Client, Revision: schema.Rev20251125, Steps: []Step{{Verb: verb, Method: method, Form: JSON, Data: data}}}
	}
	list := withJSON(Reply, "tools/list", `{"tools":[{"name":"echo","inputSchema":{"type":"object","properties":{"b":{"type":"string"}}}}]}`)
	donor := withJSON(Send, "notifications/message", `{"level":"donated"}`)
	before := list.Hash()

	var mutants strings.Builder
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		mutant := Mutate(r, list, donor)
		text := mutant.Text()
		if again, err := Parse("mutant", text); err != nil || again.Hash() != mutant.Hash() {
			t.Fatalf("a mutant does not survive being saved (%v):\n%s", err, text)
		}
		mutants.Write(text)
	}
	if list.Hash() != before {
		t.Error("the parent has changed")
	}
	for kind, pattern := range map[string]string{
		"null in a list":           `"tools":\[null\]`,
		"another type":             `"name":\[\]`,
		"a lone surrogate":         `"name":"e\\ud800cho"`,
		"a combinator, at depth":   `"b":\{"type":"string","anyOf":\[`,
		"a reference":              `"\$ref":"#`,
		"a null subschema":         `"items":null`,
		"a keyword of wrong type":  `"(required|enum|allOf)":(0|true|null|"a")`,
		"a step of another case":   `send notifications/message \{"level":"donated"\}`,
		"a value of another case":  `"name":"donated"`,
		"another protocol version": `revision 2026-07-28`,
	} {
		if !regexp.MustCompile(pattern).MatchString(mutants.String()) {
			t.Errorf("no mutant has %s", kind)
		}
	}
}
