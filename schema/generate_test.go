package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type random struct{ *rand.PCG }

func (r random) Byte() byte { return byte(r.Uint64()) }

func seeded(seed uint64) Source { return random{rand.NewPCG(seed, 0)} }

type script []byte

func (s *script) Byte() byte {
	if len(*s) == 0 {
		return 0
	}
	b := (*s)[0]
	*s = (*s)[1:]
	return b
}

func scripted(data []byte) Source { return (*script)(&data) }

func mustCompile(t testing.TB, doc string) *Schema {
	t.Helper()
	s, err := Compile([]byte(doc))
	if err != nil {
		t.Fatalf("%.200s: %v", doc, err)
	}
	return s
}

const calculator = `{"type":"object","required":["op"],"properties":{
	"op":{"type":"string","description":"One of add, sub, mul or div."},
	"a":{"type":"number"},"b":{"type":"number"},"n":{"type":"integer"}}}`

func TestSmallestValues(t *testing.T) {
	call := For(Rev20260728).Method(Client, "tools/call")
	for _, test := range []struct {
		schema *Schema
		want   string
	}{
		{mustCompile(t, calculator), `{"op":""}`},
		{mustCompile(t, `{"type":["null","array"]}`), `[]`},
		{mustCompile(t, `{"anyOf":[{"type":"null"},{"type":"integer","exclusiveMinimum":4}]}`), `5`},
		{mustCompile(t, `{"type":"integer","maximum":-3,"multipleOf":2}`), `-4`},
		{mustCompile(t, `{"type":"string","pattern":"^[A-Z]{2}-\\d+$"}`), `"AA-1"`},
		{mustCompile(t, awkward["recursion first"]), `0`},
		{For(Rev20250618).Method(Client, "ping").Params(), `{}`},
		{
			For(Rev20250618).Method(Client, "initialize").Params(),
			`{"capabilities":{},"clientInfo":{"name":"","version":""},"protocolVersion":"2025-06-18"}`,
		},
		{
			For(Rev20251125).Definition("CreateMessageResult"),
			`{"content":{"text":"","type":"text"},"model":"","role":"user"}`,
		},
		{
			call.Params(),
			`{"_meta":{"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/protocolVersion":"2026-07-28"},"name":""}`,
		},
		{call.Result(), `{"content":[],"resultType":"complete"}`},
		{For(Rev20260728).Definition("InputRequiredResult"), `{"resultType":"input_required"}`},
	} {
		g := Generator{Source: scripted(nil), Words: []string{"word"}, Numbers: []int64{7}}
		if got := string(g.Valid(test.schema)); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestThreeArgumentsLineUp(t *testing.T) {
	for name, doc := range map[string]string{
		"description": calculator,
		"enum":        strings.Replace(calculator, `"description":"One of add, sub, mul or div."`, `"enum":["add","sub","mul","div"]`, 1),
		"words":       strings.Replace(calculator, "One of add, sub, mul or div.", "", 1),
	} {
		s, g := mustCompile(t, doc), Generator{Source: seeded(1)}
		if name == "words" {
			g.Words = strings.Fields("add sub mul div mod pow op calc result unknown")
		}
		hits := 0
		for range 20000 {
			args := struct {
				Op   string
				B, N float64
			}{B: 1}
			if err := json.Unmarshal(g.Valid(s), &args); err != nil {
				t.Fatal(err)
			}
			if args.Op == "div" && args.B == 0 && args.N > 100 {
				hits++
			}
		}
		if hits < 10 {
			t.Errorf("%s: %d hits in 20000 draws, want one in 2000 or better", name, hits)
		}
	}
}

func TestReach(t *testing.T) {
	for _, test := range []struct {
		schema   string
		boundary bool
		want     []string
	}{
		{`{"type":"integer"}`, false, []string{"0", "-1", "4241", "4242", "4243", "2147483648", "9007199254740993"}},
		{`{"type":"integer","minimum":3,"maximum":900,"default":77}`, false, []string{"3", "900", "77"}},
		{`{"type":"string"}`, false, []string{`""`, `"magic"`, "\"a\u2028\"", `"\u0000"`, `"😀"`}},
		{`{"type":"string","description":"Use 'very fast' or \"slow\"; the user's choice","examples":["e"]}`, false, []string{`"very fast"`, `"slow"`, `"e"`}},
		{`{"type":"number","exclusiveMinimum":0,"maximum":1}`, true, []string{"0.000001", "1", "5e-324"}},
		{`{"type":"string","minLength":1,"maxLength":3}`, true, []string{`"a"`, `"aaa"`, `"😀😀😀"`}},
		{`{"type":"array","items":{"const":1},"minItems":1,"maxItems":4}`, true, []string{"[1]", "[1,1,1,1]"}},
	} {
		s, g := mustCompile(t, test.schema), Generator{Source: seeded(1), Words: []string{"magic"}, Numbers: []int64{4242}}
		draw := g.Valid
		if test.boundary {
			draw = g.Boundary
		}
		seen := map[string]bool{}
		for range 2000 {
			seen[string(draw(s))] = true
		}
		for _, want := range test.want {
			if !seen[want] {
				t.Errorf("%s never gave %s", test.schema, want)
			}
		}
	}
}

func TestOptionalMembersAreUsuallyPresent(t *testing.T) {
	s, g, present := mustCompile(t, calculator), Generator{Source: seeded(1)}, 0
	for range 1000 {
		present += bytes.Count(g.Valid(s), []byte(`"n":`))
	}
	if present < 550 || present > 700 {
		t.Errorf("present in %d of 1000 values, want about 600", present)
	}
}

func TestOneByteChangesOneMember(t *testing.T) {
	s, rng := mustCompile(t, calculator), rand.New(rand.NewPCG(1, 0))
	members := func(data []byte) (m map[string]json.RawMessage) {
		g := Generator{Source: scripted(data)}
		if err := json.Unmarshal(g.Valid(s), &m); err != nil {
			t.Fatal(err)
		}
		return m
	}
	spills := 0
	for range 1000 {
		data := make([]byte, 16)
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		before := members(data)
		data[rng.IntN(9)] = byte(rng.Uint32())
		after, changed := members(data), 0
		for _, name := range []string{"op", "a", "b", "n"} {
			if !bytes.Equal(before[name], after[name]) {
				changed++
			}
		}
		if changed > 1 {
			spills++
		}
	}
	if spills > 20 {
		t.Errorf("%d of 1000 changes spread to a second member", spills)
	}
}

func TestHint(t *testing.T) {
	s := mustCompile(t, `{"required":["list"],"properties":{"list":{"type":"array","minItems":1,
		"items":{"oneOf":[{"required":["id","n"],"properties":{"id":{"type":"string"},"n":{"type":"integer"}}}]}}}}`)
	var asked []string
	g := Generator{Source: scripted(nil), Hint: func(path []string) []byte {
		asked = append(asked, strings.Join(path, "."))
		if path[len(path)-1] == "id" {
			return []byte("5")
		}
		return nil
	}}
	if got, want := string(g.Valid(s)), `{"list":[{"id":5,"n":0}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := []string{"list", "list.id", "list.n"}; !slices.Equal(asked, want) {
		t.Errorf("asked for %q, want %q", asked, want)
	}
}

func TestDefects(t *testing.T) {
	s := mustCompile(t, `{"type":"object","required":["ns"],"additionalProperties":false,
		"properties":{"ns":{"type":"array","minItems":1,"items":{"type":"integer","maximum":9}}}}`)
	got := map[string]string{}
	for kind := range byte(len(spoilers)) {
		g := Generator{Source: scripted([]byte{kind})}
		value, d, _ := g.Defective(s)
		got[d.Kind+" "+d.Path] = string(value)
	}
	want := map[string]string{
		"dropped ns":            `{}`,
		"null ns":               `{"ns":null}`,
		"retyped ns.*":          `{"ns":["a"]}`,
		"duplicated ns":         `{"ns":[0],"ns":[0]}`,
		"recased ns":            `{"Ns":[0]}`,
		"null-item ns.*":        `{"ns":[0,null]}`,
		"out-of-range ns.*":     `{"ns":[10]}`,
		"unexpected unexpected": `{"ns":[0],"unexpected":1}`,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if value, _, ok := new(Generator).Defective(mustCompile(t, `true`)); ok {
		t.Errorf("got %s for a schema that allows anything", value)
	}
}

// layers returns a schema of n definitions, each written by link in terms of the next.
func layers(n int, link, last string) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, `"d%d":%s,`, i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":%s}}`, defs.String(), n, last)
}

var hostile = map[string]string{
	"many items":       `{"type":"array","minItems":1000000000,"items":{"type":"array","minItems":1e300}}`,
	"many unique":      `{"type":"array","minItems":1000000000,"uniqueItems":true}`,
	"many members":     `{"type":"object","minProperties":1000000000}`,
	"long string":      `{"type":"string","minLength":1000000000}`,
	"long strings":     `{"type":"array","minItems":1000,"items":{"type":"string","minLength":200000,"pattern":"b$"}}`,
	"long pattern":     `{"type":"array","minItems":100000,"items":{"type":"string","pattern":"^(.{1000}x*)+$"}}`,
	"huge bounds":      `{"type":"integer","minimum":1e9999999,"multipleOf":1e-9999999}`,
	"no end":           `{"type":"object","required":["a","b"],"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}}}`,
	"no end, branched": `{"anyOf":[{"required":["a"],"properties":{"a":{"$ref":"#"}}},{"required":["b"],"properties":{"b":{"$ref":"#"}}}]}`,
	"doubling members": layers(28, `{"required":["a","b"],"properties":{"a":NEXT,"b":NEXT}}`, `{}`),
	"doubling allOf":   layers(28, `{"allOf":[NEXT,NEXT]}`, `{"enum":[1,2]}`),
	"doubling oneOf":   layers(28, `{"oneOf":[NEXT,NEXT]}`, `{"type":"string"}`),
	"doubling by item": `{"type":"array","minItems":1,"oneOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`,
	"crossed unions":   layers(28, `{"anyOf":[{"minimum":1},{"minimum":2},{"minimum":3}],"allOf":[NEXT]}`, `{"type":"integer","maximum":0}`),
	"contradiction":    `{"not":{}}`,
	"false":            `false`,
}

// exercise checks what must hold for any schema at all.
func exercise(t *testing.T, s *Schema, source Source) {
	t.Helper()
	g := Generator{Source: source}
	values := [][]byte{g.Valid(s), g.Boundary(s)}
	if value, d, ok := g.Defective(s); ok {
		if s.Validate(value) == nil {
			t.Errorf("%.200s passes despite %v", value, d)
		}
		values = append(values, value)
	}
	for _, value := range values {
		if !json.Valid(value) || len(value) > 4*hardSize {
			t.Errorf("got %d bytes, want JSON of bounded size: %.200s", len(value), value)
		}
	}
}

func TestHostileSchemasEnd(t *testing.T) {
	for name, doc := range hostile {
		t.Run(name, func(t *testing.T) {
			s := mustCompile(t, doc)
			exercise(t, s, scripted(nil))
			exercise(t, s, seeded(1))
		})
	}
}

func FuzzCompile(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(awkward)) {
		f.Add(awkward[name], []byte(name))
	}
	f.Fuzz(func(t *testing.T, doc string, decisions []byte) {
		if s, err := Compile([]byte(doc)); err == nil {
			exercise(t, s, scripted(decisions))
		}
	})
}
