// Package console shows findings and progress on a terminal. Whatever came from
// a target is escaped first.
//
// It is linked into users' test binaries, so it imports no template or XML package.
package console

import (
	"cmp"

	"golang.org/x/term"

	"io"
	"os"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Style is the parameter of an ANSI "select graphic rendition" sequence.
type Style string

// The styles in use. Each reads well on light and dark backgrounds.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "33"
)

// Paint returns text in the style if color is set, and otherwise unchanged.
func (s Style) Paint(text string, color bool) string {
	if !color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func styleOf(f finding.Finding) Style {
	switch {
	case f.Failing:
		return Red
	case f.Level == finding.Note:
		return Bold
	}
	return Yellow
}

// Color reports whether w is a terminal and the user has not turned colour off.
func Color(w io.Writer) bool {
	return os.Getenv("NO_COLOR") == "" && columns(w) > 0
}

// columns returns the width of w, or 0 unless it is a terminal that obeys escape sequences.
func columns(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || !enableEscapes(f) {
		return 0
	}
	return cmp.Or(width, 80) // a terminal may never have been given a size
}
