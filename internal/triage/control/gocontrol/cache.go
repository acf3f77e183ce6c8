package gocontrol

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// keptControls bounds the cache. A control takes about 10 MB.
const keptControls = 24

// cached returns the path of the executable with this key, and has build write it if it is not there.
// Several processes may share the cache.
func cached(key string, build func(path string) error) (string, error) {
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, key+".exe")
	if now := time.Now(); os.Chtimes(path, now, now) == nil {
		return path, nil
	}
	private, err := os.MkdirTemp(dir, "build-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(private) }()
	built := filepath.Join(private, "control.exe")
	if err := build(built); err != nil {
		return "", err
	}
	if err := os.Rename(built, path); err != nil {
		if _, missing := os.Stat(path); missing != nil { // on Windows, another run may be using its own copy
			return "", err
		}
	}
	evict(dir)
	return path, nil
}

func cacheDir() (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep it in: %w", err)
	}
	dir := filepath.Join(root, "mcpfuzz", "controls")
	return dir, os.MkdirAll(dir, 0o700)
}

// evict removes the entries that were used longest ago, but none that a run may still need.
func evict(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files[min(len(files), keptControls):] {
		if time.Since(file.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(dir, file.Name()))
		}
	}
}
