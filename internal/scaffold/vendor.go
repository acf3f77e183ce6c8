package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// revendor prepares a new vendor folder, if the module or its workspace has one.
// Left alone, it would disagree with go.mod and stop every build.
func (c *change) revendor(ctx context.Context) error {
	command, vendor := "mod", filepath.Join(c.root, "vendor")
	if c.work != "" {
		command, vendor = "work", filepath.Join(filepath.Dir(c.work), "vendor")
	}
	list, err := os.ReadFile(filepath.Join(vendor, "modules.txt"))
	if err != nil || bytes.HasPrefix(list, []byte("## workspace")) != (c.work != "") {
		return nil // the go command uses no such folder
	}
	plain := filepath.Join(c.scratch, "plain-vendor")
	if _, err := runGo(ctx, c.root, nil, command, "vendor", "-o", plain); err != nil {
		return fmt.Errorf("checking %s: %w", vendor, err)
	}
	if err := unedited(vendor, plain); err != nil {
		return fmt.Errorf("%w, and adding mcpfuzz would lose that: "+
			"move the edit into a replaced module, run go %s vendor, and try again", err, command)
	}
	overlay, err := c.overlay(nil)
	if err != nil {
		return err
	}
	c.vendor, c.newVendor = vendor, filepath.Join(c.scratch, "vendor")
	if _, err := runGo(ctx, c.root, nil, command, "vendor", overlay, "-o", c.newVendor); err != nil {
		return fmt.Errorf("vendoring mcpfuzz: %w", err)
	}
	return nil
}

// unedited checks that each file of vendor is in plain, line ends aside.
func unedited(vendor, plain string) error {
	return fs.WalkDir(os.DirFS(vendor), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "modules.txt" {
			return err
		}
		got, err := os.ReadFile(filepath.Join(vendor, name))
		if err != nil {
			return err
		}
		want, err := os.ReadFile(filepath.Join(plain, name))
		if cr := []byte("\r"); err != nil || !bytes.Equal(bytes.ReplaceAll(got, cr, nil), bytes.ReplaceAll(want, cr, nil)) {
			return fmt.Errorf("%s is not as the go command would write it", filepath.Join(vendor, name))
		}
		return nil
	})
}

// replaceFolder gives dir the content of from, or leaves it as it was.
func replaceFolder(dir, from string) error {
	// A rename needs both ends on one file system.
	beside, err := os.MkdirTemp(filepath.Dir(dir), ".partial-")
	if err != nil {
		return err
	}
	old, fresh := filepath.Join(beside, "old"), filepath.Join(beside, "new")
	if err = os.CopyFS(fresh, os.DirFS(from)); err == nil {
		err = os.Rename(dir, old)
	}
	if err == nil {
		if err = os.Rename(fresh, dir); err != nil {
			if back := os.Rename(old, dir); back != nil {
				return errors.Join(err, back)
			}
		}
	}
	_ = os.RemoveAll(beside)
	return err
}
