// Needs server: func (s *MCPServer) RequestSampling(

package main

import (
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	extensions = append(extensions, func(s *server.MCPServer) {
		s.EnableSampling()
		var request mcp.CreateMessageRequest
		request.Messages = []mcp.SamplingMessage{{Role: mcp.RoleUser, Content: mcp.NewTextContent(question)}}
		request.MaxTokens = 16
		addAskingTool(s, "control-sampling", s.RequestSampling, request)
	})
}
