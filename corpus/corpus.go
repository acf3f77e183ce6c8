// Package corpus holds the cases that ship with mcpfuzz. They seed every target.
package corpus

import (
	"embed"
	"io/fs"
)

//go:embed cases grown.cases
var files embed.FS

// FS returns the corpus. The folder cases has text cases that were each written for one fault.
// The bundle grown.cases has what mcpfuzz corpus min leaves of campaigns on the Go SDKs.
func FS() fs.FS { return files }
