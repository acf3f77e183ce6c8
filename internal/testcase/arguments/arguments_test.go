package arguments

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func textResult(text string) *jsontree.Value {
	return jsontree.MustParse(`{"content":[{"type":"text","text":` + jsontree.Quote(text) + "}]}")
}

func TestReferences(t *testing.T) {
	h := History{
		{Source: "add", Arguments: jsontree.MustParse(`{"title":"first"}`), Result: textResult("Added note 17.")},
		{Source: "add", Arguments: jsontree.MustParse(`{"title":"second"}`), Result: textResult(`{"notes":[{"id":"x"},{"id":"y"}]}`)},
		{Source: "add", Error: "no"},
	}
	for reference, want := range map[string]string{
		"${add arguments/title}":                         `"second"`,
		"${add~2 arguments/title}":                       `"first"`,
		"${add~2 result/content/0/text/@2/@number}":      `17`,
		"note://${add result/content/0/text/notes/3/id}": `"note://y"`,
		"${add result/content/0/text/notes/0/id}":        `"no-such-value"`,
		"${get result/id}":                               `"no-such-value"`,
		"${HOME}":                                        `"${HOME}"`,
	} {
		v := jsontree.NewString(reference)
		if h.Resolve(v, func(text string) bool { return text != "x" }); v.String() != want {
			t.Errorf("%s: got %s, want %s", reference, v, want)
		}
	}
}

// filled counts the values that an argument gets in 200 seeded draws, after a call of create_note.
func filled(p *profile.Profile, name, declaration string, result *jsontree.Value) map[string]int {
	input := `{"type":"object","required":["` + name + `"],"properties":{"` + name + `":` + declaration + "}}"
	tool, counts := &profile.Tool{Name: "use", Input: []byte(input)}, map[string]int{}
	compiled, _ := tool.Schemas()
	for seed := range uint64(200) {
		f := Filler{Profile: p, Tool: tool, History: History{{Source: "create_note", Result: result}}, Rand: rand.New(rand.NewPCG(seed, 0))}
		f.Generate = func() *jsontree.Value { return jsontree.MustParse(string((&schema.Generator{}).Valid(compiled))) }
		v := f.Arguments(Filled)
		f.History.Resolve(v, func(string) bool { return true })
		counts[v.Get(name).String()]++
	}
	return counts
}

func TestValuesThatGetIn(t *testing.T) {
	p := &profile.Profile{Files: []string{"README.md"}, Values: map[string][]string{"apikey": {`"k.example.com"`}}}
	for _, tt := range []struct {
		name, declaration string
		result            *jsontree.Value
		want              string
	}{
		{"noteId", `{"type":"string"}`, jsontree.MustParse(`{"structuredContent":{"title":"a","id":"f3a9"}}`), `"f3a9"`},
		{"id", `{"type":"string"}`, textResult(`{"note":{"title":"a","id":"f3a9"}}`), `"f3a9"`},
		{"note_id", `{"type":"integer"}`, textResult("The note was created as #41, and is empty."), `41`},
		{"unit", `{"type":"string","description":"A unit, e.g. kelvin"}`, nil, `"kelvin"`},
		{"path", `{"type":"string"}`, nil, `"README.md"`},
		{"api_key", `{"type":"string"}`, nil, `"k.example.com"`},
	} {
		if counts := filled(p, tt.name, tt.declaration, tt.result); counts[tt.want] < 80 {
			t.Errorf("%s gets %s too seldom: %v", tt.name, tt.want, counts)
		}
	}
}

func TestAResultNeverSuppliesAHostAPathOrACommand(t *testing.T) {
	result := jsontree.MustParse(`{"structuredContent":{"url":"https://example.com/","path":"/etc/passwd","command":"word","peer":"word"}}`)
	for name, declaration := range map[string]string{
		"url": `{"type":"string"}`, "command": `{"type":"string"}`, "peer": `{"type":"string","format":"hostname"}`,
		"peers": `{"type":"array","minItems":1,"items":{"anyOf":[{"type":"string","format":"hostname"}]}}`,
	} {
		for value := range filled(&profile.Profile{}, name, declaration, result) {
			if !strings.Contains(value, ".invalid") && !strings.Contains(value, "no-such-") {
				t.Errorf("%s gets %s", name, value)
			}
		}
	}
	if counts := filled(&profile.Profile{}, "path", `{"type":"string"}`, result); counts[`"/etc/passwd"`] > 0 {
		t.Errorf("path gets %v", counts)
	}
}

func TestMentioned(t *testing.T) {
	for text, want := range map[string][]string{
		"Unknown unit. Must be one of: kg, lb or oz": {"kg", "lb", "oz"},
		"No such table. Did you mean users?":         {"users"},
		"Use 'asc' to sort upwards":                  {"asc"},
	} {
		got := Mentioned(text)
		if slices.ContainsFunc(want, func(value string) bool { return !slices.Contains(got, value) }) {
			t.Errorf("%s: got %q, want %q among them", text, got, want)
		}
	}
}
