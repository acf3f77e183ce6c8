// Needs server: func (s *MCPServer) SendLogMessageToClient(

package main

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func init() {
	logStart = func(ctx context.Context) {
		message := mcp.NewLoggingMessageNotification(mcp.LoggingLevelInfo, controlName, "started")
		_ = server.ServerFromContext(ctx).SendLogMessageToClient(ctx, message)
	}
}
