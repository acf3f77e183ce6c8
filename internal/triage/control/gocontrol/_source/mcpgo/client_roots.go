// Needs client: func WithRootsHandler(

package main

import (
	"context"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

func init() {
	handlers = append(handlers, client.WithRootsHandler(answers{}))
	extensions = append(extensions, func(c *client.Client, methods map[string]method) {
		methods["notifications/roots/list_changed"] = bare(c.RootListChanges)
	})
}

func (answers) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	return &mcp.ListRootsResult{Roots: []mcp.Root{{URI: "file:///project", Name: "project"}}}, nil
}
