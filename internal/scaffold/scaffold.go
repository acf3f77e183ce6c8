// Package scaffold adds a first fuzz test to a user's module.
//
// It finds the ways in which the module builds its server or client (recipes),
// ranks them by how many handlers they reach, and takes the best one whose test
// compiles. It runs none of the user's code. Every change is tried in an overlay
// first, and reaches the module only when all of them work.
package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	testFile = "mcpfuzz_test.go"
	// maxAttempts bounds the compiler runs when the fault lies in the user's own tests.
	maxAttempts = 4
)

// Options says where to write, and where this harness is.
type Options struct {
	// Dir is a folder of the user's module. Packages in it and below it are searched.
	Dir string
	// Source is a clone of this harness. If it is empty, the running binary's own is used.
	Source string
	// OSSFuzz and ClusterFuzzLite also write the set-up for each, around a test that may exist already.
	OSSFuzz, ClusterFuzzLite bool
}

// A Result says what Init did.
type Result struct {
	// SDK is "go-sdk" or "mcp-go", and Side is "server" or "client".
	SDK, Side string
	// Origin completes "the server comes from", as in "NewServer (server.go:12)".
	Origin string
	// File is the new test, in the package ImportPath, with the fuzz functions Funcs.
	File, ImportPath string
	Funcs            []string
	// Kept is set if File was there already.
	Kept bool
	// Changed lists the other paths written: go.mod, go.sum, go.work, vendor, and the set-ups.
	Changed []string
	// Notes are sentences that the user should read.
	Notes []string
}

// Init writes a fuzz test for the server of the module, or else for its client,
// and makes the module require this harness. It replaces no file of the user's
// but to edit the module's own records, and writes nothing if it fails.
func Init(ctx context.Context, opts Options) (Result, error) {
	result, err := initialize(ctx, opts)
	if err != nil {
		return Result{}, cmp.Or(ctx.Err(), err)
	}
	return result, nil
}

func initialize(ctx context.Context, opts Options) (Result, error) {
	m, err := findModule(ctx, opts.Dir)
	if err != nil {
		return Result{}, err
	}
	src, err := m.source(opts.Source)
	if err != nil {
		return Result{}, err
	}
	p, err := load(ctx, m.root)
	if err != nil {
		return Result{}, err
	}
	recipes := p.recipes(m.dir)
	if len(recipes) == 0 {
		return Result{}, p.nothingFound(m.dir)
	}
	scratch, err := os.MkdirTemp("", "mcpfuzz-init-")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	var first error
	for _, r := range recipes[:min(len(recipes), maxAttempts)] {
		c := &change{module: m, scratch: scratch, files: map[string][]byte{}}
		result, err := c.prepare(ctx, r, src, opts.OSSFuzz || opts.ClusterFuzzLite)
		if errors.Is(err, errCompile) {
			first = cmp.Or(first, fmt.Errorf("%w\n\n%s", err, r.kit.advice()))
			continue
		}
		if err != nil {
			return Result{}, err
		}
		if first != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("A test built on %s did not compile, so this one may lack some handlers.", recipes[0].origin))
		}
		result.Notes = append(result.Notes, otherPackages(r, recipes, m.dir)...)
		notes, err := c.addSetUps(opts, r.host.Dir)
		if err != nil {
			return Result{}, err
		}
		result.Notes = append(result.Notes, notes...)
		result.Changed, err = c.commit(result.File)
		return result, err
	}
	return Result{}, first
}

// prepare fills c with all that a test from r needs, and checks that it compiles.
func (c *change) prepare(ctx context.Context, r *recipe, src source, mayExist bool) (Result, error) {
	path := filepath.Join(r.host.Dir, testFile)
	if _, err := os.Lstat(path); err == nil && mayExist {
		return Result{SDK: r.kit.sdk, Side: r.kit.side, Origin: r.origin, File: path, ImportPath: r.host.PkgPath, Kept: true}, nil
	} else if err == nil {
		return Result{}, fmt.Errorf("%s already exists: remove it to have a new one written", path)
	}
	text, funcs, err := r.render()
	if err != nil {
		return Result{}, fmt.Errorf("a test built on %s %w: %w", r.origin, errCompile, err)
	}
	c.files[path] = text
	notes, err := c.wire(ctx, src, r.kit.module)
	if err != nil {
		return Result{}, err
	}
	if err := c.compile(ctx, r.host.PkgPath); err != nil {
		return Result{}, fmt.Errorf("a test built on %s %w:\n%w", r.origin, errCompile, err)
	}
	return Result{
		SDK: r.kit.sdk, Side: r.kit.side, Origin: r.origin, File: path, ImportPath: r.host.PkgPath,
		Funcs: funcs, Notes: slices.Concat(r.gaps, r.notes, notes),
	}, c.revendor(ctx)
}

var errCompile = errors.New("does not compile")

// otherPackages points out the programs that the chosen recipe leaves untested.
func otherPackages(chosen *recipe, all []*recipe, dir string) []string {
	var notes []string
	seen := map[string]bool{chosen.host.Dir: true}
	for _, r := range all {
		if !seen[r.host.Dir] && r.host.Name == "main" && (r.kit != chosen.kit || !chosen.includes(r)) {
			seen[r.host.Dir] = true
			rel, _ := filepath.Rel(dir, r.host.Dir)
			notes = append(notes, fmt.Sprintf("%s builds a %s too: run mcpfuzz init there to fuzz it.", rel, r.kit.side))
		}
	}
	return notes
}
