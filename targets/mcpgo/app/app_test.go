//go:build !mcpgo_v0

package app

import (
	"testing"
	"testing/synctest"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/apptest"
)

// The bubble also fails the test if a goroutine outlives it. Older releases are
// left out, since faults of their own would fail it.
func TestClientAgainstServer(t *testing.T) {
	for _, test := range []struct {
		name     string
		pair     apptest.Pair
		optional []string
	}{
		{"stdio", apptest.OverStdio(ServeStdio, ConnectStdio), []string{"change_session"}},
		{"http", apptest.OverHTTP(HTTP, ConnectHTTP, "/mcp"), nil},
		{"json", apptest.OverHTTP(HTTPJSON, ConnectHTTP, "/mcp"), nil},
		{"stateless", apptest.OverHTTP(HTTPStateless, ConnectHTTPStateless, "/mcp"), []string{"change_session"}},
		{"sse", apptest.OverHTTP(SSE, ConnectSSE, "/sse"), nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { apptest.Check(t, test.pair, test.optional...) })
		})
	}
}

// The fuzzer builds a server for every case.
func BenchmarkBuild(b *testing.B) {
	for b.Loop() {
		if _, err := HTTP(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
