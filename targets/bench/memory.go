package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
)

// memory is resident memory in bytes. It is zero where there is no /proc.
type memory struct {
	// Worker is the peak of the largest process that played the cases of the search.
	Worker int64 `json:"worker"`
	// Total is the most that mcpfuzz and its test binaries held at one time.
	Total int64 `json:"total"`
}

func (m memory) max(other memory) memory {
	return memory{max(m.Worker, other.Worker), max(m.Total, other.Total)}
}

// watchMemory samples a process and its descendants until stop is called. The kernel
// keeps each one's peak, so only what a worker gains after its last sample is missed.
func watchMemory(pid int) (stop func() memory) {
	done, result := make(chan struct{}), make(chan memory)
	go func() {
		var peak memory
		for tick := time.Tick(250 * time.Millisecond); ; {
			peak = peak.max(sampleMemory("/proc", pid))
			select {
			case <-tick:
			case <-done:
				result <- peak
				return
			}
		}
	}()
	return func() memory { close(done); return <-result }
}

func sampleMemory(proc string, pid int) (m memory) {
	dir := filepath.Join(proc, strconv.Itoa(pid))
	// A process may end at any moment, and then counts for nothing.
	read := func(path string) string { data, _ := os.ReadFile(path); return string(data) }
	args, status := strings.Split(read(filepath.Join(dir, "cmdline")), "\x00"), read(filepath.Join(dir, "status"))
	if filepath.Base(args[0]) == "go" { // a build
		return m
	}
	m.Total = statusBytes(status, "VmRSS:")
	if isWorker(strings.Split(read(filepath.Join(dir, "environ")), "\x00")) {
		m.Worker = statusBytes(status, "VmHWM:")
	}
	lists, _ := filepath.Glob(filepath.Join(dir, "task", "*", "children"))
	for _, list := range lists {
		for word := range strings.FieldsSeq(read(list)) {
			child, _ := strconv.Atoi(word)
			theirs := sampleMemory(proc, child)
			m = memory{max(m.Worker, theirs.Worker), m.Total + theirs.Total}
		}
	}
	return m
}

// isWorker tells a worker from a process that confirms findings. Only their environments differ.
func isWorker(environ []string) bool {
	return !slices.ContainsFunc(testbin.WorkerEnv(), func(setting string) bool { return !slices.Contains(environ, setting) })
}

func statusBytes(status, field string) int64 {
	var kilobytes int64
	_, rest, _ := strings.Cut(status, field)
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10
}
