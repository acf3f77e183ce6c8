//go:build !mcpfuzz_edges

package counters

// NewEdges returns nil, since this binary was not built with EdgeBuildFlags.
func NewEdges() []uint32 { return nil }
