// Needs mcp: opts.EventStore

package main

import "github.com/modelcontextprotocol/go-sdk/mcp"

func init() {
	addOptions = func(opts *mcp.StreamableHTTPOptions) { opts.EventStore = mcp.NewMemoryEventStore(nil) }
}
