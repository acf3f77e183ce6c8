// Package corpus holds the cases that ship with mcpfuzz. They seed every target.
package corpus

import (
	"embed"
	"io/fs"
)

//go:embed cases
var files embed.FS

// FS returns the shipped cases, as text files in folders.
func FS() fs.FS {
	cases, _ := fs.Sub(files, "cases") // the folder is embedded
	return cases
}
