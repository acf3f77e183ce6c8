// Needs client: c.transport.(*transport.Stdio); !ok

package main

import (
	"context"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
)

// These releases leave it to the caller to start a stdio transport.
func init() {
	start = func(ctx context.Context, c *client.Client, t transport.Interface) error {
		if _, stdio := t.(*transport.Stdio); stdio {
			if err := t.Start(ctx); err != nil {
				return err
			}
		}
		return c.Start(ctx)
	}
}
