//go:build !mcpfuzz_counters && !libfuzzer

package counters

// Take returns nil, since this binary has no counters that it can read.
func Take() []byte { return nil }
