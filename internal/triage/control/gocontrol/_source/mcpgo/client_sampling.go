// Needs client: func WithSamplingHandler(

package main

import (
	"context"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

func init() { handlers = append(handlers, client.WithSamplingHandler(answers{})) }

func (answers) CreateMessage(context.Context, mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	message := mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent("Ada")}
	return &mcp.CreateMessageResult{SamplingMessage: message, Model: controlName}, nil
}
