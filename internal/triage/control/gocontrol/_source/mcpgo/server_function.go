package main

import (
	"context"
	"io"

	"github.com/mark3labs/mcp-go/server"
)

func init() {
	serveStreams = func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		return server.NewStdioServer(newServer()).Listen(ctx, in, out)
	}
}
