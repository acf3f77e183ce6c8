package scaffold

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// A change is the files that Init means to write. Until commit they exist only
// here, and in overlays for the go command.
type change struct {
	*module
	scratch string
	files   map[string][]byte // by absolute path
	// vendor is the folder that newVendor, in scratch, is to replace.
	vendor, newVendor string
}

// read returns the content that path will have, which is none if it will not exist.
func (c *change) read(path string) []byte {
	if data, ok := c.files[path]; ok {
		return data
	}
	data, _ := os.ReadFile(path)
	return data
}

// overlay returns the flag that shows the change to the go command, but for the paths in except.
func (c *change) overlay(except map[string]string) (string, error) {
	replace := map[string]string{}
	for i, path := range slices.Sorted(maps.Keys(c.files)) {
		if except[path] != "" {
			continue
		}
		replace[path] = filepath.Join(c.scratch, fmt.Sprint("overlay", i), filepath.Base(path))
		if err := atomicfile.Write(replace[path], c.files[path]); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.scratch, "overlay.json")
	return "-overlay=" + path, atomicfile.Write(path, data)
}

// withCopies lets edit work on copies of some files, since the go command cannot
// write to an overlay, and takes the outcome into the change.
func (c *change) withCopies(copies map[string]string, edit func(overlay string) error) error {
	for path, scratch := range copies {
		if err := atomicfile.Write(scratch, c.read(path)); err != nil {
			return err
		}
	}
	overlay, err := c.overlay(copies)
	if err != nil {
		return err
	}
	if err := edit(overlay); err != nil {
		return err
	}
	for path, scratch := range copies {
		if c.files[path], err = os.ReadFile(scratch); err != nil {
			return err
		}
	}
	return nil
}

// compile builds the tests of a package as they will be. It links them only if it is given a path for the binary.
func (c *change) compile(ctx context.Context, importPath, binary string) error {
	overlay, err := c.overlay(nil)
	if err != nil {
		return err
	}
	if err := compile(ctx, c.root, nil, importPath, binary, "-mod=readonly", overlay); err != nil {
		return errors.New(overlayFolder.ReplaceAllString(err.Error(), ""))
	}
	return nil
}

func compile(ctx context.Context, dir string, env []string, importPath, binary string, flags ...string) error {
	verb := []string{"test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary}
	if binary == "" {
		verb = []string{"list", "-export", "-test"}
	}
	_, err := runGo(ctx, dir, env, slices.Concat(verb, flags, []string{"-buildvcs=false", importPath})...)
	return err
}

// overlayFolder matches what the compiler puts before the name of a file that exists only in an overlay.
var overlayFolder = regexp.MustCompile(`\S*overlay\d+[/\\]`)

// commit writes the change, and returns the paths that it altered besides test.
// If it cannot finish, it puts back what it had done.
func (c *change) commit(test string) (changed []string, err error) {
	var undo []func() error
	defer func() {
		if err != nil {
			for _, step := range slices.Backward(undo) {
				err = errors.Join(err, step())
			}
		}
	}()
	if text, isNew := c.files[test]; isNew {
		if err := os.MkdirAll(filepath.Dir(test), 0o777); err != nil {
			return nil, err
		}
		// Claiming the name settles a race with whoever else might create it.
		f, err := os.OpenFile(test, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		undo = append(undo, func() error { return os.Remove(test) })
		_, err = f.Write(text)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		old, err := os.ReadFile(path)
		absent := errors.Is(err, fs.ErrNotExist)
		if err != nil && !absent {
			return nil, err
		}
		if bytes.Equal(old, c.files[path]) {
			continue
		}
		if err := atomicfile.Write(path, c.files[path]); err != nil {
			return nil, err
		}
		changed = append(changed, path)
		undo = append(undo, func() error {
			if absent {
				return os.Remove(path)
			}
			return atomicfile.Write(path, old)
		})
		if bytes.HasPrefix(c.files[path], []byte("#!")) {
			if err := os.Chmod(path, 0o755); err != nil {
				return nil, err
			}
		}
	}
	if c.vendor != "" {
		return append(changed, c.vendor), replaceFolder(c.vendor, c.newVendor)
	}
	return changed, nil
}
