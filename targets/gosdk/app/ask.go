package app

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// The tools in this file send requests to the client. They set no deadline,
// which would hide a request that the SDK never settles.

func sample(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if capabilities(req).Sampling == nil {
		return "", catalog.Lacks("sampling")
	}
	return ask(ctx, req, req.Session.CreateMessage, samplingParams())
}

func samplingParams() *mcp.CreateMessageParams {
	return &mcp.CreateMessageParams{
		Messages:         []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: catalog.Question}}},
		MaxTokens:        16,
		ModelPreferences: &mcp.ModelPreferences{Hints: []*mcp.ModelHint{{Name: catalog.Model}}},
	}
}

func elicit(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if !hasForms(capabilities(req)) {
		return "", catalog.Lacks("forms")
	}
	return ask(ctx, req, req.Session.Elicit, formParams())
}

func formParams() *mcp.ElicitParams {
	return &mcp.ElicitParams{Message: catalog.Question, RequestedSchema: catalog.Form}
}

func listRoots(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if !hasRoots(capabilities(req)) {
		return "", catalog.Lacks("roots")
	}
	return ask(ctx, req, req.Session.ListRoots, &mcp.ListRootsParams{})
}

func pingClient(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if revision(req) >= catalog.StatelessSince {
		return "this revision has no ping", nil
	}
	return "pong", req.Session.Ping(ctx, nil)
}
