// Needs server: func NewInMemoryEventStore(

package main

import (
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	httpOptions = append(httpOptions, func() server.StreamableHTTPOption { return server.WithEventStore(server.NewInMemoryEventStore()) })
}
