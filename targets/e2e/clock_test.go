//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"
)

// This release serves stdio from a package-level session. Only the virtual clock sees FuzzBlock hang at once.
func TestAnOlderMCPGoKeepsTheVirtualClock(t *testing.T) {
	t.Parallel()
	p, checkout := newProject(t, "mcpgo"), project{t, must(filepath.Abs("../.."))}
	p.write("../go.mod", checkout.read("targets/versions/mcp-go-v0.43.0.mod"))
	p.write("../go.sum", checkout.read("targets/versions/mcp-go-v0.43.0.sum")+checkout.read("go.sum"))
	p.passes("mod", "edit", "-module=example.com/user", "-replace=github.com/mcpfuzz/mcpfuzz="+checkout.dir)
	out := p.fails("test", "-v", "-run", "FuzzBlock")
	out.has(`(?s)hang: .* in tools\.Block`)
	out.lacks(`real clock`)
}
