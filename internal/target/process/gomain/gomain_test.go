package gomain

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/agent"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
)

func build(t *testing.T, dir, pattern string) (binary, uncounted string, err error) {
	program, err := Find(t.Context(), dir, pattern, nil)
	if err != nil {
		t.Fatal(err)
	}
	return program.Build(t.Context(), t.TempDir())
}

func TestOnlyANamedMainPackageIsAProgram(t *testing.T) {
	dir := testkit.Module(t, "testdata/module.txt")
	for _, pattern := range []string{"./shapes", "./cmd/app/...", "./nowhere", "./cmd/app/main.go", "all"} {
		if _, err := Find(t.Context(), dir, pattern, nil); !errors.Is(err, ErrNotMain) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestBuildsThatTakeNoCounters(t *testing.T) {
	dir := testkit.Module(t, "testdata/module.txt")
	if _, _, err := build(t, dir, "./cmd/broken"); err == nil || !strings.Contains(err.Error(), "main.go:3:15: undefined: missing") {
		t.Errorf("got %v, want the place in the user's source", err)
	}
	if binary, uncounted, err := build(t, dir, "./cmd/clash"); err != nil || uncounted == "" || exec.Command(binary).Run() != nil {
		t.Errorf("got %q and %v, want a program that works, and a reason", uncounted, err)
	}
}

func TestTheAgentReports(t *testing.T) {
	dir := testkit.Module(t, "testdata/module.txt")
	binary, uncounted, err := build(t, dir, "./cmd/app")
	if err != nil || uncounted != "" {
		t.Fatal(err, uncounted)
	}
	link, err := agent.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	cmd := exec.CommandContext(t.Context(), binary)
	cmd.Env = append(cmd.Environ(), link.Env())
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	ask := func(request agent.Request) agent.Report {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if report, answered := link.Ask(request, time.Minute); answered {
				return report
			}
		}
		t.Fatalf("no answer to %s", request)
		return agent.Report{}
	}
	replies := bufio.NewScanner(out)
	tell := func(order, want string) {
		if _, err := in.Write([]byte(order + "\n")); err != nil || !replies.Scan() || replies.Text() != want {
			t.Fatalf("%s: got %q and %v, want %q", order, replies.Text(), err, want)
		}
	}

	tell("shapes", "18")
	checkLines(t, ask(agent.Lines), filepath.Join(dir, "shapes", "shapes.go"))
	tell("x y z", "false")
	ask(agent.Edges)
	tell("x y z", "false")
	plain := ask(agent.Edges).Edges
	tell("a y z", "false")
	if further := ask(agent.Edges).Edges; len(further) != len(plain)+1 {
		t.Errorf("the first part of a condition leads to the edges %v, after %v", further, plain)
	}

	before := ask(agent.Heap).Bytes
	tell("keep", "kept")
	if grown := ask(agent.Heap).Bytes - before; grown < 7<<20 || grown > 9<<20 {
		t.Errorf("8 MiB make the heap grow by %d", grown)
	}

	tell("spin", "spinning")
	inSpin := func(f agent.Frame) bool { return f.Func == "main.spin" && f.Line >= 15 && f.Line <= 18 }
	if report := ask(agent.Stack); !slices.ContainsFunc(report.Stack, inSpin) || report.CPU <= 0 {
		t.Errorf("got %+v, want main.spin", report)
	}

	ask(agent.Edges)
	tell("exit", "bye")
	_ = cmd.Wait() // the status is checked
	if last, _ := link.Ask(agent.Edges, time.Minute); len(last.Edges) == 0 || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("log.Fatal leaves the edges %v and %v", last.Edges, cmd.ProcessState)
	}
}

// checkLines holds a report to the comments "ran" and "not" in a source file.
func checkLines(t *testing.T, report agent.Report, path string) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var lines, reached []int
	for _, f := range report.Files {
		if f.Path == filepath.ToSlash(path) {
			lines, reached = f.Lines, f.Reached
		}
	}
	for i, text := range strings.Split(string(source), "\n") {
		ran, not := strings.HasSuffix(text, "// ran"), strings.HasSuffix(text, "// not")
		if isCode, isReached := slices.Contains(lines, i+1), slices.Contains(reached, i+1); isCode != (ran || not) || isReached != ran {
			t.Errorf("line %d is code: %v, and reached: %v\n%s", i+1, isCode, isReached, text)
		}
	}
}
