package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func extract(t *testing.T, dir, archive string) {
	t.Helper()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// newModule lays out a user's module beside the stand-in harness, and completes its go.mod.
func newModule(t *testing.T, archive string) (root, harness string) {
	t.Helper()
	t.Setenv("GOWORK", "")
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root, harness = filepath.Join(top, "user"), filepath.Join(top, "harness")
	extract(t, harness, read(t, "testdata", "harness.txt"))
	extract(t, root, archive)
	goCommand(t, root, "list", "-e", "-mod=mod", "-deps", "./...")
	return root, harness
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := runGo(t.Context(), dir, nil, args...)
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// TestShapes runs the best recipe of each package in shapes.txt.
func TestShapes(t *testing.T) {
	root, _ := newModule(t, read(t, "testdata", "shapes.txt"))
	p, err := load(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	if len(p.broken) > 0 {
		t.Fatal(p.nothingFound(root))
	}
	var imports, funcs string
	want := map[string]string{}
	for _, pkg := range p.pkgs {
		if strings.Contains(pkg.PkgPath, "/lib/") {
			continue
		}
		recipes := p.recipes(pkg.Dir)
		if len(recipes) == 0 {
			t.Fatalf("%s: no recipe", pkg.Name)
		}
		text, names, err := recipes[0].render()
		if err != nil || len(names) != 2 || len(recipes[0].gaps) > 0 {
			t.Fatalf("%s: got %v, gaps %q, %v", pkg.Name, names, recipes[0].gaps, err)
		}
		t.Logf("%s", text)
		if shared := strings.Contains(string(text), "RealTime"); shared != strings.HasPrefix(pkg.Name, "global") {
			t.Errorf("%s: on the real clock: %t", pkg.Name, shared)
		}
		extract(t, pkg.Dir, "-- generated.go --\n"+string(text))
		imports += fmt.Sprintf("import %q\n", pkg.PkgPath)
		for _, name := range names {
			funcs += fmt.Sprintf("func %s_%s(f *testing.F) { %[2]s.%[1]s(f) }\n", name, pkg.Name)
			want[name+"_"+pkg.Name], _, _ = strings.Cut(strings.TrimPrefix(read(t, pkg.Dir, "a.go"), "// "), "\n")
		}
	}
	extract(t, root, "-- all_test.go --\npackage all\nimport \"testing\"\n"+imports+funcs)
	out := goCommand(t, root, "test", "-mod=mod", "-vet=off", "-timeout=2m")
	for name, session := range want {
		if strings.Count(out, name+": "+session+"\n") != 2 {
			t.Errorf("%s: want %q in both cases", name, session)
		}
	}
	if t.Failed() {
		t.Log(out)
	}
}
