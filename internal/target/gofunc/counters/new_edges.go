//go:build mcpfuzz_edges

package counters

var reported []bool

// NewEdges returns the edges that have run since the last call, if one of them has never run before in this process.
func NewEdges() (ran []uint32) {
	all, novel := edges(), false
	if reported == nil {
		reported = make([]bool, len(all))
	}
	for i, count := range all {
		if count != 0 && !reported[i] {
			novel = true
			break
		}
	}
	for i := 0; novel && i < len(all); i++ {
		if all[i] != 0 {
			ran, reported[i] = append(ran, uint32(i)), true
		}
	}
	clear(all)
	return ran
}
