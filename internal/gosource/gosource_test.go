package gosource

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

func TestFuzzFunctions(t *testing.T) {
	dir := testkit.Module(t, "testdata/project.txt")
	got, err := FuzzFunctions(t.Context(), dir, []string{"./good/...", "./helper"}, []string{"-tags=extra"})
	if err != nil {
		t.Fatal(err)
	}
	want := []Package{
		{"m.test/good/a", filepath.Join(dir, "good", "a"), "m.test", []string{"FuzzDirect", "FuzzExternal", "FuzzInterface", "FuzzLocalHelper", "FuzzTable"}, dir, nil},
		{"m.test/good/tagged", filepath.Join(dir, "good", "tagged"), "m.test", []string{"FuzzTagged"}, dir, nil},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestErrors(t *testing.T) {
	dir := testkit.Module(t, "testdata/project.txt")
	for patterns, want := range map[string]string{
		"./absent":             "./absent",
		"./empty/...":          "./empty/... matches no packages",
		"./helper ./empty/...": "./empty/... matches no packages",
		"good/a/a_test.go":     "is a file",
		"./bad/types":          "undefined: missing",
		"./bad/dependency":     "undefined: gone",
		"./bad/imports":        "m.test/nowhere",
	} {
		_, err := FuzzFunctions(t.Context(), dir, strings.Fields(patterns), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", patterns, err, want)
		}
	}
}
