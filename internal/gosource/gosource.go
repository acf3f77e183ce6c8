// Package gosource finds the fuzz functions that use this harness.
package gosource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const (
	harness        = "github.com/mcpfuzz/mcpfuzz/fuzz"
	programHarness = harness + "/program"
)

// A Package is a Go package with fuzz functions that use the harness.
type Package struct {
	ImportPath, Dir, ModulePath string
	// Funcs is sorted, and includes those of the external test package.
	Funcs []string
	// The go command finds the package if it runs in WorkDir, with Env added to its environment.
	WorkDir string
	Env     []string
}

// FuzzFunctions returns the packages that match patterns, as seen from dir,
// with the Fuzz functions that reach the harness. env is added to that of the go command. Packages that have none
// are left out, so the result may be empty. It is an error if a pattern matches
// no package, or if tests that import the harness do not compile.
func FuzzFunctions(ctx context.Context, dir string, patterns, buildFlags []string, env ...string) ([]Package, error) {
	cfg := &packages.Config{Context: ctx, Dir: dir, Env: append(os.Environ(), env...), BuildFlags: buildFlags, Tests: true}
	tested, users, err := scanImports(cfg, patterns)
	if err != nil || len(tested) == 0 {
		return nil, cmp.Or(ctx.Err(), err)
	}

	// Only now is anything compiled, and only what leads to the harness.
	cfg.Mode = packages.NeedName | packages.NeedImports | packages.NeedForTest |
		packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(cfg, users...)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	calls := newGraph(loaded)
	var found []Package
	for _, p := range tested {
		tests := slices.DeleteFunc(slices.Clone(loaded), func(t *packages.Package) bool { return t.ForTest != p.ImportPath })
		if err := firstErrors(tests); err != nil {
			return nil, fmt.Errorf("%s does not compile:\n%w", p.ImportPath, err)
		}
		if p.Funcs = calls.fuzzFunctions(tests); len(p.Funcs) > 0 {
			p.WorkDir, p.Env = dir, env
			found = append(found, p)
		}
	}
	return found, nil
}

// scanImports reads imports alone. It returns the matched packages whose tests
// import the harness, and the paths of all packages on the way to it.
func scanImports(cfg *packages.Config, patterns []string) (tested []Package, users []string, err error) {
	roots, err := match(cfg, patterns)
	if err != nil {
		return nil, nil, err
	}
	uses := map[*packages.Package]bool{}
	paths := map[string]bool{}
	for p := range packages.Postorder(roots) {
		for path, imported := range p.Imports {
			uses[p] = uses[p] || uses[imported] || path == harness || path == programHarness
		}
		if uses[p] && len(p.GoFiles) > 0 && !strings.HasSuffix(p.ID, ".test") {
			path := p.PkgPath
			if path == p.ForTest+"_test" {
				path = p.ForTest
			}
			paths[path] = true
		}
	}
	for _, p := range roots {
		if uses[p] && p.ForTest != "" && p.Module != nil {
			tested = append(tested, Package{ImportPath: p.ForTest, Dir: p.Dir, ModulePath: p.Module.Path})
		}
	}
	slices.SortFunc(tested, func(a, b Package) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	tested = slices.CompactFunc(tested, func(a, b Package) bool { return a.ImportPath == b.ImportPath })
	return tested, slices.Sorted(maps.Keys(paths)), nil
}

// match loads the import graph of the patterns.
func match(cfg *packages.Config, patterns []string) ([]*packages.Package, error) {
	for _, pattern := range patterns {
		if strings.HasSuffix(pattern, ".go") {
			return nil, fmt.Errorf("%s is a file: name its package", pattern)
		}
		// Among several patterns, a wildcard that matches nothing leaves no trace.
		if len(patterns) > 1 && strings.Contains(pattern, "...") {
			cfg.Mode = packages.NeedName
			if pkgs, err := packages.Load(cfg, pattern); err == nil && len(pkgs) == 0 {
				return nil, fmt.Errorf("%s matches no packages", pattern)
			}
		}
	}
	cfg.Mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
		packages.NeedModule | packages.NeedForTest
	roots, err := packages.Load(cfg, patterns...)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", strings.Join(patterns, " "), err)
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s matches no packages", strings.Join(patterns, " "))
	}
	for _, p := range roots {
		if len(p.Errors) > 0 {
			return nil, fmt.Errorf("%s: %w", cmp.Or(p.ForTest, p.ID), firstErrors([]*packages.Package{p}))
		}
	}
	return roots, nil
}

// firstErrors returns the errors of the deepest broken package, since those of
// its importers follow from them.
func firstErrors(roots []*packages.Package) error {
	for p := range packages.Postorder(roots) {
		var errs []error
		for _, e := range p.Errors {
			// The go command and the type checker report the same faults.
			if e.Kind != p.Errors[0].Kind {
				continue
			}
			msg := e.Msg
			if strings.HasPrefix(msg, "# ") {
				_, msg, _ = strings.Cut(msg, "\n")
			} else if e.Pos != "" {
				msg = e.Pos + ": " + msg
			}
			errs = append(errs, errors.New(strings.TrimSpace(msg)))
		}
		if len(errs) > 0 {
			return errors.Join(errs...)
		}
	}
	return nil
}
