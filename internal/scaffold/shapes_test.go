package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// newModule lays out a user's module, and completes its go.mod. harness is this checkout.
func newModule(t *testing.T, archive string) (root, harness string) {
	t.Helper()
	t.Setenv("GOWORK", "")
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if harness, err = filepath.Abs("../.."); err != nil {
		t.Fatal(err)
	}
	root = filepath.Join(top, "user")
	testkit.Extract(t, root, strings.ReplaceAll(archive, "$HARNESS", filepath.ToSlash(harness)))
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
		if pkg.Name == "main" {
			checkProgram(t, recipes[0])
			continue
		}
		text, names, err := recipes[0].render(false)
		if err != nil || len(names) != 2 || len(recipes[0].gaps) > 0 {
			t.Fatalf("%s: got %v, gaps %q, %v", pkg.Name, names, recipes[0].gaps, err)
		}
		t.Logf("%s", text)
		if shared := strings.Contains(string(text), "RealTime"); shared != strings.HasPrefix(pkg.Name, "global") {
			t.Errorf("%s: on the real clock: %t", pkg.Name, shared)
		}
		testkit.Extract(t, pkg.Dir, "-- generated.go --\n"+string(text))
		imports += fmt.Sprintf("import %q\n", pkg.PkgPath)
		for _, name := range names {
			funcs += fmt.Sprintf("func %s_%s(f *testing.F) { %[2]s.%[1]s(f) }\n", name, pkg.Name)
			want[name+"_"+pkg.Name], _, _ = strings.Cut(strings.TrimPrefix(read(t, pkg.Dir, "a.go"), "// "), "\n")
		}
	}
	testkit.Extract(t, root, "-- all_test.go --\npackage all\nimport \"testing\"\n"+imports+funcs)
	binary := filepath.Join(root, "all.exe")
	goCommand(t, root, "test", "-c", "-mod=mod", "-vet=off", "-ldflags=-s -w", "-o", binary)
	for name, session := range want {
		runner := &testbin.Runner{Binary: binary, Func: name}
		settings, err := runner.Settings(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := converse(t, runner, settings.Profile); got != session {
			t.Errorf("%s: got %q, want %q", name, got, session)
		}
		runner.Close()
	}
}

// checkProgram checks that a recipe runs a program, and that it finds the ways to start it.
func checkProgram(t *testing.T, r *recipe) {
	t.Helper()
	want, _, _ := strings.Cut(strings.TrimPrefix(read(t, r.from.Dir, "a.go"), "// "), "\n")
	if r.kind != launched {
		t.Errorf("%s: the test is built on %s, want main", r.from.PkgPath, r.origin)
	}
	if want == "not started" {
		return
	}
	s, err := r.starter(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	started, _ := s.startEach(t.Context())
	var got []string
	for _, a := range started {
		if got = append(got, strings.Join(slices.Concat([]string{string(a.transport)}, a.Args, a.Env), " ")); len(a.tools) == 0 {
			t.Errorf("%s: no tools over %s: %v", r.from.PkgPath, a.transport, a.err)
		}
	}
	if got := strings.Join(got, "; "); got != want {
		t.Errorf("%s: got %q, want %q", r.from.PkgPath, got, want)
	}
}

// converse says what a fuzz function's target does: the text of each tool, or what a client offers and sends.
func converse(t *testing.T, runner trial.Runner, base *profile.Profile) string {
	t.Helper()
	base.Allowed, base.Revisions = []string{"*"}, []schema.Revision{schema.Rev20250618}
	triager := &triage.Triager{Runner: runner, Say: t.Logf}
	if err := triager.Learn(t.Context(), base); err != nil {
		t.Fatal(err)
	}
	said := func(steps ...testcase.Step) (messages []*jsontree.Value) {
		c := &testcase.Case{Target: base.Side, Revision: schema.Rev20250618, Steps: steps}
		result, err := triager.Run(t.Context(), trial.Job{Case: c, Capture: true, Quick: true, Patient: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range result.Capture {
			if v, err := jsontree.Parse(e.Text); err == nil && e.From == "target" {
				messages = append(messages, v)
			}
		}
		return messages
	}
	call := func(verb testcase.Verb, tool string) testcase.Step {
		return testcase.Step{Verb: verb, Method: "tools/call", Form: testcase.JSON, Data: `{"name":"` + tool + `","arguments":{}}`}
	}
	var got []string
	for _, tool := range triager.Profile().Tools {
		text := tool.Name
		for _, m := range said(call(testcase.Send, tool.Name)) {
			for _, content := range m.Get("result", "content").List() {
				text += "=" + content.Get("text").Str()
			}
		}
		got = append(got, text)
	}
	if base.Side == schema.Client {
		for _, m := range said(testcase.Step{Verb: testcase.Call, Method: "ping"}, call(testcase.Call, "echo")) {
			if method := m.Get("method").Str(); m.Get("params", "capabilities", "sampling") != nil {
				got = append(got, "sampling")
			} else if (method == "ping" || m.Get("params", "name").Str() == "echo") && !slices.Contains(got, method) {
				got = append(got, method)
			}
		}
	}
	return strings.Join(got, " ")
}
