package separate

import (
	"context"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// WriteWorkspace writes a go.work into dir that joins the module with the user's and with the harness
// in a folder. It returns what to add to the environment for the go command to use that.
func (m Module) WriteWorkspace(ctx context.Context, dir, harness string) (env []string, err error) {
	cmd := exec.CommandContext(ctx, "go", "env", "GOWORK", "GOFLAGS")
	cmd.Dir = m.UserDir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("go env: %w\n%s", err, out)
	}
	usersWork, goFlags, _ := strings.Cut(strings.ReplaceAll(string(out), "\r", ""), "\n")
	path := filepath.Join(dir, "go.work")
	if usersWork == "off" || filepath.Dir(usersWork) == m.Dir {
		usersWork = ""
	}
	work, err := m.workspace(usersWork, harness)
	if err != nil {
		return nil, err
	}
	const heading = "// Written by mcpfuzz for this machine: do not commit it. mcpfuzz init --separate writes it again.\n\n"
	if err := atomicfile.Write(path, append([]byte(heading), modfile.Format(work.Syntax)...)); err != nil {
		return nil, err
	}
	if sums, err := os.ReadFile(usersWork + ".sum"); usersWork != "" && err == nil {
		if err := atomicfile.Write(path+".sum", sums); err != nil {
			return nil, err
		}
	}
	// The workspace has no vendor folder, and the go command refuses to edit a go.mod in one.
	flags := slices.DeleteFunc(strings.Fields(goFlags), func(flag string) bool {
		return strings.HasPrefix(strings.TrimLeft(flag, "-"), "mod=")
	})
	return []string{"GOWORK=" + path, "GOFLAGS=" + strings.Join(append(flags, "-mod=readonly"), " ")}, nil
}

// workspace starts from the user's own go.work, if they have one.
func (m Module) workspace(usersWork, harness string) (*modfile.WorkFile, error) {
	work, dirs := &modfile.WorkFile{Syntax: &modfile.FileSyntax{}}, []string{m.Dir, m.UserDir}
	var theirs modfile.WorkFile
	if usersWork != "" {
		data, err := os.ReadFile(usersWork)
		if err != nil {
			return nil, err
		}
		parsed, err := modfile.ParseWork(usersWork, data, nil)
		if err != nil {
			return nil, err
		}
		theirs = *parsed
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(usersWork), path)
	}
	for _, use := range theirs.Use {
		dirs = append(dirs, absolute(use.Path))
	}

	var errs []error
	goLine, settings, used := "1.21", theirs.Godebug, map[string]bool{}
	if theirs.Go != nil {
		goLine = theirs.Go.Version
	}
	for _, dir := range append(dirs, harness) {
		f, err := readGoMod(dir)
		if err != nil {
			return nil, err
		}
		if used[f.Module.Mod.Path] {
			continue
		}
		used[f.Module.Mod.Path] = true
		errs = append(errs, work.AddUse(filepath.ToSlash(dir), ""))
		if f.Go != nil && version.Compare("go"+f.Go.Version, "go"+goLine) > 0 {
			goLine = f.Go.Version
		}
		if dir == m.UserDir && usersWork == "" { // in a workspace these count only in go.work
			settings, theirs.Toolchain = f.Godebug, f.Toolchain
		}
	}
	errs = append(errs, work.AddGoStmt(goLine))
	if t := theirs.Toolchain; t != nil && version.Compare(t.Name, "go"+goLine) > 0 {
		errs = append(errs, work.AddToolchainStmt(t.Name))
	}
	for _, setting := range settings {
		errs = append(errs, work.AddGodebug(setting.Key, setting.Value))
	}
	for _, r := range theirs.Replace {
		if r.New.Version == "" {
			r.New.Path = filepath.ToSlash(absolute(r.New.Path))
		}
		errs = append(errs, work.AddReplace(r.Old.Path, r.Old.Version, r.New.Path, r.New.Version))
	}
	work.Cleanup()
	return work, errors.Join(errs...)
}

func readGoMod(dir string) (*modfile.File, error) {
	return parseGoMod(filepath.Join(dir, "go.mod"), os.DirFS(dir))
}

// parseGoMod reads the go.mod of a module, which errors call name.
func parseGoMod(name string, module fs.FS) (*modfile.File, error) {
	data, err := fs.ReadFile(module, "go.mod")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	f, err := modfile.Parse(name, data, nil)
	if err == nil && f.Module == nil {
		err = fmt.Errorf("%s has no module line", name)
	}
	return f, err
}
