// Package console shows findings and progress on a terminal. Whatever came from
// a target is escaped first.
//
// It is linked into users' test binaries, so it imports no template or XML package.
package console

import (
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
