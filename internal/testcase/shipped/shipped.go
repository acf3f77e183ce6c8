// Package shipped reads the cases of package corpus.
package shipped

import (
	"io/fs"

	"github.com/mcpfuzz/mcpfuzz/corpus"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
)

// Named returns the cases that were each written for one fault.
func Named() ([]testcase.File, error) {
	folder, err := fs.Sub(corpus.FS(), "cases")
	if err != nil {
		return nil, err
	}
	return testcase.ReadFS(folder, "corpus/cases")
}

// Cases returns every shipped case, the named ones first.
func Cases() ([]testcase.File, error) {
	const name = "grown" + bundle.Ext
	named, err := Named()
	if err != nil {
		return nil, err
	}
	text, err := fs.ReadFile(corpus.FS(), name)
	if err != nil {
		return nil, err
	}
	grown, err := bundle.Parse("corpus/"+name, text)
	return append(named, grown...), err
}
