// Package linecov holds the line coverage of a program in any language, and writes it as LCOV.
package linecov

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is the coverage of one source file. Lines count from 1.
type File struct {
	Path string `json:"path"`
	// Lines are those that hold code, and Reached those of them that ran.
	Lines   []int `json:"lines"`
	Reached []int `json:"reached"`
}

// A Set says, for each line of code in each file, whether it ran. Use make.
type Set map[string]map[int]bool

// Add merges files into the set. A line that has run stays so.
func (s Set) Add(files ...File) {
	for _, f := range files {
		if len(f.Lines) == 0 {
			continue
		}
		if s[f.Path] == nil {
			s[f.Path] = map[int]bool{}
		}
		ran := s[f.Path]
		for _, line := range f.Lines {
			if !ran[line] {
				ran[line] = false
			}
		}
		for _, line := range f.Reached {
			ran[line] = true
		}
	}
}

// Files returns the set in the order of paths and lines.
func (s Set) Files() (files []File) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		lines := slices.Sorted(maps.Keys(s[path]))
		reached := slices.DeleteFunc(slices.Clone(lines), func(line int) bool { return !s[path][line] })
		files = append(files, File{path, lines, reached})
	}
	return files
}

// Unreached returns the first and last line of each stretch that did not run. The lines of f must be in order.
func (f File) Unreached() [][2]int {
	stretches, open := [][2]int{}, false
	for _, line := range f.Lines {
		_, ran := slices.BinarySearch(f.Reached, line)
		switch {
		case ran:
		case open:
			stretches[len(stretches)-1][1] = line
		default:
			stretches = append(stretches, [2]int{line, line})
		}
		open = !ran
	}
	return stretches
}

// LCOV returns a tracefile in which each line has run once or never.
func LCOV(files []File) (out []byte) {
	oneLine := strings.NewReplacer("\n", " ", "\r", " ")
	for _, f := range files {
		out = fmt.Appendf(out, "SF:%s\n", oneLine.Replace(f.Path))
		for _, line := range f.Lines {
			count := 0
			if _, ran := slices.BinarySearch(f.Reached, line); ran {
				count = 1
			}
			out = fmt.Appendf(out, "DA:%d,%d\n", line, count)
		}
		out = fmt.Appendf(out, "LF:%d\nLH:%d\nend_of_record\n", len(f.Lines), len(f.Reached))
	}
	return out
}

// Shorten makes a path relative to the working folder, if it lies in that.
func Shorten(path string) string {
	dir, _ := os.Getwd() // without one, the path stays as it is
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}
