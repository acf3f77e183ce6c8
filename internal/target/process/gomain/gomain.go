// Package gomain builds a Go main package with coverage counters and an agent that reports them.
// Both come in through an overlay, so the user's module is only read.
package gomain

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// A Program is a main package.
type Program struct {
	// Name is what go build calls its executable, and Dir is its folder.
	Name, Dir string

	importPath string
	module     module
	// sources are the files that it is built from in the user's module, or in the modules of their workspace.
	sources []string
	workDir string
	flags   []string
}

type module struct {
	Path, Dir string
	Main      bool
}

// ErrNotMain says that a pattern does not name a main package.
var ErrNotMain = errors.New("not a main package")

// Find returns the program that a pattern names, as seen from dir with these build flags.
// A wildcard names none, since a module's other programs may do anything when they are started.
func Find(ctx context.Context, dir, pattern string, flags []string) (*Program, error) {
	if strings.Contains(pattern, "...") || strings.HasSuffix(pattern, ".go") {
		return nil, ErrNotMain
	}
	p := &Program{workDir: dir, flags: flags}
	out, err := p.goTool(ctx, "list", "-e", "-deps", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,DepOnly,Module", "--", pattern)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNotMain, err))
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg struct {
			ImportPath, Name, Dir string
			GoFiles, CgoFiles     []string
			DepOnly               bool
			Module                module
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		if !pkg.DepOnly {
			if pkg.Name != "main" || p.importPath != "" {
				return nil, ErrNotMain
			}
			p.Name, p.Dir, p.importPath, p.module = executableName(pkg.ImportPath), pkg.Dir, pkg.ImportPath, pkg.Module
		}
		if pkg.Module.Main {
			for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
				p.sources = append(p.sources, filepath.Join(pkg.Dir, name))
			}
		}
	}
	if p.importPath == "" {
		return nil, ErrNotMain
	}
	return p, nil
}

// executableName passes over a major version, as the go command does.
func executableName(importPath string) string {
	parts := strings.Split(importPath, "/")
	last := parts[len(parts)-1]
	if len(parts) > 1 && len(last) > 1 && last[0] == 'v' && strings.Trim(last[1:], "0123456789") == "" {
		return parts[len(parts)-2]
	}
	return last
}

// Build compiles the program into a folder, and returns the executable. If the program
// can be built only as it is, uncounted says why it has no counters.
func (p *Program) Build(ctx context.Context, dir string) (binary, uncounted string, err error) {
	if binary = filepath.Join(dir, p.Name); runtime.GOOS == "windows" {
		binary += ".exe"
	}
	countErr := p.buildCounted(ctx, dir, binary)
	if countErr == nil {
		return binary, "", nil
	}
	// If the fault is in the user's code, this build says so in its own terms.
	if _, err := p.goTool(ctx, "build", "-o", binary, p.importPath); err != nil {
		return "", "", cmp.Or(ctx.Err(), err)
	}
	return binary, countErr.Error(), nil
}

func (p *Program) buildCounted(ctx context.Context, dir, binary string) error {
	if !p.module.Main {
		return errors.New("it is not in your module")
	}
	files, err := p.instrumented()
	if err != nil {
		return err
	}
	overlay, err := writeOverlay(dir, files)
	if err != nil {
		return err
	}
	// The agent reaches into the runtime for its exit hook, and knows the user's frames by their full paths.
	_, err = p.goTool(ctx, "build", "-overlay="+overlay, "-ldflags=-w -checklinkname=0", "-trimpath=false", "-o", binary, p.importPath)
	return err
}

func (p *Program) goTool(ctx context.Context, verb string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{verb, "-buildvcs=false"}, p.flags, args)...)
	cmd.Dir, cmd.Stderr = p.workDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", verb, err, textsafe.Block(textsafe.Clip(stderr.String(), 4000)))
	}
	return out, nil
}
