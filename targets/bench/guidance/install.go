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

// A bench has all its programs installed.
type bench struct {
	options
	// current and earlier are binaries of mcpfuzz. There is no earlier one without -against.
	current, earlier string
	// source is this command's folder, and servers the copy of its npm project.
	source, servers string
	python, goMain  string
}

func install(ctx context.Context, o options) (*bench, error) {
	b := &bench{
		options: o, source: filepath.Join(o.root, "targets", "bench", "guidance"), servers: filepath.Join(o.out, "servers"),
		current: filepath.Join(o.out, "mcpfuzz"), goMain: filepath.Join(o.out, "gomain"),
	}
	// The folder of .ci/lint-controls has the same release of the SDK as that of the drivers.
	linters := filepath.Join(build.Default.GOPATH, "mcpfuzz-tools", "python")
	for _, home := range []string{linters, filepath.Join(o.root, "targets", "drivers", ".conda")} {
		if path, err := exec.LookPath(filepath.Join(home, "bin", "python")); err == nil {
			b.python = path
		}
	}
	if b.python == "" {
		return nil, errors.New("the Python SDK is not installed; run targets/drivers/install all")
	}
	err := errors.Join(
		os.RemoveAll(b.servers),
		os.CopyFS(b.servers, os.DirFS(filepath.Join(b.source, "servers"))),
		os.CopyFS(b.servers, os.DirFS(filepath.Join(b.source, "apps", "node"))),
		execute(ctx, b.servers, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"),
		execute(ctx, o.root, "go", "build", "-o", b.current, "./cmd/mcpfuzz"),
		execute(ctx, b.source, "go", "build", "-o", b.goMain, "./apps/gomain"),
	)
	if err != nil || o.against == "" {
		return b, err
	}
	return b, b.buildEarlier(ctx)
}

func (b *bench) buildEarlier(ctx context.Context) error {
	tree, err := os.MkdirTemp("", "mcpfuzz-earlier-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tree) }()
	archive := filepath.Join(tree, "tree.tar")
	if err := execute(ctx, b.root, "git", "archive", "--output", archive, b.against); err != nil {
		return err
	}
	b.earlier = filepath.Join(b.out, "mcpfuzz-earlier")
	return errors.Join(execute(ctx, tree, "tar", "-xf", archive), execute(ctx, tree, "go", "build", "-o", b.earlier, "./cmd/mcpfuzz"))
}

func execute(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", args, err, out)
	}
	return nil
}
