// Package tail keeps the end of a stream of any length in bounded memory.
package tail

import (
	"bytes"
	"strings"
	"sync"
)

const limit = 256 << 10

// A Buffer is a writer that keeps the last bytes written, and the start of a Go
// crash, whose cause comes before a traceback of any length. It is safe for concurrent use.
type Buffer struct {
	mu      sync.Mutex
	data    []byte
	crashed bool
	// written counts all bytes, also those that are gone.
	written int
}

var crashSigns = [][]byte{[]byte("\nfatal error: "), []byte("\npanic: "), []byte("\nWARNING: DATA RACE")}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.crashed && len(b.data) > limit {
		return len(p), nil
	}
	b.written += len(p)
	if b.data = append(b.data, p...); len(b.data) <= 2*limit {
		return len(p), nil
	}
	start := len(b.data) - limit
	for _, sign := range crashSigns {
		if i := bytes.Index(b.data, sign); i >= 0 || bytes.HasPrefix(b.data, sign[1:]) {
			start, b.crashed = min(start, max(i, 0)), true
		}
	}
	b.data = append(b.data[:0], b.data[start:]...)
	return len(p), nil
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}

// Mark returns a position for Since.
func (b *Buffer) Mark() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.written
}

// Since returns what was written after a mark, as far as it has been kept.
func (b *Buffer) Since(mark int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data[max(0, len(b.data)-(b.written-mark)):])
}

// Lines returns the last n lines, each cut to a readable length.
func (b *Buffer) Lines(n int) string {
	lines := strings.Split(strings.TrimSpace(b.String()), "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		lines[i] = strings.ToValidUTF8(line[:min(len(line), 300)], "")
	}
	return strings.Join(lines, "\n")
}

// Reset forgets what was written.
func (b *Buffer) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data, b.crashed = b.data[:0], false
}
