package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// A module is the user's module, and the folder of it that they pointed at.
type module struct {
	dir, root string
	// work is the path of go.work, if one is in effect.
	work string
}

func findModule(ctx context.Context, dir string) (*module, error) {
	out, err := runGo(ctx, dir, nil, "env", "-json", "GOMOD", "GOWORK")
	if err != nil {
		return nil, err
	}
	var env struct{ GOMOD, GOWORK string }
	if err := json.Unmarshal(out, &env); err != nil {
		return nil, fmt.Errorf("reading go env: %w", err)
	}
	if env.GOMOD == "" || env.GOMOD == os.DevNull {
		return nil, fmt.Errorf("%s is not in a Go module: run mcpfuzz init in the folder of your server's go.mod, or below it", dir)
	}
	if env.GOWORK == "off" {
		env.GOWORK = ""
	}
	return &module{dir: dir, root: filepath.Dir(env.GOMOD), work: env.GOWORK}, nil
}

func (m *module) goMod() string { return filepath.Join(m.root, "go.mod") }
func (m *module) goSum() string { return filepath.Join(m.root, "go.sum") }

func readGoMod(path string) (*modfile.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(path, data, nil)
}

// runGo returns the output of the go command. Its complaint, if any, is the error.
func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, errors.New(cmp.Or(string(bytes.TrimSpace(stderr.Bytes())), err.Error()))
	}
	return out, nil
}
