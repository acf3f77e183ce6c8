// Package harvest collects the constants of the user's own code, so that the
// generator gets past a test such as mode == "legacy".
//
// It is linked into users' test binaries, where every package is instrumented
// and slows fuzzing. That is why it reads syntax alone, and asks the go command
// for files itself rather than through go/packages.
package harvest

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// A longer dictionary makes each entry too unlikely to be drawn.
const (
	maxWords   = 300
	maxNumbers = 100
)

// Constants returns the strings and integers of the package in dir, of its
// tests, and of the user's packages that those import, directly or not.
//
// Values that the code branches on come first, and within a rank those of
// nearer packages. Strings that look like a host, an absolute path or a shell
// command are left out, since they would reach real handlers.
func Constants(dir string, buildFlags ...string) (profile.Constants, error) {
	return ConstantsWith(nil, dir, buildFlags...)
}

// ConstantsWith is Constants for a package that the go command finds only with more settings in its environment.
func ConstantsWith(env []string, dir string, buildFlags ...string) (profile.Constants, error) {
	pkgs, err := ownPackages(env, dir, buildFlags...)
	if err != nil {
		return profile.Constants{}, err
	}
	files := parse(pkgs)
	c := collector{scope: declare(files), byName: map[string][]string{}}
	for _, f := range files {
		c.file(f)
	}
	return profile.Constants{Words: best(c.words, maxWords), Numbers: best(c.numbers, maxNumbers), ByName: c.byName}, nil
}

// A file is a parsed source file, with what it takes to resolve its names.
type file struct {
	syntax  *ast.File
	pkg     string            // import path
	imports map[string]string // import paths by local name
}

func parse(pkgs []listed) []*file {
	names := map[string]string{}
	for _, p := range pkgs {
		names[p.ImportPath] = p.Name
	}
	var files []*file
	fset := token.NewFileSet()
	for _, p := range pkgs {
		for _, name := range p.paths() {
			// What parses of a broken file is still of use; the compiler reports the rest.
			syntax, _ := parser.ParseFile(fset, name, nil, parser.SkipObjectResolution)
			if syntax == nil {
				continue
			}
			f := &file{syntax, p.ImportPath, map[string]string{}}
			for _, spec := range syntax.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				local := cmp.Or(names[imported], path.Base(imported))
				if spec.Name != nil {
					local = spec.Name.Name
				}
				f.imports[local] = imported
			}
			files = append(files, f)
		}
	}
	return files
}

// best returns up to limit distinct values, by rank and then in the order found.
func best[T comparable](byRank [ranks][]T, limit int) []T {
	var values []T
	for _, v := range slices.Concat(byRank[:]...) {
		if len(values) < limit && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}
