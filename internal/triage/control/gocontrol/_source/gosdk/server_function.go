// Needs mcp: type IOTransport

package main

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() {
	serveStreams = func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		return newServer().Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	}
}
