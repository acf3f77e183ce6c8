//go:build mcpfuzz_counters

package counters

import (
	"bytes"
	"runtime/coverage"
	"sync"
	_ "unsafe" // for linkname
)

// A test binary does this only as it exits, and until then package coverage refuses
// to write. Its result is a slice and an error, of which nothing is used.
//
//go:linkname prepare internal/coverage/cfile.prepareForMetaEmit
func prepare() ([]struct{}, error)

var prepared sync.Once

// Take returns what has run since the last call, as a counter file.
func Take() []byte {
	prepared.Do(func() { _, _ = prepare() })
	var data bytes.Buffer
	if coverage.WriteCounters(&data) != nil || coverage.ClearCounters() != nil {
		return nil
	}
	return data.Bytes()
}
