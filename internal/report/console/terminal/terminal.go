// Package terminal asks what an output is. It is apart from console, so that package fuzz needs neither x/term nor x/sys.
package terminal

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/term"
)

// Color reports whether w is a terminal and the user has not turned colour off.
func Color(w io.Writer) bool {
	return os.Getenv("NO_COLOR") == "" && Columns(w) > 0
}

// Columns returns the width of w, or 0 unless it is a terminal that obeys escape sequences.
func Columns(w io.Writer) int {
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
