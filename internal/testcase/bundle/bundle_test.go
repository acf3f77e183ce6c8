package bundle_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func sample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.cases")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFormat1OpensHoweverItIsSaved(t *testing.T) {
	forms := testkit.AsSaved(sample(t))
	forms["as written"] = []byte(sample(t))
	for name, data := range forms {
		files, err := bundle.Parse("v1.cases", data)
		if err != nil || len(files) != 2 {
			t.Fatalf("%s: got %d cases, %v", name, len(files), err)
		}
		if first, second := files[0], files[1]; first.Steps[0].Verb != testcase.Cancel || first.Comment != "A comment." || second.Target != schema.Client || len(second.Steps) != 2 {
			t.Errorf("%s: got\n%s%s", name, first.Text(), second.Text())
		}
	}
}

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var cases []*testcase.Case
	for range 200 {
		cases = append(cases, testcase.Random(r, schema.Server), testcase.Random(r, schema.Client))
	}
	cases[0].Comment = "== end\n  == other"
	files, err := bundle.Parse("all", bundle.Format(cases))
	if err != nil || len(files) != len(cases) {
		t.Fatalf("got %d cases, %v", len(files), err)
	}
	for i, f := range files {
		if f.Hash() != cases[i].Hash() {
			t.Errorf("got\n%swant\n%s", f.Text(), cases[i].Text())
		}
	}
}

func TestRefusals(t *testing.T) {
	text := sample(t)
	for want, bad := range map[string]string{
		"b:1: format 2 is newer": strings.Replace(text, "corpus format 1", "corpus format 2", 1),
		"b:1: not a corpus":      "hello\n" + text,
		"b:1: truncated":         "",
		"b:17: truncated":        strings.TrimSuffix(text, "== end\n"),
		"b:17: unknown step":     strings.Replace(text, "reply", "answer", 1),
		"b:19: text after":       text + "more\n",
		"b:2: want a line":       strings.Replace(text, "== ", "", 1),
	} {
		if _, err := bundle.Parse("b", []byte(bad)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
