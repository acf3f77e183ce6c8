package proccontrol

import (
	"embed"
	"io/fs"
	"os"
)

// source holds the probes and the controls. The other files beside them are for the linters.
//
//go:embed _source/node/*.mjs _source/node/*.cjs _source/python/*.py _source/python/probe/*.py
var source embed.FS

// unpack writes a folder of the source into dir.
func unpack(folder, dir string) error {
	files, err := fs.Sub(source, "_source/"+folder)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
