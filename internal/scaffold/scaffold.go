// Package scaffold sets a project up for mcpfuzz: a Go module gets a first fuzz test, and a Node or Python project an mcpfuzz.toml.
//
// It starts what it has written, in a scratch folder, as far as a handshake and the list of tools. It calls no tool.
// Nothing reaches the project before all of it is ready.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Options says what to write, and where.
type Options struct {
	// Dir is a folder of the user's project. The server is looked for in it and below it.
	Dir string
	// Separate puts a Go test in a module of its own, which is built with the source in Harness.
	Separate bool
	Harness  fs.FS
	// Source is a clone of this harness. If it is empty, the running binary's own is used.
	Source string
	// ShippedOnly leaves out the fuzz functions for transports that the module does not use.
	ShippedOnly bool
	// Workflow also writes a GitHub workflow, and OSSFuzz and ClusterFuzzLite the set-up for each. The test may then exist already.
	Workflow, OSSFuzz, ClusterFuzzLite bool
}

func (o Options) forLibFuzzer() bool { return o.OSSFuzz || o.ClusterFuzzLite }

// A Result says what Init did.
type Result struct {
	// SDK is "go-sdk", "mcp-go", "Node" or "Python", and Side is "server" or "client".
	SDK, Side string
	// Origin completes "the server comes from", as in "NewServer (server.go:12)". It is empty if File was kept.
	Origin string
	// File is the new test, with the fuzz functions Funcs, or else mcpfuzz.toml.
	File  string
	Funcs []string
	// Kept is set if File was there already.
	Kept bool
	// Changed lists the other paths written: go.mod, go.sum, go.work, vendor, and the set-ups.
	Changed []string
	Trials  []Trial
	// Notes are sentences that the user should read.
	Notes []string
	// Pattern is what to give mcpfuzz run in the folder Root. It is empty for mcpfuzz.toml.
	Root, Pattern string
}

// Init sets up the project in a folder. It replaces no file of the user's but to edit
// a module's own records. If it fails it writes nothing; a target that does not start is no failure.
func Init(ctx context.Context, opts Options) (Result, error) {
	result, err := initialize(ctx, opts)
	if err != nil {
		return Result{}, cmp.Or(ctx.Err(), err)
	}
	return result, nil
}

func initialize(ctx context.Context, opts Options) (result Result, err error) {
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return Result{}, err
	}
	if info, err := os.Stat(opts.Dir); err != nil || !info.IsDir() {
		return Result{}, fmt.Errorf("%s is not a folder", opts.Dir)
	}
	// A Go project may have a package.json for its web page or its npm launcher.
	var goErr error
	if goFiles, _ := filepath.Glob(filepath.Join(opts.Dir, "*.go")); len(goFiles) > 0 || exists(opts.Dir, "go.mod") {
		if result, goErr = initGo(ctx, opts); !errors.As(goErr, new(noSDKError)) {
			return result, goErr
		}
	}
	script, err := findScript(opts.Dir)
	switch {
	case err != nil:
		return Result{}, cmp.Or(goErr, err)
	case script != nil:
		return script.initialize(ctx, opts)
	case goErr != nil:
		return Result{}, goErr
	}
	for dir := opts.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(dir, "go.mod") {
			return initGo(ctx, opts)
		}
	}
	return Result{}, fmt.Errorf("%s is not in a Go module, and has no Node or Python server that init knows.\n"+
		"Run mcpfuzz init beside your go.mod, package.json or pyproject.toml. "+
		"Or give any server's command: mcpfuzz check -- ./server", opts.Dir)
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func existsError(path string) error {
	return fmt.Errorf("%s already exists: remove it to have a new one written", path)
}
