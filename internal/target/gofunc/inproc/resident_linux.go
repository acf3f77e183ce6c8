//go:build !race

package inproc

import (
	"fmt"
	"os"
)

// resident returns the memory of this process less its mapped files. Unlike Go's metrics, it has what C code allocates.
func resident() uint64 {
	data, _ := os.ReadFile("/proc/self/statm") // without it, Go's metrics have to do
	var size, pages, shared uint64
	_, _ = fmt.Sscan(string(data), &size, &pages, &shared)
	return (pages - shared) * uint64(os.Getpagesize())
}
