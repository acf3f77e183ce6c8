package main

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
)

// An app is a stdio server in the folder apps.
type app struct {
	name, sdk string
	// stage puts the app into a new folder, and returns the command that starts it.
	stage func(ctx context.Context, root, source, dir string) ([]string, error)
}

var apps = []app{
	{"notebook", "go-sdk", stageGo},
	{"board", "TypeScript SDK", stageNode},
	{"ledger", "Python SDK", stagePython},
}

var errNotInstalled = errors.New("not installed")

func (a app) install(ctx context.Context, root, dir string) ([]string, error) {
	return a.stage(ctx, root, filepath.Join(root, "targets", "bench", "handlers", "apps", a.name), dir)
}

func stageGo(ctx context.Context, _, source, dir string) ([]string, error) {
	binary := filepath.Join(dir, filepath.Base(source))
	return []string{binary}, goBuild(ctx, source, binary)
}

func goBuild(ctx context.Context, source, binary string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, ".")
	cmd.Dir = source
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", source, err, out)
	}
	return nil
}

// stageNode links to the driver's packages, because Node looks for them only above the importing file.
func stageNode(_ context.Context, root, source, dir string) ([]string, error) {
	const sdk = "node_modules/@modelcontextprotocol/server"
	home, ok := installed(root, "typescript", "node", sdk)
	if _, err := exec.LookPath("node"); err != nil || !ok {
		return nil, fmt.Errorf("the TypeScript SDK or Node is %w; run targets/drivers/install typescript", errNotInstalled)
	}
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		return nil, err
	}
	err := os.Symlink(filepath.Join(home, "node_modules"), filepath.Join(dir, "node_modules"))
	return []string{"node", filepath.Join(dir, "main.mjs")}, err
}

func stagePython(_ context.Context, root, source, dir string) ([]string, error) {
	home, ok := installed(root, ".conda", "python", "bin/python")
	if !ok {
		return nil, fmt.Errorf("the Python SDK is %w; run targets/drivers/install all", errNotInstalled)
	}
	return []string{filepath.Join(home, "bin", "python"), filepath.Join(dir, "main.py")}, os.CopyFS(dir, os.DirFS(source))
}

// installed returns the drivers' folder if it has a file, or else that of .ci/lint-controls, which has the same SDK release.
func installed(root, driver, linter, file string) (string, bool) {
	tools := filepath.Join(build.Default.GOPATH, "mcpfuzz-tools")
	for _, dir := range []string{filepath.Join(root, "targets", "drivers", driver), filepath.Join(tools, linter)} {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return dir, true
		}
	}
	return "", false
}
