package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// defaultOut is the only output folder that is hidden from Git. One of the user's choosing may be meant for it.
const defaultOut = "mcpfuzz-out"

var errLocked = errors.New("locked")

// claimOut keeps other runs out of an output folder until release is called or the process ends. It removes the named
// reports of an earlier run, so that they cannot pass for this one's if it is killed. An empty dir claims nothing.
func claimOut(dir string, reports ...string) (release func(), err error) {
	if dir == "" {
		return func() {}, nil
	}
	_, err = os.Stat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	unlock, err := lockFolder(dir)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("another run of mcpfuzz is writing to %s: wait for it, or give this one another folder with --out", dir)
	} else if err != nil {
		return nil, err
	}
	for _, name := range reports {
		if failure := os.Remove(filepath.Join(dir, name)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	ignore := filepath.Join(dir, ".gitignore")
	if _, missing := os.Lstat(ignore); missing != nil && filepath.Base(dir) == defaultOut {
		err = errors.Join(err, atomicfile.Write(ignore, []byte("# Written by mcpfuzz. To keep a case, copy it out of this folder.\n*\n")))
	}
	release = func() {
		unlock()
		// A run that wrote nothing leaves nothing.
		if entries, _ := os.ReadDir(dir); isNew && (len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".gitignore") {
			_ = os.Remove(ignore)
			_ = os.Remove(dir)
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
