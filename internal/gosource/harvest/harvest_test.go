package harvest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func module(t *testing.T, archive string) string {
	t.Helper()
	t.Setenv("GOWORK", "off")
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

const goMod = "-- go.mod --\nmodule m.test\ngo 1.25\n"

func TestRanksAndReach(t *testing.T) {
	dir := module(t, goMod+`require lib.test v0.0.0
replace lib.test => ./lib
-- a.go --
package a

import (
	"slices"
	"strings"

	"lib.test"
	"m.test/v2modes"
)

type args struct {
	Mode string "tag"
	Sum  [32]byte
}

var formats = []string{"csv", "tsv"}

const loop, back = back, loop

func handle(mode string, n int, m map[string]int) string {
	const local = "pre" + "fix:"
	println("label", "could not open the file", "%d", 7, lib.X)
	switch {
	case mode == modes.Legacy, n == -4242, n > modes.Second, n < 1<<10, float64(n) == 1e6, n == loop:
	case strings.HasPrefix(mode, local), slices.Contains(formats, mode), m["key"] != n:
	}
	switch mode {
	case "open sesame":
	}
	return ""
}
-- a_test.go --
package a_test

import (
	"testing"

	_ "m.test/fixture"
)

func TestA(t *testing.T) { _ = t.Name() == "asserted" }
-- fixture/f.go --
package fixture

import (
	_ "m.test"
	_ "m.test/deep"
)

var table = map[string]bool{"fixture": true}
-- deep/d.go --
package deep

var _ = "deep"
-- v2modes/m.go --
package modes

type Mode string

const Legacy = Mode("legacy")

const (
	First = iota + 500
	Second
)
-- v2modes/m_test.go --
package modes

var _ = "test-of-a-dependency"
-- unrelated/u.go --
package unrelated

var _ = "unrelated"
-- lib/go.mod --
module lib.test
-- lib/l.go --
package lib

const X = "library"
`)
	got, err := Constants(dir)
	words, numbers := got.Words, got.Numbers
	if err != nil {
		t.Fatal(err)
	}
	wantWords := []string{"legacy", "prefix:", "csv", "tsv", "key", "open sesame", "fixture", "pre", "fix:", "label", "deep", "asserted"}
	if !slices.Equal(words, wantWords) {
		t.Errorf("words: got %q, want %q", words, wantWords)
	}
	if want := []int64{-4242, 501, 1024, 1e6, 7, 4242, 1, 10, 500}; !slices.Equal(numbers, want) {
		t.Errorf("numbers: got %d, want %d", numbers, want)
	}
}

func TestLimitKeepsTheBest(t *testing.T) {
	var b strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&b, "var _, _ = \"w%d\", %d\n", i, i)
	}
	got, err := Constants(module(t, goMod+"-- a.go --\npackage a\n"+b.String()+`var _ = s == "last" || n == 4242`))
	words, numbers := got.Words, got.Numbers
	if err != nil || len(words) != maxWords || len(numbers) != maxNumbers {
		t.Fatalf("got %d words, %d numbers, %v", len(words), len(numbers), err)
	}
	if words[0] != "last" || numbers[0] != 4242 {
		t.Errorf("got %q and %d first, want the compared values", words[0], numbers[0])
	}
}

func TestBrokenSource(t *testing.T) {
	got, err := Constants(module(t, goMod+"-- a.go --\npackage a\nvar _ = \"kept\"\nfunc f( {\nvar a, b = 1\nconst c\nfunc"))
	words := got.Words
	if err != nil || !slices.Equal(words, []string{"kept"}) {
		t.Errorf("got %q, %v", words, err)
	}
}

func TestNoPackage(t *testing.T) {
	if _, err := Constants(module(t, goMod)); err == nil || !strings.Contains(err.Error(), "no Go package in") {
		t.Errorf("got %v", err)
	}
}

func TestHarmless(t *testing.T) {
	for _, s := range []string{
		"https://api.example.com", "db://main", "example.com", "Example.COM/x", "localhost", "db:5432", "192.0.2.1", "[2001:db8::1]",
		"/srv/data", `C:\data`, "~/notes", "../up", "a/../../b", "ls -l", "a; b", "$(x)", "reboot",
	} {
		if isHarmless(s) {
			t.Errorf("%q passes", s)
		}
	}
	for _, s := range []string{"legacy", "https://", "user.created", "notes/a.txt", "id:", "v1.2", "open sesame", ";", " "} {
		if !isHarmless(s) {
			t.Errorf("%q is left out", s)
		}
	}
}

func TestConstantsByName(t *testing.T) {
	got, err := Constants(module(t, goMod+`-- a.go --
package a

const percent = "percent"

func f(in Input, req Request, args map[string]any) int {
	kind := req.GetString("operation", "")
	switch kind {
	case "add", "div":
	}
	if in.UnitName == percent && 5 < int(in.Digits) && args["mode"].(string) != "legacy" && len(in.Items) == 3 {
		return 1 / in.B
	}
	return 0
}
`))
	want := map[string][]string{
		"operation": {`"add"`, `"div"`}, "unitname": {`"percent"`}, "digits": {"5", "4", "6"}, "mode": {`"legacy"`}, "b": {"0"},
	}
	if err != nil || !maps.EqualFunc(got.ByName, want, slices.Equal) {
		t.Errorf("ByName = %v, %v; want %v", got.ByName, err, want)
	}
}
