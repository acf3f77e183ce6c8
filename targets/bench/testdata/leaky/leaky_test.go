// Package leaky has servers that lose memory with each session. It is under
// testdata so that only the benchmark runs it.
package leaky

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/targets/gosdk/app"
)

// A process loses at most 512 MB: enough to fail the benchmark, and not to harm the machine.
const blockSize, maxBlocks = 256 << 10, 2048

var (
	blocks int
	kept   [][]byte
)

func leaking(lose func(block []byte)) *fuzz.Target {
	return fuzz.StdioServer(func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		if blocks++; blocks <= maxBlocks {
			lose(bytes.Repeat([]byte{1}, blockSize))
		}
		return app.ServeStdio(ctx, in, out)
	})
}

func FuzzGoroutines(f *testing.F) {
	leaking(func(block []byte) {
		go func() {
			<-make(chan struct{})
			runtime.KeepAlive(block)
		}()
	}).Fuzz(f)
}

// FuzzHeap leaks in a way that no count of goroutines shows.
func FuzzHeap(f *testing.F) {
	leaking(func(block []byte) { kept = append(kept, block) }).Fuzz(f)
}
