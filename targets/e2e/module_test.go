//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var sdks = []string{"gosdk", "mcpgo"}

// A project is the package for one SDK, in a copy of the user's module.
type project struct {
	t   *testing.T
	dir string
}

// newProject gives the module our own requirements, so that it needs no download and shares our build cache.
func newProject(t *testing.T, sdk string) project {
	t.Helper()
	if testing.Short() {
		t.Skip("builds and runs another module")
	}
	checkout, module := must(filepath.Abs("../..")), project{t, t.TempDir()}
	ours := project{t, checkout}
	module.unpack("testdata/module.txt", sdk)
	module.write("go.mod", ours.read("targets/go.mod"))
	module.write("go.sum", ours.read("targets/go.sum")+ours.read("go.sum"))
	module.passes("mod", "edit", "-module=example.com/user", "-replace=github.com/mcpfuzz/mcpfuzz="+checkout)
	return project{t, filepath.Join(module.dir, sdk)}
}

// unpack writes the files of an archive, in whose names SDK stands for sdk.
func (p project) unpack(archive, sdk string) {
	for _, f := range must(txtar.ParseFile(archive)).Files {
		p.write(strings.Replace(f.Name, "SDK", sdk, 1), string(f.Data))
	}
}

func (p project) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(p.dir, name))))
}

func (p project) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		p.t.Fatal(err)
	}
}

// run runs the go command, and checks its exit status.
func (p project) run(status int, args []string) output {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "go", args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-count=1 -vet=off", "MCPFUZZ_CASE=", "MCPFUZZ_STRICT=")
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || strings.Contains(string(text), " failed]") { // a failed build is no finding
		p.t.Fatalf("go %s: got %v, want status %d\n%s", strings.Join(args, " "), err, status, text)
	}
	p.t.Logf("go %s\n%s", strings.Join(args, " "), text)
	return output{p.t, string(text)}
}

func (p project) passes(args ...string) output { p.t.Helper(); return p.run(0, args) }
func (p project) fails(args ...string) output  { p.t.Helper(); return p.run(1, args) }

// An output is what a command printed. The test's log has all of it.
type output struct {
	t    *testing.T
	text string
}

// has returns the last group of a pattern, which must match.
func (o output) has(pattern string) string {
	o.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(o.text)
	if found == nil {
		o.t.Fatalf("the output lacks %s", pattern)
	}
	return found[len(found)-1]
}

func (o output) lacks(pattern string) {
	o.t.Helper()
	if found := regexp.MustCompile(pattern).FindString(o.text); found != "" {
		o.t.Errorf("the output has %q", found)
	}
}

func onEachSDK(t *testing.T, test func(*testing.T, project)) {
	t.Parallel()
	for _, sdk := range sdks {
		t.Run(sdk, func(t *testing.T) {
			t.Parallel()
			test(t, newProject(t, sdk))
		})
	}
}
