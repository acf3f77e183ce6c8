package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A tool is the real mcpfuzz command, built from the working tree or from a commit.
type tool struct {
	name         string
	root, module string
	scratch      string
	binary       string
}

const workingTree = "the working tree"

func newTool(ctx context.Context) (*tool, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/mcpfuzz/mcpfuzz/targets").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the targets module (run this inside a clone): %w", err)
	}
	t := &tool{name: workingTree, module: strings.TrimSpace(string(out))}
	t.root = filepath.Dir(t.module)
	t.scratch, err = os.MkdirTemp("", "mcpfuzz-bench-")
	return t, err
}

func (t *tool) close() { _ = os.RemoveAll(t.scratch) }

func (t *tool) build(ctx context.Context) error {
	if t.binary != "" {
		return nil
	}
	binary := filepath.Join(t.scratch, "mcpfuzz.exe")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/mcpfuzz")
	cmd.Dir = t.root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building mcpfuzz: %w\n%s", err, out)
	}
	t.binary = binary
	return nil
}

// command returns an mcpfuzz command with a release as its target.
func (t *tool) command(ctx context.Context, r release, args []string) (*exec.Cmd, error) {
	if err := t.build(ctx); err != nil {
		return nil, err
	}
	if r.node != nil {
		return t.nodeCommand(ctx, r, args)
	}
	target, err := r.target(t.module)
	cmd := exec.CommandContext(ctx, t.binary, slices.Concat(args, target)...)
	cmd.Dir = t.module
	return cmd, err
}

// invoke runs mcpfuzz on a release, and returns the end of its output and the memory that it took.
func (t *tool) invoke(ctx context.Context, r release, args ...string) (string, memory, error) {
	cmd, err := t.command(ctx, r, args)
	if err != nil {
		return "", memory{}, err
	}
	var output tail.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends its workers
	if err := cmd.Start(); err != nil {
		return "", memory{}, err
	}
	stop := watchMemory(cmd.Process.Pid)
	err = cmd.Wait()
	peak := stop()
	const somethingFails = 1
	if err != nil && cmd.ProcessState.ExitCode() != somethingFails || ctx.Err() != nil {
		return "", peak, fmt.Errorf("mcpfuzz %s on %s: %w\n%s", args[0], r.name, errors.Join(ctx.Err(), err), output.Lines(20))
	}
	return output.String(), peak, nil
}

// replay plays case files on one fuzz function or program, each in a new process, and returns the findings.
func (t *tool) replay(ctx context.Context, r release, function string, paths ...string) ([]finding.Finding, error) {
	out := filepath.Join(t.scratch, "replay")
	if err := os.RemoveAll(out); err != nil {
		return nil, err
	}
	args := []string{"replay", "--verbose", "--out", out}
	if r.node == nil {
		args = append(args, "--func", "^"+function+"$")
	}
	for _, path := range paths {
		args = append(args, "--case", path)
	}
	if _, _, err := t.invoke(ctx, r, args...); err != nil {
		return nil, err
	}
	rep, err := readReport(out)
	return rep.Findings, err
}

func readReport(dir string) (r report.Report, err error) {
	err = readJSON(filepath.Join(dir, "report.json"), &r)
	return r, err
}
