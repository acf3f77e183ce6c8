package app

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// clientOptions sets every handler. Like an application's, they trust the SDK
// to pass them the parameters that the protocol requires.
func clientOptions() *mcp.ClientOptions {
	opts := &mcp.ClientOptions{
		CreateMessageHandler:       answerSampling,
		ElicitationHandler:         answerElicitation,
		ToolListChangedHandler:     ignore[*mcp.ToolListChangedRequest],
		PromptListChangedHandler:   ignore[*mcp.PromptListChangedRequest],
		ResourceListChangedHandler: ignore[*mcp.ResourceListChangedRequest],
		ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) {
			quiet.Info("resource updated", "uri", req.Params.URI)
		},
		LoggingMessageHandler: func(_ context.Context, req *mcp.LoggingMessageRequest) {
			quiet.Info("server log", "level", req.Params.Level, "data", req.Params.Data)
		},
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			quiet.Info("progress", "done", req.Params.Progress, "total", req.Params.Total)
		},
	}
	extendClientOptions(opts)
	return opts
}

func answerSampling(_ context.Context, req *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	quiet.Info("sampling", "messages", len(req.Params.Messages))
	return &mcp.CreateMessageResult{Role: "assistant", Model: catalog.Model, Content: &mcp.TextContent{Text: catalog.Answer}}, nil
}

func answerElicitation(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	if req.Params.RequestedSchema == nil { // a page to visit, not a form
		return &mcp.ElicitResult{Action: "accept"}, nil
	}
	content, ok := catalog.Fill(req.Params.RequestedSchema)
	if !ok {
		return &mcp.ElicitResult{Action: "decline"}, nil
	}
	return &mcp.ElicitResult{Action: "accept", Content: content}, nil
}
