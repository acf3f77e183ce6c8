package harvest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// harness is in the user's workspace when they work from a clone, yet is not theirs.
const harness = "github.com/mcpfuzz/mcpfuzz/fuzz"

// listed is a package as go list prints it.
type listed struct {
	ImportPath, Name, Dir                        string
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	Imports, TestImports, XTestImports           []string
	DepOnly                                      bool
	Module                                       struct{ Main bool }
	Error                                        struct{ Err string }
}

const fields = "ImportPath,Name,Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles," +
	"Imports,TestImports,XTestImports,DepOnly,Module,Error"

// paths returns the source files; tests count for the package under test only.
func (p listed) paths() []string {
	names := slices.Concat(p.GoFiles, p.CgoFiles)
	if !p.DepOnly {
		names = slices.Concat(names, p.TestGoFiles, p.XTestGoFiles)
	}
	for i, name := range names {
		names[i] = filepath.Join(p.Dir, name)
	}
	return names
}

func (p listed) imports() []string {
	if p.DepOnly {
		return p.Imports
	}
	return slices.Concat(p.Imports, p.TestImports, p.XTestImports)
}

// ownPackages returns the package in dir and those of main modules that it
// imports, nearest first.
func ownPackages(env []string, dir string, flags ...string) ([]listed, error) {
	all, err := list(env, dir, flags)
	if err != nil {
		return nil, fmt.Errorf("listing the packages of %s: %w", dir, err)
	}
	i := slices.IndexFunc(all, func(p listed) bool { return !p.DepOnly })
	if i < 0 {
		return nil, fmt.Errorf("no Go package in %s", dir)
	}
	root := all[i]
	if len(root.paths()) == 0 {
		return nil, fmt.Errorf("no Go package in %s: %s", dir, root.Error.Err)
	}
	unseen := map[string]listed{}
	for _, p := range all {
		if p.DepOnly && p.Module.Main && !strings.HasPrefix(p.ImportPath+"/", harness+"/") && p.ImportPath != root.ImportPath {
			unseen[p.ImportPath] = p
		}
	}
	own := []listed{root}
	for i := 0; i < len(own); i++ {
		for _, path := range own[i].imports() {
			if p, ok := unseen[path]; ok {
				delete(unseen, path)
				own = append(own, p)
			}
		}
	}
	return own, nil
}

func list(env []string, dir string, flags []string) ([]listed, error) {
	args := slices.Concat([]string{"list", "-e", "-deps", "-test", "-buildvcs=false", "-json=" + fields}, tagFlags(), flags, []string{"."})
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	var all []listed
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var p listed
		if err := d.Decode(&p); err != nil {
			return nil, err
		}
		// A package that an external test recompiles is listed as "path [root.test]" only.
		if p.DepOnly {
			p.ImportPath = plainPath(p.ImportPath)
		}
		for i, path := range p.Imports {
			p.Imports[i] = plainPath(path)
		}
		all = append(all, p)
	}
	return all, nil
}

func plainPath(listed string) string {
	path, _, _ := strings.Cut(listed, " ")
	return path
}

// tagFlags selects the files that the running test was built from.
func tagFlags() []string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-tags" {
				return []string{"-tags=" + s.Value}
			}
		}
	}
	return nil
}
