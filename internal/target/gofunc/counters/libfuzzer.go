//go:build libfuzzer

package counters

import (
	"encoding/binary"
)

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
