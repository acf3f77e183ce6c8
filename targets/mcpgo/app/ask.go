package app

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// The tools in this file send requests to the client. They set no deadline,
// which would hide a request that the SDK never settles.

func sample(ctx context.Context, req mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if capabilities(ctx).Sampling == nil {
		return "", catalog.Lacks("sampling")
	}
	return ask(ctx, req, server.ServerFromContext(ctx).RequestSampling, mcp.CreateMessageRequest{CreateMessageParams: samplingParams()})
}

func samplingParams() mcp.CreateMessageParams {
	return mcp.CreateMessageParams{
		Messages:  []mcp.SamplingMessage{{Role: mcp.RoleUser, Content: mcp.NewTextContent(catalog.Question)}},
		MaxTokens: 16,
	}
}

func elicit(ctx context.Context, req mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if !hasForms(capabilities(ctx)) {
		return "", catalog.Lacks("forms")
	}
	return ask(ctx, req, server.ServerFromContext(ctx).RequestElicitation, mcp.ElicitationRequest{Params: formParams()})
}

func formParams() mcp.ElicitationParams {
	return mcp.ElicitationParams{Message: catalog.Question, RequestedSchema: catalog.Form}
}

func listRoots(ctx context.Context, req mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if capabilities(ctx).Roots == nil {
		return "", catalog.Lacks("roots")
	}
	return ask(ctx, req, server.ServerFromContext(ctx).RequestRoots, mcp.ListRootsRequest{})
}
