// Needs server: func (s *MCPServer) RequestRoots(

package main

import (
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	extensions = append(extensions, func(s *server.MCPServer) {
		addAskingTool(s, "control-roots", s.RequestRoots, mcp.ListRootsRequest{})
	})
}
