//go:build e2e

package e2e

import "testing"

// The list of known faults has nothing on this release's batches, so only a control can show whose fault that hang is.
func TestAnOldSDKIsBlamedByExperiment(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gosdk")
	p.passes("get", "github.com/modelcontextprotocol/go-sdk@v1.1.0")
	const batch = "-- case --\nformat 1\ntarget server\nrevision 2025-03-26\n-- steps --\nsend ping batch\nsend notifications/roots/list_changed batch\n"
	for _, function := range []string{"FuzzCalc", "FuzzBlock"} {
		p.write("testdata/mcpfuzz/"+function+"/batch.txt", batch)
	}
	p.passes("test", "-v", "-run", "FuzzCalc").has(`request-answered batch. a fault of the SDK, go-sdk v1\.1\.0`)
	p.fails("test", "-run", "FuzzBlock").has(`(?s)hang: .* in tools\.Block`)
}
