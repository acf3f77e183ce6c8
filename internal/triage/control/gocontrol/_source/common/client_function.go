package main

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
)

// connectStreams is set if the release can connect over a pair of streams.
var connectStreams func(context.Context, io.ReadCloser, io.WriteCloser) (*session, error)

func FuzzControl(f *testing.F) {
	overHTTP := func(ctx context.Context, hc *http.Client, url string) (fuzz.Session, error) {
		return connectURL(ctx, hc, url)
	}
	switch {
	case *transportName == "http":
		fuzz.HTTPClient(overHTTP).Fuzz(f)
	case *transportName == "sse":
		fuzz.SSEClient(overHTTP).Fuzz(f)
	case connectStreams != nil:
		fuzz.StdioClient(func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (fuzz.Session, error) {
			return connectStreams(ctx, in, out)
		}).Fuzz(f)
	default:
		f.Fatal("this release has no transport for a pair of streams")
	}
}
