package scaffold

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

const (
	oldSDK = `-- go.mod --
module m.test

go 1.23.0

toolchain go1.23.4

require github.com/modelcontextprotocol/go-sdk v1.1.0 // pinned
`
	inlineMain = `-- cmd/notes/main.go --
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	s := mcp.NewServer(&mcp.Implementation{Name: "n"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "a"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	})
	s.Run(context.Background(), &mcp.StdioTransport{})
}
`
)

func mustInit(t *testing.T, dir, source string) Result {
	t.Helper()
	result, err := Init(t.Context(), Options{Dir: dir, Source: source})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// wantRefusal checks that Init fails, and leaves the module and the folder around it alone.
func wantRefusal(t *testing.T, root string, opts Options, parts ...string) {
	t.Helper()
	before := snapshot(t, filepath.Dir(root))
	_, err := Init(t.Context(), opts)
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	wantAll(t, err.Error(), parts...)
	if !maps.Equal(before, snapshot(t, filepath.Dir(root))) {
		t.Errorf("files changed, in spite of: %v", err)
	}
}

func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = read(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestInit(t *testing.T) {
	root, harness := newModule(t, oldSDK+inlineMain+strings.Replace(inlineMain, "notes", "other", 1)+
		"-- cmd/notes/own_test.go --\npackage main\nimport \"testing\"\nfunc FuzzServerHTTP(f *testing.F) { f.Skip() }\n")
	result := mustInit(t, root, harness)
	if result.File != filepath.Join(root, "cmd", "notes", testFile) || result.SDK != "go-sdk" || result.Side != "server" ||
		!slices.Equal(result.Funcs, []string{"FuzzServerStdio", "FuzzServerHTTP2"}) || !slices.Contains(result.Changed, filepath.Join(root, "go.mod")) {
		t.Errorf("got %+v", result)
	}
	wantAll(t, strings.Join(result.Notes, "\n"), "from 1.23.0 to 1.25.0", "other builds a server too")
	goMod := read(t, root, "go.mod")
	wantAll(t, goMod, "go-sdk v1.1.0 // pinned", harnessModule+" v0.0.0\n", harnessModule+" => "+filepath.ToSlash(harness)+"\n")
	if strings.Contains(goMod, "toolchain") || strings.Index(goMod, harnessModule) > strings.Index(goMod, "// indirect") {
		t.Errorf("want no toolchain line, and the harness among the direct requirements:\n%s", goMod)
	}
	binary := filepath.Join(t.TempDir(), "notes.exe")
	goCommand(t, filepath.Dir(result.File), "test", "-c", "-vet=off", "-o", binary)
	for _, function := range result.Funcs {
		if got := converse(t, binary, function); got != "a" {
			t.Errorf("%s has the tools %q", function, got)
		}
	}

	wantRefusal(t, root, Options{Dir: root, Source: harness}, "already exists")
	if second := mustInit(t, filepath.Join(root, "cmd", "other"), ""); len(second.Changed) > 0 || read(t, root, "go.mod") != goMod {
		t.Errorf("a second test changed %q", second.Changed)
	}
}

func TestWorkspace(t *testing.T) {
	for name, extra := range map[string]string{
		"alone":     "",
		"dependent": "-- cmd/notes/lib.go --\npackage main\nimport _ \"lib.test\"\n",
	} {
		t.Run(name, func(t *testing.T) {
			root, harness := newModule(t, oldSDK+inlineMain)
			extract(t, root, extra+"-- ../go.work --\ngo 1.23.0\nuse (\n./user\n./lib\n)\n-- ../lib/go.mod --\nmodule lib.test\ngo 1.23\n-- ../lib/a.go --\npackage lib\n")
			mustInit(t, root, harness)
			wantAll(t, read(t, root, "..", "go.work"), "go 1.25.0", "./lib")
			if strings.Contains(read(t, root, "go.mod"), "lib.test") {
				t.Error("go.mod gained a module of the workspace")
			}
			goCommand(t, root, "list", "-export", "-test", "./...")
		})
	}
}

func TestVendor(t *testing.T) {
	root, harness := newModule(t, oldSDK+inlineMain)
	goCommand(t, root, "get", "./...")
	goCommand(t, root, "mod", "vendor")
	patch := filepath.Join("vendor", goSDK, "mcp", "patch.go")
	extract(t, root, "-- "+patch+" --\npackage mcp\n")
	wantRefusal(t, root, Options{Dir: root, Source: harness}, "patch.go")
	if err := os.Remove(filepath.Join(root, patch)); err != nil {
		t.Fatal(err)
	}
	mustInit(t, root, harness)
	wantAll(t, goCommand(t, root, "list", "-mod=vendor", "-deps", "-test", "./..."), harnessModule+"/fuzz")
}

func TestGapIsReported(t *testing.T) {
	root, harness := newModule(t, oldSDK+`-- a.go --
package a
import ("database/sql"; "github.com/modelcontextprotocol/go-sdk/mcp")
func New(db *sql.DB) *mcp.Server { return mcp.NewServer(&mcp.Implementation{}, nil) }
`)
	result := mustInit(t, root, harness)
	wantAll(t, result.Notes[0], "db (*sql.DB) is nil")
	wantAll(t, read(t, result.File), "TODO: db (*sql.DB) is nil", "New(nil)")
}

func TestSetUps(t *testing.T) {
	root, harness := newModule(t, oldSDK+inlineMain+"-- ../.git/HEAD --\n")
	top := filepath.Dir(root)
	opts := Options{Dir: root, Source: harness, OSSFuzz: true}
	if _, err := Init(t.Context(), opts); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, root, opts, "project.yaml already exists")
	result, err := Init(t.Context(), Options{Dir: root, ClusterFuzzLite: true})
	if err != nil || !result.Kept || len(result.Changed) != len(liteFiles) {
		t.Fatalf("around a test that exists: got %+v, %v", result, err)
	}
	wantAll(t, read(t, top, "oss-fuzz", "build.sh"), `cd "$SRC/m-test"/user`, "-replace", `compile-fuzzers" ./cmd/notes`)
	wantAll(t, read(t, top, ".clusterfuzzlite", "Dockerfile"), "COPY . $SRC/m-test\n", "$SRC/mcpfuzz-clone")
	if workflow := liteFiles[len(liteFiles)-1]; read(t, top, workflow) != read(t, harness, workflow) {
		t.Errorf("our own %s is not the one that users get", workflow)
	}
}

func TestCloneNearTheModuleMovesWithIt(t *testing.T) {
	for dir, want := range map[string]string{"/a/user/tools/h": "./tools/h", "/a/h": "../h", "/b/h": "/b/h"} {
		if got := (source{dir: filepath.FromSlash(dir)}).path(filepath.FromSlash("/a/user")); got != want {
			t.Errorf("%s: got %s", dir, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, tt := range map[string]struct{ files, want string }{
		"no SDK":         {"-- a.go --\npackage a\n", "fuzz.StdioServer("},
		"no builder":     {"-- a.go --\npackage a\nimport _ \"" + goSDK + "/mcp\"\n", "func newServer() *mcp.Server"},
		"broken code":    {inlineMain + "var _ = missing\n", "undefined: missing"},
		"broken test":    {inlineMain + "-- cmd/notes/a_test.go --\npackage main\nvar _ = missing\n", "undefined: missing"},
		"other source":   {inlineMain + "-- ../harness/go.mod --\nmodule other.test\n", "is not a clone of mcpfuzz"},
		"SDK would rise": {inlineMain + "-- ../harness/go.mod --\nmodule " + harnessModule + "\ngo 1.25.0\nrequire golang.org/x/sys v0.47.0\nrequire " + goSDK + " v1.9.1\n-- ../harness/fuzz/fuzz.go --\npackage fuzz\n", "would change your SDK"},
	} {
		t.Run(name, func(t *testing.T) {
			root, harness := newModule(t, oldSDK+tt.files)
			if strings.Contains(tt.files, "../harness") {
				harness = filepath.Join(root, "..", "harness")
			}
			wantRefusal(t, root, Options{Dir: root, Source: harness}, tt.want)
		})
	}
	t.Run("no module", func(t *testing.T) {
		dir := t.TempDir()
		wantRefusal(t, dir, Options{Dir: dir}, "is not in a Go module")
	})
}

func TestFailedCommitIsUndone(t *testing.T) {
	dir := t.TempDir()
	extract(t, dir, "-- go.mod --\nold\n-- z/file --\n")
	before := snapshot(t, dir)
	c := change{files: map[string][]byte{}}
	for _, name := range []string{testFile, "go.mod", "go.sum", "z"} {
		c.files[filepath.Join(dir, name)] = []byte("new")
	}
	if _, err := c.commit(filepath.Join(dir, testFile)); err == nil || !maps.Equal(before, snapshot(t, dir)) {
		t.Errorf("got %v, and files %q", err, snapshot(t, dir))
	}
}

func TestOwnSource(t *testing.T) {
	here, err := filepath.Abs("source.go")
	if err != nil {
		t.Fatal(err)
	}
	downloaded := &debug.BuildInfo{Main: debug.Module{Path: harnessModule, Version: "v1.2.3", Sum: "h1:x"}}
	if src, err := ownSource(here, downloaded); err != nil || filepath.Join(src.dir, "internal", "scaffold", "source.go") != here {
		t.Errorf("source in place: got %+v, %v", src, err)
	}
	trimmed := harnessModule + "/internal/scaffold/source.go"
	if src, err := ownSource(trimmed, downloaded); err != nil || src.dir != "" || src.version != "v1.2.3" {
		t.Errorf("downloaded: got %+v, %v", src, err)
	}
	downloaded.Main.Sum = ""
	if _, err := ownSource(trimmed, downloaded); err == nil || !strings.Contains(err.Error(), "--source") {
		t.Errorf("built from a clone that is gone: got %v", err)
	}
}
