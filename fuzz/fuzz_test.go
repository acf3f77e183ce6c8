package fuzz_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// Each front door, with a correct target behind it: a failed handshake or any accusation fails.

func FuzzStdioServer(f *testing.F) { fuzz.StdioServer(serve).Fuzz(f) }

func FuzzHTTPServer(f *testing.F) {
	fuzz.HTTPServer(handler, fuzz.Path("api/mcp"), fuzz.Header("Authorization", "Bearer test-token")).Fuzz(f)
}

func FuzzSSEServer(f *testing.F) { fuzz.SSEServer(fixture.Server{}.SSEHandler).Fuzz(f) }

var client fixture.Client

func FuzzStdioClient(f *testing.F) {
	fuzz.StdioClient(fixture.As[fuzz.Session](client.ConnectStdio)).Fuzz(f)
}

func FuzzHTTPClient(f *testing.F) {
	fuzz.HTTPClient(fixture.As[fuzz.Session](client.ConnectHTTP)).Fuzz(f)
}

func FuzzSSEClient(f *testing.F) { fuzz.SSEClient(fixture.As[fuzz.Session](client.ConnectSSE)).Fuzz(f) }
