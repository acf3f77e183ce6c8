package main

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
)

// serveStreams is set if the release can serve a pair of streams.
var serveStreams func(context.Context, io.ReadCloser, io.WriteCloser) error

func FuzzControl(f *testing.F) {
	handler := func(context.Context) (http.Handler, error) { return newHandler(), nil }
	switch {
	case *transportName == "http":
		fuzz.HTTPServer(handler).Fuzz(f)
	case *transportName == "sse":
		fuzz.SSEServer(handler).Fuzz(f)
	case serveStreams != nil:
		fuzz.StdioServer(serveStreams).Fuzz(f)
	default:
		f.Fatal("this release has no transport for a pair of streams")
	}
}
