package fuzz_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Each of these is downloaded by every user, and may raise a version of theirs.
func TestFewModulesAreImported(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"github.com/AdaLogics/go-fuzz-headers", "github.com/mcpfuzz/mcpfuzz", "github.com/pelletier/go-toml/v2",
		"github.com/santhosh-tekuri/jsonschema/v5", "golang.org/x/mod", "golang.org/x/text",
	}
	if got := slices.Compact(slices.Sorted(slices.Values(strings.Fields(string(out))))); !slices.Equal(got, want) {
		t.Errorf("package fuzz imports the modules\n%q, want\n%q", got, want)
	}
}
