package gofuzz

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/gosource"
	"github.com/mcpfuzz/mcpfuzz/internal/gosource/separate"
)

// findAll returns the packages with fuzz functions, in the user's module and in the separate one that init may have written.
func findAll(ctx context.Context, opts Options) (packages []gosource.Package, err error) {
	plain, modules, err := separate.Split(opts.Dir, opts.Patterns)
	if err == nil && len(plain) > 0 {
		packages, err = gosource.FuzzFunctions(ctx, opts.Dir, plain, opts.BuildFlags)
	}
	if err != nil {
		return nil, err
	}
	for m, patterns := range modules {
		found, err := findSeparate(ctx, opts, m, patterns)
		if err != nil {
			return nil, err
		}
		packages = append(packages, found...)
	}
	slices.SortFunc(packages, func(a, b gosource.Package) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	return packages, nil
}

// findSeparate uses a workspace of its own, since the one in the module's folder may be missing or out of date.
func findSeparate(ctx context.Context, opts Options, m separate.Module, patterns []string) ([]gosource.Package, error) {
	if slices.ContainsFunc(opts.BuildFlags, func(flag string) bool { return strings.HasPrefix(flag, "-modfile=") }) {
		return nil, fmt.Errorf("--modfile does not go with the tests in %s, which always follow your go.mod", m.Dir)
	}
	harness, err := separate.Unpack(opts.Harness)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(opts.Scratch, "workspace-")
	if err != nil {
		return nil, err
	}
	env, err := m.WriteWorkspace(ctx, dir, harness)
	if err != nil {
		return nil, err
	}
	packages, err := gosource.FuzzFunctions(ctx, m.Dir, patterns, opts.BuildFlags, env...)
	for i := range packages {
		packages[i].ModulePath = m.UserPath
	}
	return packages, err
}
