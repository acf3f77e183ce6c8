package scaffold

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/mod/modfile"
)

const (
	harnessModule = "github.com/mcpfuzz/mcpfuzz"
	// oldestGo is the harness's go line, for when its go.mod is not at hand.
	oldestGo = "1.25.0"
)

// A source is where the user's module gets this harness: a folder, or else a
// version to download. It is zero if the module has the harness already.
type source struct {
	dir, version, goVersion string
}

func (m *module) source(dir string) (source, error) {
	f, err := readGoMod(m.goMod())
	if err != nil {
		return source{}, err
	}
	if dir != "" {
		src, err := sourceIn(dir)
		if err != nil || !hasHarness(f) {
			return src, err
		}
	}
	if hasHarness(f) {
		return source{}, nil
	}
	_, file, _, _ := runtime.Caller(0)
	info, _ := debug.ReadBuildInfo()
	return ownSource(file, info)
}

func hasHarness(f *modfile.File) bool {
	return f.Module != nil && f.Module.Mod.Path == harnessModule ||
		slices.ContainsFunc(f.Require, func(r *modfile.Require) bool { return r.Mod.Path == harnessModule })
}

// ownSource finds the source of a binary from the path of this file, as compiled.
func ownSource(file string, info *debug.BuildInfo) (source, error) {
	// With -trimpath the path is not absolute, and means nothing here.
	if filepath.IsAbs(file) {
		if src, err := sourceIn(filepath.Join(file, "..", "..", "..")); err == nil {
			return src, nil
		}
	}
	// A build from a clone has a version too, but only a download has a checksum.
	if info != nil && info.Main.Path == harnessModule && info.Main.Sum != "" {
		return source{version: info.Main.Version, goVersion: oldestGo}, nil
	}
	return source{}, errors.New("go.mod would have to name a clone of mcpfuzz, and this command knows of none: " +
		"use --separate, which needs no clone, or pass --source with the folder of yours")
}

func sourceIn(dir string) (source, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return source{}, err
	}
	f, err := readGoMod(filepath.Join(dir, "go.mod"))
	if err != nil {
		return source{}, fmt.Errorf("--source %s is not a clone of mcpfuzz: %w", dir, err)
	}
	if f.Module == nil || f.Module.Mod.Path != harnessModule || f.Go == nil {
		return source{}, fmt.Errorf("--source %s is not a clone of mcpfuzz: its go.mod is not that of %s", dir, harnessModule)
	}
	return source{dir: dir, version: "v0.0.0", goVersion: f.Go.Version}, nil
}

// path spells the folder for a replace line. A clone in or beside the module is
// likely to move with it.
func (s source) path(root string) string {
	rel, err := filepath.Rel(root, s.dir)
	switch {
	case err == nil && filepath.IsLocal(rel):
		return "./" + filepath.ToSlash(rel)
	case err == nil && filepath.Dir(root) == filepath.Dir(s.dir):
		return filepath.ToSlash(rel)
	}
	return filepath.ToSlash(s.dir)
}
