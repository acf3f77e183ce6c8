package main

import (
	"context"
	"errors"
	"go/build"
	"os"
	"path/filepath"
)

// A client is one SDK's driver. Its script's path starts from the root of a checkout.
type client struct{ name, program, script string }

// sdks says where the two are installed.
type sdks struct{ nodeModules, python string }

func (s sdks) clients() []client {
	return []client{
		{"TypeScript", "node", "targets/drivers/typescript/main.mjs"},
		{"Python", s.python, "targets/drivers/python/main.py"},
	}
}

// findSDKs takes the Python of .ci/lint-controls if the drivers have none, since that has the same SDK release.
func findSDKs(root string) (s sdks, err error) {
	drivers := filepath.Join(root, "targets", "drivers")
	s.nodeModules = filepath.Join(drivers, "typescript", "node_modules")
	if _, err := os.Stat(s.nodeModules); err != nil {
		return s, errors.New("the TypeScript SDK is not installed; run targets/drivers/install typescript")
	}
	for _, prefix := range []string{filepath.Join(drivers, ".conda"), filepath.Join(build.Default.GOPATH, "mcpfuzz-tools", "python")} {
		s.python = filepath.Join(prefix, "bin", "python")
		if _, err := os.Stat(s.python); err == nil {
			return s, nil
		}
	}
	return s, errors.New("the Python SDK is not installed; run targets/drivers/install all")
}

// A version is a checkout, and the command that was built from it.
type version struct{ name, root, mcpfuzz string }

// buildVersions returns this checkout, and then the one to compare it with.
func buildVersions(ctx context.Context, o options, s sdks) ([]version, error) {
	versions := []version{{"checkout", o.root, filepath.Join(o.out, "mcpfuzz")}}
	if o.against != "" {
		// The go command skips a folder with such a name, if it lies in the checkout.
		old := version{"against", filepath.Join(o.out, "_against"), filepath.Join(o.out, "mcpfuzz-against")}
		if err := unpack(ctx, o, old.root); err != nil {
			return nil, err
		}
		if err := os.Symlink(s.nodeModules, filepath.Join(old.root, "targets", "drivers", "typescript", "node_modules")); err != nil {
			return nil, err
		}
		versions = append(versions, old)
	}
	for _, v := range versions {
		if _, err := output(ctx, v.root, "go", "build", "-buildvcs=false", "-o", v.mcpfuzz, "./cmd/mcpfuzz"); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func unpack(ctx context.Context, o options, dir string) error {
	archive := dir + ".tar"
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	if _, err := output(ctx, o.root, "git", "archive", "--output", archive, "--end-of-options", o.against); err != nil {
		return err
	}
	_, err := output(ctx, dir, "tar", "-xf", archive)
	return errors.Join(err, os.Remove(archive))
}
