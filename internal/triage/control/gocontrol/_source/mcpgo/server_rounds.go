// Needs server: func IsModernRequest(

package main

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	askInResult = func(ctx context.Context, call mcp.CallToolRequest, request any) *mcp.CallToolResult {
		if !server.IsModernRequest(ctx) {
			return nil
		}
		if _, answered := call.Params.InputResponses["answer"]; answered {
			return mcp.NewToolResultText("answered")
		}
		round := server.NewInputRequestBuilder("")
		switch request := request.(type) {
		case mcp.CreateMessageRequest:
			round.Sample("answer", request.CreateMessageParams)
		case mcp.ElicitationRequest:
			round.Elicit("answer", request.Params)
		default:
			round.Roots("answer")
		}
		return round.ToolResult()
	}
}
