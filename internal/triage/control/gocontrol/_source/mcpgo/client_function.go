package main

import (
	"context"
	"io"
	"net/http"

	"github.com/mark3labs/mcp-go/client/transport"
)

func init() {
	connectStreams = func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (*session, error) {
		return connect(ctx, transport.NewIO(in, out, http.NoBody))
	}
}
