//go:build libfuzzer

package counters

import (
	"encoding/binary"
	"unsafe"
)

// The linker puts these around the edge counters, which the runtime has shown to libFuzzer.
var (
	//go:linkname firstEdge internal/fuzz._counters
	firstEdge [0]byte
	//go:linkname lastEdge internal/fuzz._ecounters
	lastEdge [0]byte
)

func edges() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&firstEdge)), uintptr(unsafe.Pointer(&lastEdge))-uintptr(unsafe.Pointer(&firstEdge)))
}

// Take returns the edges that have run since the last call: for each, the distance from the one before, and its count.
func Take() (taken []byte) {
	all, last := edges(), 0
	for i, count := range all {
		if count != 0 {
			taken, last = append(binary.AppendUvarint(taken, uint64(i-last)), count), i
		}
	}
	clear(all)
	return taken
}

// Feed shows libFuzzer what another process of this binary has taken, as if it had run here.
func Feed(taken []byte) {
	all := edges()
	clear(all)
	for at := uint64(0); len(taken) > 0; {
		distance, n := binary.Uvarint(taken)
		at += distance
		all[at], taken = taken[n], taken[n+1:]
	}
}
