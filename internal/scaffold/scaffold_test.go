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

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

const (
	oldSDK = `-- go.mod --
module m.test

go 1.23.0

toolchain go1.23.4

require github.com/modelcontextprotocol/go-sdk v1.1.0 // pinned
`
	// ownMain has a function that builds its server, and inlineMain builds it in main.
	ownMain = `-- cmd/notes/main.go --
package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func newServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "n"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "a"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	})
	return s
}

func main() { newServer().Run(context.Background(), &mcp.StdioTransport{}) }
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
	root, harness := newModule(t, oldSDK+ownMain+strings.Replace(ownMain, "notes", "other", 1)+
		"-- ../.git/HEAD --\n-- cmd/notes/own_test.go --\npackage main\nimport \"testing\"\nfunc FuzzServerHTTP(f *testing.F) { f.Skip() }\n")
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
	if want := []Trial{{Name: "FuzzServerStdio", Tools: 1}, {Name: "FuzzServerHTTP2", Tools: 1}}; !slices.Equal(result.Trials, want) {
		t.Errorf("tried %+v", result.Trials)
	}
	goCommand(t, root, "list", "-deps", "-test", "./...")
	wantRefusal(t, root, Options{Dir: root, Source: harness}, "already exists")

	// Around a test that exists, each set-up is written once.
	top := filepath.Dir(root)
	opts := Options{Dir: root, OSSFuzz: true, ClusterFuzzLite: true, Workflow: true}
	result, err := Init(t.Context(), opts)
	if err != nil || !result.Kept || len(result.Changed) != len(ossFuzzFiles)+len(liteFiles)+1 || read(t, root, "go.mod") != goMod {
		t.Fatalf("got %+v, %v", result, err)
	}
	wantRefusal(t, root, opts, "project.yaml already exists")
	wantAll(t, read(t, top, "oss-fuzz", "build.sh"), `cd "$SRC/m-test"/user`, "-replace", `compile-fuzzers" ./cmd/notes`)
	wantAll(t, read(t, top, ".clusterfuzzlite", "Dockerfile"), "COPY . $SRC/m-test\n", "$SRC/mcpfuzz-clone")
	wantAll(t, read(t, top, workflowFile), "setup-go", "args: ./...\n", `working-directory: "user"`)
	if workflow := liteFiles[len(liteFiles)-1]; read(t, top, workflow) != read(t, harness, workflow) {
		t.Errorf("our own %s is not the one that users get", workflow)
	}
}

// addHarness changes a module's records as Init does, and spares the time to build a test.
func addHarness(t *testing.T, root, harness string) error {
	t.Helper()
	m, err := findModule(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	test := filepath.Join(root, "cmd", "notes", testFile)
	c := &change{module: m, scratch: t.TempDir(), files: map[string][]byte{test: []byte("package main\nimport _ \"" + harnessModule + "/fuzz\"\n")}}
	if _, err = c.wire(t.Context(), source{dir: harness, version: "v0.0.0", goVersion: oldestGo}, goSDK); err == nil {
		err = c.revendor(t.Context())
	}
	if err == nil {
		_, err = c.commit(test)
	}
	return err
}

func TestWorkspace(t *testing.T) {
	for name, extra := range map[string]string{
		"alone":     "",
		"dependent": "-- cmd/notes/lib.go --\npackage main\nimport _ \"lib.test\"\n",
	} {
		t.Run(name, func(t *testing.T) {
			root, harness := newModule(t, oldSDK+ownMain)
			testkit.Extract(t, root, extra+"-- ../go.work --\ngo 1.23.0\nuse (\n./user\n./lib\n)\n-- ../lib/go.mod --\nmodule lib.test\ngo 1.23\n-- ../lib/a.go --\npackage lib\n")
			if err := addHarness(t, root, harness); err != nil {
				t.Fatal(err)
			}
			wantAll(t, read(t, root, "..", "go.work"), "go 1.25.0", "./lib")
			if strings.Contains(read(t, root, "go.mod"), "lib.test") {
				t.Error("go.mod gained a module of the workspace")
			}
			goCommand(t, root, "list", "-deps", "-test", "./...")
		})
	}
}

func TestVendor(t *testing.T) {
	root, harness := newModule(t, oldSDK+ownMain)
	goCommand(t, root, "get", "./...")
	goCommand(t, root, "mod", "vendor")
	patch := filepath.Join("vendor", goSDK, "mcp", "patch.go")
	testkit.Extract(t, root, "-- "+patch+" --\npackage mcp\n")
	if err := addHarness(t, root, harness); err == nil || !strings.Contains(err.Error(), "patch.go") {
		t.Errorf("with an edit in vendor: got %v", err)
	}
	if err := os.Remove(filepath.Join(root, patch)); err != nil {
		t.Fatal(err)
	}
	if err := addHarness(t, root, harness); err != nil {
		t.Fatal(err)
	}
	wantAll(t, goCommand(t, root, "list", "-mod=vendor", "-deps", "-test", "./..."), harnessModule+"/fuzz")
}

func TestGapIsReported(t *testing.T) {
	root, harness := newModule(t, oldSDK+`-- a.go --
package a
import ("database/sql"; "errors"; "github.com/modelcontextprotocol/go-sdk/mcp")
func New(db *sql.DB) (*mcp.Server, error) {
	if db == nil { return nil, errors.New("no database") }
	return mcp.NewServer(&mcp.Implementation{}, nil), nil
}
`)
	result := mustInit(t, root, harness)
	wantAll(t, result.Notes[0], "db (*sql.DB) is nil")
	wantAll(t, read(t, result.File), "TODO: db (*sql.DB) is nil", "New(nil)")
	wantAll(t, result.Trials[0].Problem+result.Trials[0].Advice, "no database", "newFuzzServer")
}

func TestShippedOnly(t *testing.T) {
	root, _ := newModule(t, oldSDK+ownMain)
	p, err := load(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	for only, want := range map[bool][]string{false: {"FuzzServerStdio", "FuzzServerHTTP"}, true: {"FuzzServerStdio"}} {
		r := p.recipes(root)[0]
		if _, funcs, err := r.render(only); err != nil || !slices.Equal(funcs, want) {
			t.Errorf("%t: got %q, %v", only, funcs, err)
		}
		wantAll(t, strings.Join(r.notes, "\n"), "does not ship HTTP")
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
		"no builder":     {"-- a.go --\npackage a\nimport _ \"" + goSDK + "/mcp\"\n", "func NewServer() *mcp.Server"},
		"broken code":    {ownMain + "var _ = missing\n", "undefined: missing"},
		"broken test":    {ownMain + "-- cmd/notes/a_test.go --\npackage main\nvar _ = missing\n", "undefined: missing"},
		"other source":   {ownMain + "-- ../harness/go.mod --\nmodule other.test\n", "is not a clone of mcpfuzz"},
		"SDK would rise": {ownMain + "-- ../harness/go.mod --\nmodule " + harnessModule + "\ngo 1.25.0\nrequire golang.org/x/sys v0.47.0\nrequire " + goSDK + " v1.9.1\n-- ../harness/fuzz/fuzz.go --\npackage fuzz\n", "would change your SDK"},
	} {
		t.Run(name, func(t *testing.T) {
			root, harness := newModule(t, oldSDK+tt.files)
			if strings.Contains(tt.files, "../harness") {
				harness = filepath.Join(root, "..", "harness")
			}
			wantRefusal(t, root, Options{Dir: root, Source: harness}, tt.want)
		})
	}
	t.Run("libFuzzer for a program", func(t *testing.T) {
		root, harness := newModule(t, oldSDK+inlineMain)
		wantRefusal(t, root, Options{Dir: root, Source: harness, OSSFuzz: true}, "libFuzzer cannot run a program")
	})
	t.Run("the separate folder is taken", func(t *testing.T) {
		root, harness := newModule(t, oldSDK+ownMain+"-- mcpfuzz/notes.txt --\n")
		wantRefusal(t, root, Options{Dir: root, Source: harness, Separate: true}, "is taken")
	})
	t.Run("no module", func(t *testing.T) {
		dir := t.TempDir()
		wantRefusal(t, dir, Options{Dir: dir}, "is not in a Go module")
	})
}

func TestFailedCommitIsUndone(t *testing.T) {
	dir := t.TempDir()
	testkit.Extract(t, dir, "-- go.mod --\nold\n-- z/file --\n")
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
