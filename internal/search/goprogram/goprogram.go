// Package goprogram lets a campaign fuzz the main package that a fuzz function names. The program is built with coverage
// in the user's own module, and runs as a child process, both under go test and under mcpfuzz run.
package goprogram

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/gosource/harvest"
	"github.com/mcpfuzz/mcpfuzz/internal/search"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/gomain"
	"github.com/mcpfuzz/mcpfuzz/internal/target/sandbox"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// RaceSettings are options for the race detector. They make a race end the process, as a panic does,
// and turn off the detector's one-second sleep at exit, which would slow every session.
const RaceSettings = "halt_on_error=1 atexit_sleep_ms=0"

// ErrNotIsolated says that a sandboxed program serves HTTP, but the run is outside the sandbox's network and cannot reach it.
var ErrNotIsolated = errors.New("the run is not in the network of the sandbox, so it cannot reach an HTTP server there")

// Options are what a run adds to the settings of the fuzz function.
type Options struct {
	// Name is that of the function.
	Name       string
	BuildFlags []string
	// Seed, unless it is empty, replaces the function's own.
	Seed    *scratch.Seed
	Sandbox bool
	Schema  *schema.Protocol
}

// Open builds the program. The caller adds the subject's Baseline, Saved and Replay.
func Open(ctx context.Context, settings testbin.Settings, opts Options) (s *campaign.Subject, err error) {
	program, base := settings.Program, settings.Profile
	if opts.Sandbox && program.URL != "" && !sandbox.Isolated() {
		return nil, ErrNotIsolated
	}
	if opts.Seed == nil || opts.Seed.Dir() == "" {
		if opts.Seed, err = scratch.ReadSeed(settings.Seed); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "mcpfuzz-build-")
	if err != nil {
		return nil, err
	}
	remove := func() { _ = os.RemoveAll(dir) }
	defer func() {
		if err != nil {
			remove()
			err = fmt.Errorf("%s: %w", opts.Name, err)
		}
	}()
	binary, err := build(ctx, program.Dir, dir, opts.BuildFlags)
	if err != nil {
		return nil, err
	}
	command := child.Command{
		Args: append([]string{binary}, program.Args...), Env: program.Env, Dir: program.Dir, Scratch: opts.Seed, Sandbox: opts.Sandbox,
	}
	if slices.Contains(opts.BuildFlags, "-race") {
		command.Env = append(slices.Clip(command.Env), "GORACE="+RaceSettings+" "+os.Getenv("GORACE"))
	}
	site, err := process.Open(ctx, process.Options{
		Name: opts.Name, Command: command, URL: program.URL, Header: program.Header, SecondHeader: program.SecondHeader,
		Tools: base.Allowed, Revisions: base.Revisions, Deadline: base.Deadline, Schema: opts.Schema,
	})
	if err != nil {
		return nil, err
	}
	s = search.ProcessSubject(site, 0)
	closeSite := s.Close
	s.Close = func() { closeSite(); remove() }
	s.Strict, s.SharesCode, s.Base.Examples, s.Base.Values = settings.Strict, true, base.Examples, base.Values
	tags := slices.DeleteFunc(slices.Clone(opts.BuildFlags), func(flag string) bool { return !strings.HasPrefix(flag, "-tags=") })
	s.Base.Constants, _ = harvest.Constants(program.Dir, tags...) // fuzzing works without them
	return s, nil
}

func build(ctx context.Context, source, dir string, flags []string) (binary string, err error) {
	flags = slices.Clone(flags)
	for i, flag := range flags { // the go command runs in the program's folder
		if path, ok := strings.CutPrefix(flag, "-modfile="); ok {
			path, err = filepath.Abs(path)
			flags[i] = "-modfile=" + path
		}
	}
	if err != nil {
		return "", err
	}
	program, err := gomain.Find(ctx, source, ".", flags)
	if err != nil {
		return "", fmt.Errorf("%s is %w", source, err)
	}
	binary, uncounted, err := program.Build(ctx, dir)
	if uncounted != "" {
		fmt.Fprintf(os.Stderr, "%s is fuzzed without code coverage, which finds less: %s\n", program.Name, uncounted)
	}
	return binary, err
}
