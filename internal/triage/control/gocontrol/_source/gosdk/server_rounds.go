// Needs mcp: type InputRequestMap

package main

import "github.com/modelcontextprotocol/go-sdk/mcp"

func init() {
	askInResult = func(req *mcp.CallToolRequest, params any) *mcp.CallToolResult {
		if req.ProtocolVersion() < "2026-07-28" {
			return nil
		}
		if _, answered := req.Params.InputResponses["answer"]; answered {
			return text("answered")
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"answer": params.(mcp.InputRequest)}}
	}
}
