package proccontrol

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const npmScope = "@modelcontextprotocol/"

// findInNode returns the TypeScript SDK if both its protocol layer and one of its transports have run.
func findInNode(reports []report, side schema.Side) *SDK {
	handler := "_onrequest"
	if side == schema.Client {
		handler = "_onresponse"
	}
	named := func(function string) func(string) bool { return func(ran string) bool { return ran == function } }
	// Version 1 is one package, and version 2 has one for each side.
	for _, generation := range []struct{ pkg, prefix string }{{npmScope + "sdk", "v1_"}, {npmScope + side.String(), "v2_"}} {
		seen := ran(reports, generation.pkg, named(handler))
		if seen == nil || ran(reports, generation.pkg, named("send")) == nil {
			continue
		}
		packages := map[string]string{seen.Package: seen.Root}
		maps.Copy(packages, seen.Beside)
		lowLevel := side == schema.Server && ran(reports, generation.pkg, named("McpServer")) == nil
		install := func(_ context.Context, dir string, target *profile.Profile) ([][]string, error) {
			args := slices.Concat([]string{seen.Runtime, filepath.Join(dir, generation.prefix+side.String()+".mjs")}, control.Flags(target))
			if lowLevel {
				args = append(args, "--low-level")
			}
			return [][]string{args}, installNode(dir, packages)
		}
		return &SDK{Name: seen.Package + "@" + seen.Version, install: install}
	}
	return nil
}

// installNode links to the user's packages. Node follows a link before it resolves a
// package's own imports, so the SDK gets the same dependencies as in the target.
func installNode(dir string, packages map[string]string) error {
	if err := os.MkdirAll(filepath.Join(dir, "node_modules", npmScope), 0o700); err != nil {
		return err
	}
	for name, root := range packages {
		if err := os.Symlink(root, filepath.Join(dir, "node_modules", name)); err != nil {
			return err
		}
	}
	return unpack("node", dir)
}
