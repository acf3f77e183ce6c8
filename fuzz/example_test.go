package fuzz_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A stdio server is any function that answers the lines of in on out, until in ends.
func ExampleStdioServer() {
	in := io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"))
	fmt.Println(serve(context.Background(), in, os.Stdout))

	// In a test file this is func FuzzServer, for go test -fuzz FuzzServer.
	_ = func(f *testing.F) {
		fuzz.StdioServer(serve).Fuzz(f)
	}
	// Output:
	// {"jsonrpc":"2.0","id":1,"result":{}}
	// <nil>
}

// This server is not at /mcp, and wants a token.
func ExampleHTTPServer() {
	// In a test file this is func FuzzServer.
	_ = func(f *testing.F) {
		fuzz.HTTPServer(handler, fuzz.Path("/api/mcp"), fuzz.Header("Authorization", "Bearer test-token")).Fuzz(f)
	}
}

// Allow the tools that write to nothing but the test's own data.
func ExampleTools() {
	// In a test file this is func FuzzServer.
	_ = func(f *testing.F) {
		fuzz.StdioServer(serve, fuzz.Tools("save_note", "scratch_*"), fuzz.Revisions(schema.Rev20250618)).Fuzz(f)
	}
}

// One target serves both engines. OSS-Fuzz needs its function outside the test files.
func ExampleTarget_LibFuzzer() {
	target := fuzz.StdioServer(serve)

	_ = func(f *testing.F) { target.Fuzz(f) }
	_ = func(data []byte) int { return target.LibFuzzer(data) }
}
