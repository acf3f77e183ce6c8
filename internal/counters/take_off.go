//go:build !mcpfuzz_counters

package counters

// Take returns nil, since this binary was not built with BuildFlags.
func Take() []byte { return nil }
