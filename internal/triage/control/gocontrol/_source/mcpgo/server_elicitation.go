// Needs server: func (s *MCPServer) RequestElicitation(

package main

import (
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	extensions = append(extensions, func(s *server.MCPServer) {
		request := mcp.ElicitationRequest{Params: mcp.ElicitationParams{Message: question, RequestedSchema: form}}
		addAskingTool(s, "control-elicitation", s.RequestElicitation, request)
	})
}
