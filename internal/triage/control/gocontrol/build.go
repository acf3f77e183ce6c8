package gocontrol

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// A request is what is known of how a target was built.
type request struct {
	// dirs are folders that may be in the target's module, whose path is mainModule if that is set.
	dirs       []string
	mainModule string
	flags, env []string
	modules    []*debug.Module
	// function asks for a test binary with a fuzz function, and not for a program.
	function bool
}

// building is held for each build, so that the targets of a run which need the same control do not each compile it.
var building = make(chan struct{}, 1)

// build returns the path of the control's executable, which is in the cache.
func (r request) build(ctx context.Context, target *profile.Profile) (string, error) {
	path, version, _ := strings.Cut(target.SDK, "@")
	s := sdkOf(path)
	if s == nil {
		return "", errors.New("the target runs on no known SDK")
	}
	select {
	case building <- struct{}{}:
		defer func() { <-building }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	scratch, err := os.MkdirTemp("", "mcpfuzz-control-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	packages := []string{path + "/" + s.packages[target.Side]}
	if r.function {
		packages = append(packages, harnessModule+"/fuzz")
	}
	m, imports, err := r.locate(ctx, scratch, path, version, packages)
	if err != nil {
		return "", err
	}
	files, err := s.files(filepath.Dir(imports[0].Dir), target.Side, r.function)
	if err != nil {
		return "", err
	}
	return cached(fingerprint(files, imports), func(binary string) error { return r.compile(ctx, m, scratch, files, binary) })
}

func fingerprint(files map[string][]byte, imports []listed) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%s %q\n", name, files[name])
	}
	for _, pkg := range imports {
		_, _ = fmt.Fprintln(hash, pkg.BuildID)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// overlaid is the folder in which the go command sees the control. It is not on the disk.
const overlaid = "mcpfuzz_control"

func (r request) compile(ctx context.Context, m module, scratch string, files map[string][]byte, binary string) error {
	replace := map[string]string{}
	for name, text := range files {
		onDisk := filepath.Join(scratch, name+".txt")
		replace[filepath.Join(overlaid, name)] = onDisk
		if err := os.WriteFile(onDisk, text, 0o600); err != nil {
			return err
		}
	}
	overlay := filepath.Join(scratch, "overlay.json")
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return err
	}
	// Leaving out the debugger's tables halves the time to link.
	verb, args := "build", []string{"-overlay=" + overlay, "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./" + overlaid}
	if r.function {
		verb, args = "test", append([]string{"-c", "-vet=off"}, args...)
	}
	_, err := m.run(ctx, verb, args...)
	return err
}
