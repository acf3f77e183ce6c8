package report

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// A LineCoverage is how much of the user's code a run reached.
type LineCoverage struct {
	LineCount
	Files []FileCoverage `json:"files"`

	detail []linecov.File
}

// A LineCount is how many lines hold code, and how many of them ran.
type LineCount struct {
	Lines   int `json:"lines"`
	Reached int `json:"reached"`
}

// A FileCoverage has the first and last line of each stretch that did not run.
type FileCoverage struct {
	Path string `json:"path"`
	LineCount
	Unreached [][2]int `json:"unreached"`
}

// NewLineCoverage returns nil for no files.
func NewLineCoverage(files []linecov.File) *LineCoverage {
	if len(files) == 0 {
		return nil
	}
	c := &LineCoverage{detail: files}
	for _, f := range files {
		c.Files = append(c.Files, FileCoverage{linecov.Shorten(f.Path), LineCount{len(f.Lines), len(f.Reached)}, f.Unreached()})
		c.Lines, c.Reached = c.Lines+len(f.Lines), c.Reached+len(f.Reached)
	}
	return c
}

// Percent rounds down, so that 100 means all.
func (c LineCount) Percent() int { return 100 * c.Reached / max(c.Lines, 1) }

// Gaps lists the lines that did not run.
func (f FileCoverage) Gaps() string { return f.firstGaps(len(f.Unreached)) }

func (f FileCoverage) firstGaps(n int) string {
	var words []string
	for _, stretch := range f.Unreached[:min(n, len(f.Unreached))] {
		word := fmt.Sprint(stretch[0])
		if stretch[1] > stretch[0] {
			word += fmt.Sprint("-", stretch[1])
		}
		words = append(words, word)
	}
	if n < len(f.Unreached) {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}

// lineSummary gives each target its total, and then names the files that have the most left.
func (r *Report) lineSummary() []string {
	const mostGaps = 8
	var totals, gaps []string
	for _, t := range r.Targets {
		c := t.LineCoverage
		if c == nil {
			continue
		}
		totals = append(totals, fmt.Sprintf("%3d%%  %s: %s of %s in %s",
			c.Percent(), t.Name, console.Number(c.Reached), console.Count(c.Lines, "line"), console.Count(len(c.Files), "file")))
		files := slices.DeleteFunc(slices.Clone(c.Files), func(f FileCoverage) bool { return f.Reached == f.Lines })
		slices.SortStableFunc(files, func(a, b FileCoverage) int { return (b.Lines - b.Reached) - (a.Lines - a.Reached) })
		for _, f := range files {
			gaps = append(gaps, fmt.Sprintf("%3d%%  %s; lines not reached: %s", f.Percent(), f.Path, f.firstGaps(mostGaps)))
		}
	}
	return append(totals, gaps...)
}

// writeLCOV merges the targets. If none has line coverage, it removes what an earlier run has left.
func (r *Report) writeLCOV(path string) error {
	all := linecov.Set{}
	for _, t := range r.Targets {
		if t.LineCoverage != nil {
			all.Add(t.LineCoverage.detail...)
		}
	}
	if len(all) == 0 {
		return os.RemoveAll(path)
	}
	return atomicfile.Write(path, linecov.LCOV(all.Files()))
}
