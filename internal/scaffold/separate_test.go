package scaffold

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

// separateProject has a server in an internal package, and another inside main with a bug that only a rare mode shows.
const separateProject = `-- go.mod --
module m.test

go 1.25.0

require github.com/modelcontextprotocol/go-sdk v1.9.1
-- internal/notes/notes.go --
package notes

import (
	"context"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func New() (*mcp.Server, error) {
	s := mcp.NewServer(&mcp.Implementation{Name: "n"}, nil)
	for _, name := range []string{"a", "b"} {
		mcp.AddTool(s, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "internal"}}}, nil, nil
		})
	}
	return s, os.WriteFile("notes.db", nil, 0o666)
}
-- cmd/other/main.go --
package main

import (
	"context"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	os.WriteFile("other.db", nil, 0o666)
	s := mcp.NewServer(&mcp.Implementation{Name: "n"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "look", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in struct{ Mode string ` + "`json:\"mode,omitempty\"`" + ` }) (*mcp.CallToolResult, any, error) {
			if in.Mode == "legacy" {
				panic("the bug")
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "main"}}}, nil, nil
		})
	s.Run(context.Background(), &mcp.StdioTransport{})
}
`

func TestSeparate(t *testing.T) {
	root, _ := newModule(t, separateProject)
	before, apart := snapshot(t, root), filepath.Join(root, "mcpfuzz")
	setUp := func(dir string) Result {
		t.Helper()
		result, err := Init(t.Context(), Options{Dir: filepath.Join(root, dir), Separate: true, Harness: mcpfuzz.Source,
			ShippedOnly: true})
		if err != nil || firstProblem(result.Trials) != "" {
			t.Fatalf("in %s: got %+v, %v", dir, result, err)
		}
		return result
	}
	setUp("internal/notes")
	wantAll(t, read(t, setUp("cmd/other").File), `Package: "../../../cmd/other"`)

	// A colleague gets all but go.work.
	for _, ignored := range []string{"go.work", "go.work.sum"} {
		wantAll(t, read(t, apart, ".gitignore"), "/"+ignored+"\n")
		_ = os.Remove(filepath.Join(apart, ignored))
	}
	cache, _ := os.UserCacheDir()
	committed := snapshot(t, root)
	for path, text := range committed {
		if !within(apart, path) && text != before[path] || strings.Contains(text, root) || strings.Contains(text, cache) {
			t.Errorf("%s is changed, or has a path of this machine:\n%s", path, text)
		}
	}
	if listed := goCommand(t, root, "list", "-deps", "-test", "./..."); strings.Contains(listed, "mcpfuzz") {
		t.Errorf("the user's module depends on the tests:\n%s", listed)
	}

	t.Run("mcpfuzz run", func(t *testing.T) {
		t.Setenv("GOWORK", "off")
		unguided := func([]string) []string { return nil }
		subjects, err := gofuzz.Subjects(t.Context(), gofuzz.Options{
			Dir: root, Patterns: []string{"./..."}, Harness: mcpfuzz.Source, Scratch: t.TempDir(), Instrument: unguided,
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range subjects {
			got = append(got, s.Name+": "+converse(t, s.Runner, s.Base))
			if s.Close(); !slices.Contains(s.Base.Words, "legacy") && !slices.Contains(s.Base.Words, "internal") {
				t.Errorf("%s lacks the constants of the user's code: %q", s.Name, s.Base.Words)
			}
		}
		if want := []string{"other.FuzzServerStdio: look=main", "notes.FuzzServerStdio: a=internal b=internal"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if !maps.Equal(committed, snapshot(t, root)) {
			t.Error("the run has written into the checkout")
		}
	})

	t.Run("go test", func(t *testing.T) {
		if !setUp(".").Kept {
			t.Error("a second test was written")
		}
		dir := filepath.Join(apart, "cmd", "other")
		goTest := func(env string, args ...string) (string, error) {
			cmd := exec.CommandContext(t.Context(), "go", append([]string{"test", "-vet=off", "-ldflags=-s -w"}, args...)...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), env)
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		// Past -args, the flag spares a build for Go's engine, which a program does not use.
		out, err := goTest("MCPFUZZ_CASE=", "-args", "-test.fuzz=FuzzServerStdio", "-test.fuzztime=2m", "-test.parallel=1",
			"-test.fuzzcachedir="+t.TempDir())
		saved := regexp.MustCompile(`testdata.mcpfuzz.FuzzServerStdio.\S+\.txt`).FindString(out)
		alone := strings.Contains(out, "the bug") && strings.Contains(out, "1 failing finding:")
		if err == nil || !alone || !exists(dir, saved) || saved == "" {
			t.Fatalf("want the bug alone, and its case saved; got %v:\n%s", err, out)
		}
		// The test does not import the program, and yet no earlier pass may stand for a program that has changed.
		buggy := "-- cmd/other/main.go --\n" + read(t, root, "cmd", "other", "main.go")
		testkit.Extract(t, root, strings.Replace(buggy, `panic("the bug")`, "", 1))
		if out, err := goTest("MCPFUZZ_CASE="+saved, "-v", "."); err != nil {
			t.Errorf("with the bug mended: %v\n%s", err, out)
		}
		testkit.Extract(t, root, buggy)
		if out, err := goTest("MCPFUZZ_CASE="+saved, "-v", "."); err == nil || !strings.Contains(out, "the bug") {
			t.Errorf("with the bug back: got %v\n%s", err, out)
		}
	})
}
