// Package corpus holds the cases that ship with mcpfuzz. They seed every target.
//
// The named cases were each written for one fault. The grown ones are what is left
// of campaigns on the Go SDKs after mcpfuzz corpus min.
package corpus

import (
	"embed"
	"io/fs"

	"github.com/mcpfuzz/mcpfuzz/internal/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
)

var (
	//go:embed cases
	named embed.FS
	//go:embed grown.cases
	grown []byte
)

// FS returns the named cases, as text files in folders.
func FS() fs.FS {
	cases, _ := fs.Sub(named, "cases") // the folder is embedded
	return cases
}

// Cases returns every shipped case, the named ones first.
func Cases() ([]script.File, error) {
	files, err := script.ReadFS(FS(), "corpus/cases")
	if err != nil {
		return nil, err
	}
	more, err := bundle.Parse("corpus/grown"+bundle.Ext, grown)
	return append(files, more...), err
}
