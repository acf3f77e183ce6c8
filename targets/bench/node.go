package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// nodeTarget is the name of every Node program in its reports.
const nodeTarget = "program"

// A nodeProgram is a script on top of some npm packages.
type nodeProgram struct {
	// packages are installed at exactly these versions.
	packages []string
	// script is a file of public/node or a path under node_modules, and then its arguments.
	script []string
	// flags are for mcpfuzz.
	flags []string
	// confined has Node keep the program to its scratch folder. It is for a server whose tools write wherever its client says.
	confined bool
}

// nodeCommand returns an mcpfuzz command for a Node program. It has a network with only loopback,
// an empty folder as its HOME and working directory, and nothing of the caller's environment but PATH.
func (t *tool) nodeCommand(ctx context.Context, r release, args []string) (*exec.Cmd, error) {
	dir, p := filepath.Join(t.scratch, "node", r.name), r.node
	if err := t.install(ctx, dir, p.packages); err != nil {
		return nil, fmt.Errorf("installing %s: %w", r.name, err)
	}
	home := filepath.Join(dir, "home")
	if err := errors.Join(os.RemoveAll(home), os.Mkdir(home, 0o755)); err != nil {
		return nil, err
	}
	program := []string{"--name", nodeTarget, "--", "node"}
	if p.confined {
		// The flag was renamed in Node 22.
		flag, err := outputOf(ctx, home, "node", "--print",
			`process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission"`)
		if err != nil {
			return nil, err
		}
		program = append(program, flag, "--allow-fs-read="+dir, "--allow-fs-read={scratch}", "--allow-fs-write={scratch}")
	}
	program = append(program, filepath.Join(dir, p.script[0]))
	isolated := filepath.Join(t.module, "drivers", "isolated")
	cmd := exec.CommandContext(ctx, isolated, slices.Concat([]string{t.binary}, args, p.flags, program, p.script[1:])...)
	cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "DO_NOT_TRACK=1"}
	return cmd, nil
}

// install puts packages into a folder, with our scripts beside them. It does so once.
func (t *tool) install(ctx context.Context, dir string, packages []string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := writeJSON(filepath.Join(dir, "package.json"), map[string]bool{"private": true}); err != nil {
		return err
	}
	args := append(strings.Fields("install --ignore-scripts --save-exact --no-audit --no-fund --prefer-offline"), packages...)
	if _, err := outputOf(ctx, dir, "npm", args...); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	scripts, _ := filepath.Glob(filepath.Join(t.module, "bench", publicDir, "node", "*.mjs"))
	_, err := outputOf(ctx, dir, "cp", append(scripts, dir)...)
	return err
}
