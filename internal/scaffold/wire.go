package scaffold

import (
	"context"
	"fmt"
	"go/version"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// wire makes the module require the harness, and returns notes on what else that changes.
func (c *change) wire(ctx context.Context, src source, sdkModule string) (notes []string, err error) {
	before, err := readGoMod(c.goMod())
	if err != nil {
		return nil, err
	}
	// A module that leans on its workspace cannot be resolved without it.
	alone := c.work == ""
	if !alone {
		_, err := runGo(ctx, c.root, []string{"GOWORK=off"}, "list", "-mod=readonly", "-deps", "-test", "./...")
		alone = err == nil
	}
	if err := c.require(src); err != nil {
		return nil, err
	}
	if alone {
		if err := c.completeModule(ctx, before); err != nil {
			return nil, fmt.Errorf("completing go.mod and go.sum: %w", err)
		}
	}
	after, err := modfile.Parse(c.goMod(), c.read(c.goMod()), nil)
	if err != nil {
		return nil, err
	}
	if c.work != "" {
		if err := c.completeWorkspace(ctx, goLine(after)); err != nil {
			return nil, fmt.Errorf("completing %s: %w", c.work, err)
		}
	}
	if was, now := goLine(before), goLine(after); was != now {
		note := fmt.Sprintf("The go line of go.mod rose from %s to %s, which mcpfuzz needs.", was, now)
		if older(was, "1.22") {
			note += " From 1.22 each turn of a loop has its own variables."
		}
		notes = append(notes, note)
	}
	var risen []string
	for _, r := range raised(before, after) {
		if r.Mod.Path == sdkModule {
			return nil, fmt.Errorf("requiring mcpfuzz would change your SDK to %s, and you would fuzz code that you do not ship", r.Mod)
		}
		risen = append(risen, r.Mod.String())
	}
	if len(risen) > 0 {
		notes = append(notes, "These requirements rose to the versions that mcpfuzz needs: "+strings.Join(risen, ", ")+".")
	}
	return notes, nil
}

func (c *change) require(src source) error {
	if src == (source{}) {
		return nil
	}
	f, err := readGoMod(c.goMod())
	if err != nil {
		return err
	}
	if older(goLine(f), src.goVersion) {
		if err := f.AddGoStmt(src.goVersion); err != nil {
			return err
		}
		if outdated(f.Toolchain, src.goVersion) {
			f.DropToolchainStmt()
		}
	}
	var harness modfile.Require
	harness.Mod.Path, harness.Mod.Version = harnessModule, src.version
	f.SetRequireSeparateIndirect(append(slices.Clone(f.Require), &harness))
	if src.dir != "" && !slices.ContainsFunc(f.Replace, func(r *modfile.Replace) bool { return r.Old.Path == harnessModule }) {
		if err := f.AddReplace(harnessModule, "", src.path(c.root), ""); err != nil {
			return err
		}
	}
	f.Cleanup()
	c.files[c.goMod()], err = f.Format()
	return err
}

// completeModule lets the go command add what copies of go.mod and go.sum lack.
// Unlike go mod tidy, listing packages removes nothing of the user's.
func (c *change) completeModule(ctx context.Context, before *modfile.File) error {
	goMod, goSum := filepath.Join(c.scratch, "go.mod"), filepath.Join(c.scratch, "go.sum")
	return c.withCopies(map[string]string{c.goMod(): goMod, c.goSum(): goSum}, func(overlay string) error {
		env := []string{"GOWORK=off"}
		listArgs := []string{"list", "-e", "-mod=mod", "-modfile=" + goMod, overlay, "-deps", "-test", "./...", "tool"}
		if _, err := runGo(ctx, c.root, env, listArgs...); err != nil {
			return err
		}
		after, err := readGoMod(goMod)
		if err != nil {
			return err
		}
		// Files for other systems may import a module whose version rose.
		for _, r := range raised(before, after) {
			if _, err := runGo(ctx, c.root, env, "mod", "download", "-modfile="+goMod, r.Mod.Path); err != nil {
				return err
			}
		}
		return nil
	})
}

// completeWorkspace raises the go line of go.work, and completes go.work.sum.
func (c *change) completeWorkspace(ctx context.Context, goVersion string) error {
	f, err := modfile.ParseWork(c.work, c.read(c.work), nil)
	if err != nil {
		return err
	}
	if f.Go == nil || older(f.Go.Version, goVersion) {
		if err := f.AddGoStmt(goVersion); err != nil {
			return err
		}
		if outdated(f.Toolchain, goVersion) {
			f.DropToolchainStmt()
		}
		f.Cleanup()
		c.files[c.work] = modfile.Format(f.Syntax)
	}
	// The go command writes the sums beside go.work, so it is given one elsewhere.
	moved := filepath.Join(c.scratch, "go.work")
	text, err := relocate(f, filepath.Dir(c.work))
	if err != nil {
		return err
	}
	if err := atomicfile.Write(moved, text); err != nil {
		return err
	}
	return c.withCopies(map[string]string{c.work + ".sum": moved + ".sum"}, func(overlay string) error {
		_, err := runGo(ctx, c.root, []string{"GOWORK=" + moved}, "list", "-e", "-mod=readonly", overlay, "-deps", "-test", "./...")
		return err
	})
}

// relocate returns the text of f with its paths, which start from dir, made absolute.
func relocate(f *modfile.WorkFile, dir string) ([]byte, error) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	var uses []*modfile.Use
	for _, use := range f.Use {
		uses = append(uses, &modfile.Use{Path: absolute(use.Path)})
	}
	f.SetUse(uses)
	for _, r := range slices.Clone(f.Replace) {
		if r.New.Version == "" && r.Old.Path != "" {
			if err := f.AddReplace(r.Old.Path, r.Old.Version, absolute(r.New.Path), ""); err != nil {
				return nil, err
			}
		}
	}
	f.Cleanup()
	return modfile.Format(f.Syntax), nil
}

// raised returns the requirements of after that before has at another version.
func raised(before, after *modfile.File) []*modfile.Require {
	return slices.DeleteFunc(slices.Clone(after.Require), func(r *modfile.Require) bool {
		return !slices.ContainsFunc(before.Require, func(old *modfile.Require) bool {
			return old.Mod.Path == r.Mod.Path && old.Mod.Version != r.Mod.Version
		})
	})
}

func goLine(f *modfile.File) string {
	if f.Go == nil {
		return "1.16" // what the go command assumes
	}
	return f.Go.Version
}

func older(a, b string) bool { return version.Compare("go"+a, "go"+b) < 0 }

// outdated reports whether a toolchain line says nothing beyond the go line.
func outdated(t *modfile.Toolchain, goVersion string) bool {
	return t != nil && version.IsValid(t.Name) && version.Compare(t.Name, "go"+goVersion) <= 0
}
