// Package bundle keeps many text cases in one file, which is small in git, good
// in a diff and quick to load.
//
//	mcpfuzz corpus format 1
//	== HASH
//	a text case
//	== end
package bundle

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

// Ext ends the name of a bundle.
const Ext = ".cases"

const (
	format    = 1
	heading   = "mcpfuzz corpus format "
	separator = "== "
	end       = separator + "end"
)

// Heading returns the line that gives a corpus its format version.
func Heading() string { return fmt.Sprint(heading, format, "\n") }

// CheckHeading accepts such a line, unless it is of a newer version.
func CheckHeading(line string) error {
	version, ok := strings.CutPrefix(strings.ToLower(strings.Join(strings.Fields(line), " ")), heading)
	if !ok {
		return fmt.Errorf("not a corpus: want %q first", strings.TrimSpace(Heading()))
	}
	return textfile.CheckFormat(version, format)
}

// Format returns the bundle of cases, in their order.
func Format(cases []*testcase.Case) []byte {
	out := []byte(Heading())
	for _, c := range cases {
		out = append(out, separator+c.Hash()+"\n"...)
		for line := range bytes.Lines(c.Text()) {
			if bytes.HasPrefix(bytes.TrimSpace(line), []byte(separator)) { // only a comment can
				out = append(out, "> "...)
			}
			out = append(out, line...)
		}
	}
	return append(out, end+"\n"...)
}

// Parse reads a bundle. The path of each case is name and its line.
func Parse(name string, data []byte) (files []testcase.File, err error) {
	lines, err := textfile.Lines(name, data)
	if err != nil {
		return nil, err
	}
	headed, ended, start := false, false, 0
	for i, line := range lines {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case !headed:
			err, headed = CheckHeading(line), true
		case ended:
			err = fmt.Errorf("text after %q", end)
		case strings.HasPrefix(line, separator):
			if start > 0 {
				c, err := parseCase(name, lines[:i], start)
				if err != nil {
					return nil, err
				}
				files = append(files, testcase.File{Path: fmt.Sprint(name, ":", start), Case: c})
			}
			start, ended = i+1, strings.EqualFold(line, end)
		case start == 0:
			err = fmt.Errorf("want a line that starts with %q before each case", separator)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	if !ended {
		return nil, fmt.Errorf("%s:%d: truncated: the last line is not %q", name, max(len(lines), 1), end)
	}
	return files, nil
}

func parseCase(name string, lines []string, start int) (*testcase.Case, error) {
	text := strings.Join(lines[start:], "\n")
	c, err := testcase.Parse(name, []byte(text))
	if err != nil { // again, so that the error has the line in the bundle
		if _, placed := testcase.Parse(name, []byte(strings.Repeat("\n", start)+text)); placed != nil {
			err = placed
		}
	}
	return c, err
}
