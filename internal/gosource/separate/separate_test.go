package separate

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

const project = `-- user/go.mod --
module m.test/v2

go 1.21

require sdk.test v1.2.0

replace sdk.test => ../fork
-- user/internal/a/a.go --
package a
-- user/mcpfuzz/go.mod --
module m.test/v2/mcpfuzz

go 1.25.0
-- user/mcpfuzz/cmd/x/x_test.go --
package mcpfuzz

import _ "m.test/v2/internal/a"
-- user/cmd/x/main.go --
package main
-- clone/go.mod --
module clone.test
-- clone/mcpfuzz/go.mod --
module github.com/mcpfuzz/mcpfuzz

go 1.25.0
-- fork/go.mod --
module sdk.test
-- other/go.mod --
module sdk.test
`

func TestSplit(t *testing.T) {
	top := testkit.Extract(t, t.TempDir(), project)
	for _, tt := range []struct {
		dir, pattern string
		plain        bool
		want         string
	}{
		{"user", "./...", true, "m.test/v2/mcpfuzz/..."},
		{".", "./user/...", true, "m.test/v2/mcpfuzz/..."},
		{"user", "m.test/v2/...", true, "m.test/v2/mcpfuzz/..."},
		{"user", "./cmd/...", true, "m.test/v2/mcpfuzz/cmd/..."},
		{"user", "./internal/...", true, ""},
		{"user", "./cmd/x", true, ""},
		{"user", ".", true, ""},
		{"user", "./mcpfuzz/cmd/x", false, "m.test/v2/mcpfuzz/cmd/x"},
		{"user", "m.test/v2/mcpfuzz", false, "m.test/v2/mcpfuzz"},
		{"user/mcpfuzz", "./...", false, "m.test/v2/mcpfuzz/..."},
		{"user", "sdk.test/...", true, ""},
		{"clone", "./...", true, ""}, // the folder of that name is another module
	} {
		plain, modules, err := Split(filepath.Join(top, tt.dir), []string{tt.pattern})
		var got []string
		for _, patterns := range modules {
			got = append(got, patterns...)
		}
		if err != nil || slices.Equal(plain, []string{tt.pattern}) != tt.plain || strings.Join(got, " ") != tt.want {
			t.Errorf("%s in %s: got %q and %q, %v", tt.pattern, tt.dir, plain, got, err)
		}
	}
}

func TestWorkspaceFollowsTheUser(t *testing.T) {
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "-mod=mod")
	top := testkit.Extract(t, t.TempDir(), project)
	m, _ := Of(filepath.Join(top, "user"))
	const goMod = "-- user/go.mod --\nmodule m.test/v2\n"
	for _, step := range []struct{ edit, want string }{
		{"", "v1.2.0 fork"},
		{goMod + "go 1.25.5\ngodebug panicnil=1\nrequire sdk.test v1.1.0\nreplace sdk.test => ../fork\n", "v1.1.0 fork"},
		{goMod + "go 1.21\nrequire sdk.test v1.3.0\nreplace sdk.test v1.3.0 => ../other\n", "v1.3.0 other"},
		{"-- go.work --\ngo 1.21\nuse ./user\nreplace sdk.test v1.3.0 => ./fork\n", "v1.3.0 fork"},
		{"-- go.work --\ngo 1.25.0\nuse ./user\nuse ./other\nuse ./clone/mcpfuzz\n", "other"},
	} {
		testkit.Extract(t, top, step.edit)
		env, err := m.WriteWorkspace(t.Context(), t.TempDir(), filepath.Join(top, "clone", "mcpfuzz"))
		if err != nil {
			t.Fatal(err)
		}
		for _, args := range [][]string{{"list", "-deps", "-test", "./..."}, {"list", "-m", "-f", "{{.Version}} {{.Dir}}", "sdk.test"}} {
			cmd := exec.CommandContext(t.Context(), "go", args...)
			cmd.Dir, cmd.Env = m.Dir, append(os.Environ(), env...)
			out, err := cmd.CombinedOutput()
			got := strings.TrimSpace(strings.ReplaceAll(string(out), top+string(filepath.Separator), ""))
			if err != nil || args[1] == "-m" && got != step.want {
				t.Errorf("after %q: got %q, %v; want %q", step.edit, got, err, step.want)
			}
		}
	}
}
