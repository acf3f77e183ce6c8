// Package corpus holds the cases that ship with mcpfuzz. They seed every target.
package corpus

import (
	"embed"
	"io/fs"
)

//go:embed cases grown.cases
var files embed.FS

// FS returns the corpus. The folder cases has text cases that were each written for one fault.
// The bundle grown.cases has cases from fuzzing the Go SDKs, reduced by mcpfuzz corpus min.
func FS() fs.FS { return files }
