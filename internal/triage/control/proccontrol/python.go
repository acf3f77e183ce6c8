package proccontrol

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// findInPython returns mcp, or fastmcp on top of it, if both a session and a transport of mcp have run.
func findInPython(reports []report, side schema.Side) *SDK {
	// in matches the modules below mcp.server or mcp.client that start with one of the names.
	in := func(names ...string) func(string) bool {
		return func(module string) bool {
			rest, ok := strings.CutPrefix(module, "mcp."+side.String()+".")
			return ok && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(rest, name) })
		}
	}
	seen := ran(reports, "mcp", in("session"))
	if seen == nil || ran(reports, "mcp", in("stdio", "streamable_http", "sse")) == nil {
		return nil
	}
	api := "low-level"
	playsSide := func(module string) bool { return strings.HasPrefix(module, "fastmcp."+side.String()) }
	if outer := ran(reports, "fastmcp", playsSide); outer != nil {
		seen, api = outer, "fastmcp"
	} else if ran(reports, "mcp", in("fastmcp")) != nil {
		api = "high-level"
	}
	install := func(_ context.Context, dir string, target *profile.Profile) ([][]string, error) {
		// -B keeps Python from writing compiled files beside the user's packages.
		args := slices.Concat([]string{seen.Runtime, "-B", filepath.Join(dir, "control_main.py"), side.String(), api}, control.Flags(target))
		return [][]string{args}, installPython(dir, seen)
	}
	return &SDK{Name: seen.Package + "@" + seen.Version, install: install}
}

// installPython hands the control the target's search path, which a wrapper or the environment may have extended.
func installPython(dir string, seen *report) error {
	paths, _ := json.Marshal(append(slices.Clip(seen.Paths), filepath.Dir(seen.Root))) // strings always encode
	if err := os.WriteFile(filepath.Join(dir, "paths.json"), paths, 0o600); err != nil {
		return err
	}
	return unpack("python", dir)
}
