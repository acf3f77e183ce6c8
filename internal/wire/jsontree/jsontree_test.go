package jsontree_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

func standard(t rapid.TB, text string) (v any) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

// checkAgreement compares with encoding/json: the verdict, and the meaning in each style.
func checkAgreement(t rapid.TB, text string) {
	t.Helper()
	v, err := jsontree.Parse(text)
	opaque, duplicates := false, false
	v.Walk(func(v *jsontree.Value) {
		opaque = opaque || v.Kind == jsontree.Opaque
		for key, member := range v.Members() {
			duplicates = duplicates || v.Get(key) != member
		}
	})
	if opaque { // only its brackets are checked
		return
	}
	if valid := json.Valid([]byte(text)); valid != (err == nil) {
		t.Fatalf("%q: valid is %v, but the error is %v", text, valid, err)
	}
	if err != nil || !utf8.ValidString(text) {
		return
	}
	for _, style := range []jsontree.Style{{}, {Gap: " \n"}, {Escaped: true}, {Reversed: !duplicates}} {
		if written := v.Format(style); !reflect.DeepEqual(standard(t, written), standard(t, text)) {
			t.Fatalf("%q in style %+v is %q", text, style, written)
		}
	}
}

var scalars = []string{
	"null", "true", "false", "0", "-0", "1.50", "1E+2", "9007199254740993", "1e9999999",
	`""`, `"é𝄞"`, `"\ud834\udd1e"`, `"\ud800"`, `"\"\\\/\n\u0000"`,
}

func document(t *rapid.T, depth int) string {
	shape := rapid.IntRange(0, min(depth, 2)).Draw(t, "shape")
	if shape == 0 {
		return rapid.SampledFrom(scalars).Draw(t, "scalar")
	}
	items := make([]string, rapid.IntRange(0, 3).Draw(t, "items"))
	for i := range items {
		if items[i] = document(t, depth-1); shape == 2 {
			items[i] = rapid.SampledFrom([]string{`"a":`, `"a/~b" : `, `"":`, `"\u00e9":`}).Draw(t, "key") + items[i]
		}
	}
	if shape == 2 {
		return "{" + strings.Join(items, ",") + "}"
	}
	return "[ " + strings.Join(items, ",\n") + "]"
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		text := document(t, 4)
		checkAgreement(t, text)
		stray := rapid.SampledFrom(strings.Split("|,|0|-|.|e|\"|\\|]|}|:|\t|\x00|\xff", "|")).Draw(t, "stray")
		for i := range len(text) {
			checkAgreement(t, text[:i]+stray+text[i+1:])
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a":[` + strings.Join(scalars, ",") + `],"a":{}}`)
	f.Fuzz(func(t *testing.T, text string) { checkAgreement(t, text) })
}

func TestKeepsWhatWasWritten(t *testing.T) {
	const text = `{"b":1.50,"a":"\u0041","b":1e2}`
	v := jsontree.MustParse(text)
	if v.String() != text || v.Get("b").Source() != "1.50" || v.Get("a").Str() != "A" {
		t.Errorf("got %s", v)
	}
}

func TestDeepNestingIsOpaque(t *testing.T) {
	const depth = 1_000_000
	text := strings.Repeat("[", depth) + `"]"` + strings.Repeat("]", depth)
	v := jsontree.MustParse(text)
	if n := len(v.Places()); n != jsontree.MaxDepth || v.String() != text {
		t.Errorf("%d places, written back the same: %v", n, v.String() == text)
	}
	if _, err := jsontree.Parse(text[:len(text)-1]); err == nil {
		t.Error("a bracket is missing, and there is no error")
	}
}

func TestAWideValueIsOpaqueAndItsMessageIsKept(t *testing.T) {
	for _, wide := range []string{"[" + strings.Repeat("0,", 600_000) + "0]", "{" + strings.Repeat(`"":0,`, 600_000) + `"":0}`} {
		text := `{"result":` + wide + `,"id":7}`
		v := jsontree.MustParse(text)
		if !v.Get("result").Is(jsontree.Opaque) || v.Get("id").Source() != "7" || v.String() != text {
			t.Errorf("%.20s: %d places, written back the same: %v", wide, len(v.Places()), v.String() == text)
		}
	}
}

func TestPaths(t *testing.T) {
	v := jsontree.MustParse(`{"a/b":[1,{"~":2}],"c":3}`)
	for _, place := range v.Places() {
		if found, ok := v.Find(place.Path, false); !ok || found != place {
			t.Errorf("%s leads to %+v", place.Path, found)
		}
	}
	for _, path := range []string{"a~1b/2", "a~1b/-1", "c/d"} {
		if _, ok := v.Find(path, true); ok {
			t.Errorf("%s is found", path)
		}
	}
	made, _ := v.Find("d/e", true)
	made.Replace(jsontree.NewString("new"))
	first, _ := v.Find("a~1b/0", false)
	first.Remove()
	if want := `{"a/b":[{"~":2}],"c":3,"d":{"e":"new"}}`; v.String() != want {
		t.Errorf("got %s, want %s", v, want)
	}
}
