//go:build packages && linux

// Package packaging tests what release.py builds, and the scripts of the action. .ci/packages runs it.
package packaging

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// These are public servers.
const (
	nodeServer = "node_modules/@modelcontextprotocol/server-memory/dist/index.js"
	goServer   = "github.com/modelcontextprotocol/go-sdk/examples/server/hello"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// run returns a command's output, and fails unless it exits with that status.
func run(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: got %v, want status %d\n%s", cmd.Args, err, status, out)
	}
	return string(out)
}

// A user has Node and uv, and a project that holds only the server's lock file.
type user struct {
	*testing.T
	project, home, bin string
}

func newUser(t *testing.T) user {
	u := user{t, t.TempDir(), t.TempDir(), t.TempDir()}
	programs := map[string]string{ // not the shims of a version manager, which need the real home
		"node":    run(t, 0, exec.Command("node", "--print", "process.execPath")),
		"python3": run(t, 0, exec.Command("python3", "-c", "import sys; print(sys.executable)")),
	}
	programs["npx"] = filepath.Join(filepath.Dir(programs["node"]), "npx")
	for _, name := range []string{"uv", "uvx", "sh", "dirname", "realpath"} {
		programs[name] = must(exec.LookPath(name))
	}
	err := os.CopyFS(u.project, os.DirFS("testdata/server"))
	for name, path := range programs {
		err = errors.Join(err, os.Symlink(strings.TrimSpace(path), filepath.Join(u.bin, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func (u user) env() []string { return []string{"PATH=" + u.bin, "HOME=" + u.home} }

// command has a network of its own, no Go on its PATH, and empty folders in place of the checkout and the module cache.
func (u user) command(args ...string) *exec.Cmd {
	root := must(filepath.Abs(".."))
	const hide = `mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec env -i "$@"`
	modules := strings.TrimSpace(run(u.T, 0, exec.Command("go", "env", "GOMODCACHE")))
	cmd := exec.Command(filepath.Join(root, "targets/drivers/isolated"),
		slices.Concat([]string{"unshare", "--mount", "sh", "-c", hide, "sh", root, modules}, u.env(), args)...)
	cmd.Dir = u.project
	return cmd
}

// built copies the one package that matches out of the checkout.
func built(t *testing.T, pattern string) string {
	found := must(filepath.Glob("../dist/" + pattern))
	if len(found) != 1 {
		t.Fatalf("dist/%s: got %v", pattern, found)
	}
	path := filepath.Join(t.TempDir(), filepath.Base(found[0]))
	run(t, 0, exec.Command("cp", found[0], path))
	return path
}

func TestPackages(t *testing.T) {
	run(t, 0, exec.Command("./release.py", "--host"))
	sums := exec.Command("sha256sum", "--check", "checksums.txt")
	sums.Dir = "../dist"
	run(t, 0, sums)
	archive, tarball, wheel := built(t, "*.tar.gz"), built(t, "*.tgz"), built(t, "*.whl")
	version := "mcpfuzz " + strings.Split(filepath.Base(archive), "_")[1] + "\n"

	t.Run("archive", func(t *testing.T) {
		u := newUser(t)
		run(t, 0, exec.Command("tar", "-C", u.project, "-xf", archive))
		if got := run(t, 0, u.command("./mcpfuzz", "--version")); got != version {
			t.Errorf("got %q, want %q", got, version)
		}
		for command, want := range map[string]string{
			"driver javascript": "Wrote mcpfuzz-driver.mjs", "driver python": "Wrote mcpfuzz_driver.py",
			"corpus show --shipped": "-- steps --",
		} {
			if got := run(t, 0, u.command(strings.Fields("./mcpfuzz "+command)...)); !strings.Contains(got, want) {
				t.Errorf("%s: got %.200s", command, got)
			}
		}
		if text := must(os.ReadFile(filepath.Join(u.project, "THIRD-PARTY-LICENSES"))); !strings.Contains(string(text), "spf13/cobra") {
			t.Error("a module's licence is missing")
		}
	})
	t.Run("launcher", func(t *testing.T) { testLauncher(t, tarball) })
	t.Run("npm", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		install := exec.Command("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
		install.Dir = u.project
		run(t, 0, install)
		target := u.wantFullCheck("read_graph", "npx", "--yes", "--package", tarball, "mcpfuzz", "check", "--", "node", nodeServer)
		if target.LineCoverage == nil || target.LineCoverage.Reached == 0 {
			t.Error("the coverage agent that the binary carries has counted no line")
		}
	})
	// A compiled server starts in a moment, where a check of another on Node would take a minute.
	t.Run("wheel", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		run(t, 0, exec.Command("go", "build", "-C", "../targets", "-o", filepath.Join(u.project, "server"), goServer))
		u.wantFullCheck("greet", "uvx", "--from", wheel, "mcpfuzz", "check", "--tools", "greet", "--", "./server")
	})
}

// wantFullCheck runs a check that must pass, with calls of a tool that succeed, and with the SDK's faults told from the server's.
func (u user) wantFullCheck(tool string, command ...string) report.TargetResult {
	out := run(u.T, 0, u.command(command...))
	var r report.Report
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(u.project, "mcpfuzz-out/report.json"))), &r); err != nil {
		u.Fatal(err)
	}
	target := r.Targets[0]
	for what, ok := range map[string]bool{
		"the whole pass":     target.Pass.Cases > 100 && target.Pass.Played == target.Pass.Cases,
		"calls that succeed": target.ToolOutcomes[tool].OK > 0,
		"a fault of the SDK": slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Owner == finding.OwnerSDK }),
	} {
		if !ok {
			u.Errorf("the report lacks %s:\n%s", what, out)
		}
	}
	return target
}

// testLauncher puts scripts in the place of the binary.
func testLauncher(t *testing.T, tarball string) {
	dir := t.TempDir()
	run(t, 0, exec.Command("tar", "-C", dir, "-xf", tarball))
	if manifest := must(os.ReadFile(filepath.Join(dir, "package/package.json"))); regexp.MustCompile(`scripts|ependencies`).Match(manifest) {
		t.Errorf("installing it does more than unpack it:\n%s", manifest)
	}
	binary := must(filepath.Glob(filepath.Join(dir, "package/bin/*/mcpfuzz")))[0]
	launch := func(script string, args ...string) *exec.Cmd {
		if err := os.WriteFile(binary, []byte("#!/bin/sh\n"+script), 0o777); err != nil {
			t.Fatal(err)
		}
		return exec.Command(filepath.Join(dir, "package/mcpfuzz.cjs"), args...)
	}
	echo := launch(`printf '[%s]' "$@"; cat; exit 1`, "--", "a b", "$HOME", "")
	echo.Stdin = strings.NewReader("input")
	if got := run(t, 1, echo); got != "[--][a b][$HOME][]input" {
		t.Errorf("got %q", got)
	}
	for name, signal := range map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP} {
		waits := launch(fmt.Sprintf("trap 'exit 7' %s; echo ready; for i in $(seq 600); do sleep 0.05; done", name))
		out := bufio.NewReader(must(waits.StdoutPipe()))
		if err := waits.Start(); err != nil {
			t.Fatal(err)
		}
		must(out.ReadString('\n'))
		if err := errors.Join(waits.Process.Signal(signal), waits.Wait()); waits.ProcessState.ExitCode() != 7 {
			t.Errorf("SIG%s does not reach the binary: %v", name, err)
		}
		dies := launch("kill -" + name + " $$")
		if run(t, -1, dies); dies.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
			t.Errorf("after SIG%s: got %v", name, dies.ProcessState)
		}
	}
	missing := launch("")
	if err := os.Remove(binary); err != nil || !strings.Contains(run(t, 2, missing), "no binary for linux-") {
		t.Errorf("a missing binary is not explained: %v", err)
	}
}
