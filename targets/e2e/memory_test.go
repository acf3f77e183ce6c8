//go:build e2e

package e2e

import "testing"

// These take a gigabyte each, so they run one after the other, and on one SDK.
func testMemoryCap(t *testing.T) {
	p := newProject(t, sdks[0])
	p.fails("test", "-run", "FuzzAllocate").has(`allocates memory without end in tools\.Allocate`)
	p.fails("test", "-run", "FuzzRecurse").has(`key: +crash stack-overflow tools`)

	const deepCall = `send tools/call {"name":"run","arguments":{"op":"deep","unit":"","a":0,"b":0}}`
	p.write("testdata/mcpfuzz/FuzzDeepRecursion/deep.txt", "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"+deepCall)
	p.passes(p.fuzzing("FuzzDeepRecursion", "600")...).lacks(`overflow`)
}
