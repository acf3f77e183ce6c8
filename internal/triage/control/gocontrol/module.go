package gocontrol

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
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

const harnessModule = "github.com/mcpfuzz/mcpfuzz"

// A module is a place where the go command resolves the SDK.
type module struct {
	dir        string
	flags, env []string
}

// run runs the go command, which may download nothing.
func (m module) run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{verb}, m.flags, args)...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = m.dir, &stderr, time.Second
	// A private module would be fetched past the proxy, unless GONOPROXY says that there are none.
	cmd.Env = slices.Concat(cmd.Environ(), m.env, []string{"GOPROXY=off", "GONOPROXY=none"})
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", verb, err, textsafe.Block(textsafe.Clip(stderr.String(), 1500)))
	}
	return out, nil
}

// A listed is a compiled package, as the go command describes it.
type listed struct {
	Dir string
	// BuildID changes with the package, its dependencies, the flags and the toolchain.
	BuildID string
	Module  struct{ Version string }
}

func (m module) list(ctx context.Context, packages ...string) ([]listed, error) {
	out, err := m.run(ctx, "list", append([]string{"-export", "-json=Dir,BuildID,Module"}, packages...)...)
	all := make([]listed, len(packages))
	decoder := json.NewDecoder(bytes.NewReader(out))
	for i := 0; i < len(all) && err == nil; i++ {
		err = decoder.Decode(&all[i])
	}
	return all, err
}

// locate returns a module that has the release, and lists packages there; the first is one of the SDK.
// The user's own module is best, since it has their replacements, workspace and vendor folder.
func (r request) locate(ctx context.Context, scratch, path, version string, packages []string) (module, []listed, error) {
	for _, dir := range r.dirs {
		own := module{dir: dir, flags: r.flags, env: append([]string{readOnly()}, r.env...)}
		if r.mainModule != "" && !own.holds(ctx, r.mainModule) {
			continue
		}
		all, err := own.list(ctx, packages...)
		// An SDK that is itself in the workspace has no version.
		if err == nil && (all[0].Module.Version == version || all[0].Module.Version == "") {
			return own, all, nil
		}
	}
	m, err := r.scratchModule(ctx, scratch, path, version)
	if err != nil {
		return m, nil, err
	}
	all, err := m.list(ctx, packages...)
	if err == nil && all[0].Module.Version != version {
		err = fmt.Errorf("the go command picks %s in its place", all[0].Module.Version)
	}
	return m, all, err
}

// readOnly returns the user's GOFLAGS without the leave to edit go.mod.
func readOnly() string {
	return "GOFLAGS=" + strings.ReplaceAll(os.Getenv("GOFLAGS"), "-mod=mod", "-mod=readonly")
}

// holds reports whether the module with this path is a main module here.
func (m module) holds(ctx context.Context, path string) bool {
	out, err := m.run(ctx, "list", "-m")
	return err == nil && slices.Contains(strings.Fields(string(out)), path)
}

// scratchModule writes a module that requires what the target was built from, out of the module cache.
func (r request) scratchModule(ctx context.Context, dir, path, version string) (module, error) {
	var b strings.Builder
	b.WriteString("module control.invalid\n\ngo 1.23\n\n")
	modules := r.modules
	if !slices.ContainsFunc(modules, func(m *debug.Module) bool { return m.Path == path }) {
		modules = append(slices.Clip(modules), &debug.Module{Path: path, Version: version})
	}
	for _, m := range modules {
		inFolder := m.Version == "(devel)" || m.Replace != nil && !strings.HasPrefix(m.Replace.Version, "v")
		switch {
		case inFolder && m.Path == path && (m.Replace == nil || !filepath.IsAbs(m.Replace.Path)):
			return module{}, errors.New("it is in a folder that only the target's own module can find: run mcpfuzz there")
		case inFolder && m.Path == path:
			fmt.Fprintf(&b, "replace %s => %q\n", m.Path, m.Replace.Path)
		case inFolder || m.Path == harnessModule:
			continue
		case m.Replace != nil:
			fmt.Fprintf(&b, "replace %s => %s %s\n", m.Path, m.Replace.Path, m.Replace.Version)
		}
		fmt.Fprintf(&b, "require %s %s\n", m.Path, m.Version)
	}
	if r.function {
		own := module{dir: r.dirs[0], env: append([]string{readOnly()}, r.env...)}
		out, err := own.run(ctx, "list", "-m", "-f", "{{.Dir}}", harnessModule)
		if err != nil {
			return module{}, err
		}
		fmt.Fprintf(&b, "require %s v0.0.0\nreplace %[1]s => %q\n", harnessModule, cmp.Or(strings.TrimSpace(string(out)), "."))
	}
	// What is in the cache was checked when it was downloaded.
	m := module{dir: dir, flags: r.flags, env: []string{"GOFLAGS=-mod=mod", "GOWORK=off", "GONOSUMDB=*"}}
	m.flags = slices.DeleteFunc(slices.Clone(m.flags), func(flag string) bool { return strings.HasPrefix(strings.TrimLeft(flag, "-"), "mod") })
	return m, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(b.String()), 0o600)
}
