package textsafe

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestEscaping(t *testing.T) {
	for _, tt := range []struct{ in, line, block string }{
		{`é 世 "it's" \`, `é 世 "it's" \`, `é 世 "it's" \`},
		{"a\n\tb\r", `a\n\tb\r`, "a\n\tb\\r"},
		{"\x1b[2J\x00", `\x1b[2J\x00`, `\x1b[2J\x00`},
		{"\u202e\u009b\ufeff", `\u202e\u009b\ufeff`, `\u202e\u009b\ufeff`},
		{"\xff\ufffd", "\\xff\ufffd", "\\xff\ufffd"},
	} {
		if line, block := Line(tt.in), Block(tt.in); line != tt.line || block != tt.block {
			t.Errorf("%q: got %q and %q, want %q and %q", tt.in, line, block, tt.line, tt.block)
		}
	}
}

func TestLineIsPrintableAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Line(rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) || Line(got) != got {
			t.Fatalf("got %q", got)
		}
	})
}

func TestClip(t *testing.T) {
	for limit, want := range map[int]string{0: "… (5 bytes)", 2: "a… (5 bytes)", 4: "a世… (5 bytes)", 5: "a世b"} {
		if got := Clip("a世b", limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestCommand(t *testing.T) {
	got := Command("run", "--case=a/b.txt", "", "a b", "it's", "a$b", "*")
	if want := `run --case=a/b.txt '' 'a b' 'it'\''s' 'a$b' '*'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
