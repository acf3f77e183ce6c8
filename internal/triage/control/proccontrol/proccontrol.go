// Package proccontrol finds the SDK that a process runs on, and builds a control on it.
// It knows the TypeScript SDK, Python's mcp and fastmcp, and the Go SDKs.
package proccontrol

import (
	"context"
	"os"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An SDK is the library with which a process was seen to speak MCP.
type SDK struct {
	// Name is name@version, for Profile.SDK.
	Name string
	// install makes the control in a scratch folder. It returns the command of each setup, less the address.
	install func(ctx context.Context, dir string, target *profile.Profile) ([][]string, error)
	// hide masks the target's secrets.
	hide func(string) string
}

// Find returns the SDK of a site's target. It returns nil for a target that is hand-written, bundled,
// a proxy or a bare URL. Unless it is a Go executable with an SDK, Find starts it once, so call it
// before runners work side by side. target is the learned profile.
func Find(ctx context.Context, site *process.Site, target *profile.Profile) (*SDK, error) {
	if len(site.Command.Args) == 0 || site.Proxy {
		return nil, nil
	}
	sdk := findInGo(site)
	if sdk == nil {
		reports, err := probe(ctx, site, target)
		if err != nil {
			return nil, err
		}
		if sdk = findInNode(reports, site.Side()); sdk == nil {
			sdk = findInPython(reports, site.Side())
		}
	}
	if sdk != nil {
		sdk.hide = site.Hide
	}
	return sdk, nil
}

// Control returns a control on the SDK, which builds and starts nothing until it is prepared or asked.
func (s *SDK) Control() *control.Control { return control.New(s.build) }

func (s *SDK) build(ctx context.Context, target *profile.Profile) (runners []control.Runner, err error) {
	dir, err := os.MkdirTemp("", "mcpfuzz-control-")
	if err != nil {
		return nil, err
	}
	commands, err := s.install(ctx, dir, target)
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	for _, args := range commands {
		site, err := process.Open(ctx, mirror(target, child.Command{Args: args, Dir: dir, Env: control.WithoutSecrets(s.hide)}))
		if err != nil {
			_ = os.RemoveAll(dir)
			return runners, err
		}
		runners = append(runners, runner{site.NewRunner(), site, dir})
	}
	return runners, nil
}

// mirror describes a control that is reached as the target is.
func mirror(target *profile.Profile, command child.Command) process.Options {
	t := process.Options{Name: "control", Command: command}
	switch {
	case target.Side == schema.Client:
		t.Upstream = target.Transport
	case target.Transport != profile.Stdio:
		t.Transport, t.URL = target.Transport, "http://127.0.0.1:{port}/mcp"
		if target.Transport == profile.SSE {
			t.URL = "http://127.0.0.1:{port}/sse"
		}
		t.Command.Args = append(slices.Clip(command.Args), "{port}")
	}
	return t
}

// A runner owns its site. The runners of one control share a folder, and are closed together.
type runner struct {
	*process.Runner
	site *process.Site
	dir  string
}

func (r runner) Close() {
	r.Runner.Close()
	r.site.Close()
	_ = os.RemoveAll(r.dir)
}
