// Needs mcp: type IOTransport

package main

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() {
	connectStreams = func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (*session, error) {
		return connect(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	}
}
