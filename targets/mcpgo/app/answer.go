package app

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// answers handles the requests that a server sends to the client.
type answers struct{}

func (answers) CreateMessage(context.Context, mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	message := mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent(catalog.Answer)}
	return &mcp.CreateMessageResult{SamplingMessage: message, Model: catalog.Model}, nil
}

func (answers) Elicit(_ context.Context, req mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	result := new(mcp.ElicitationResult)
	result.Action = mcp.ElicitationResponseActionAccept
	if req.Params.RequestedSchema == nil { // a page to visit, not a form
		return result, nil
	}
	if content, ok := catalog.Fill(req.Params.RequestedSchema); ok {
		result.Content = content
	} else {
		result.Action = mcp.ElicitationResponseActionDecline
	}
	return result, nil
}

func (answers) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	return &mcp.ListRootsResult{Roots: []mcp.Root{{URI: catalog.RootURI, Name: "project"}}}, nil
}
