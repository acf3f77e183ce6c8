package coverage

import (
	"path/filepath"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
)

// addLines adds a file that an agent has measured, under its folder. Each line of code counts as a statement.
func (r *Report) addLines(f linecov.File) {
	r.lines = append(r.lines, f)
	dir, count := filepath.Dir(linecov.Shorten(f.Path)), Count{len(f.Lines), len(f.Reached)}
	i := slices.IndexFunc(r.Packages, func(pkg Package) bool { return pkg.Name == dir })
	if i < 0 {
		i, r.Packages = len(r.Packages), append(r.Packages, Package{Name: dir})
	}
	r.Packages[i].Files = append(r.Packages[i].Files, File{filepath.Base(f.Path), count, f.Unreached()})
	for _, sum := range []*Count{&r.Packages[i].Count, &r.Count} {
		sum.Statements, sum.Covered = sum.Statements+count.Statements, sum.Covered+count.Covered
	}
}

// LCOV returns the lines of commands as a tracefile, or nil if no target has any.
func (r *Report) LCOV() []byte { return linecov.LCOV(r.lines) }
