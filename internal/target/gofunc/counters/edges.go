//go:build libfuzzer || mcpfuzz_edges

package counters

import "unsafe"

// The linker puts these around the edge counters.
var (
	//go:linkname firstEdge internal/fuzz._counters
	firstEdge [0]byte
	//go:linkname lastEdge internal/fuzz._ecounters
	lastEdge [0]byte
)

func edges() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&firstEdge)), uintptr(unsafe.Pointer(&lastEdge))-uintptr(unsafe.Pointer(&firstEdge)))
}
