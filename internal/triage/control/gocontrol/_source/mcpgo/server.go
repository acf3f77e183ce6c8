package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// The files for features that not every release has add to these.
var (
	extensions  []func(*server.MCPServer)
	httpOptions []func() server.StreamableHTTPOption
	// askInResult returns the result that asks for input, in a revision where a server sends no requests. Otherwise it returns nil.
	askInResult = func(context.Context, mcp.CallToolRequest, any) *mcp.CallToolResult { return nil }
	logStart    = func(context.Context) {}
)

func serveStdio() error { return server.ServeStdio(newServer()) }

func newHandler() http.Handler {
	if *transportName == "sse" {
		return server.NewSSEServer(newServer())
	}
	var opts []server.StreamableHTTPOption
	if *withOptions {
		opts = append(opts, server.WithSessionIdManager(&server.InsecureStatefulSessionIdManager{}))
		for _, option := range httpOptions {
			opts = append(opts, option())
		}
	}
	if *stateless {
		opts = append(opts, server.WithStateLess(true))
	}
	return server.NewStreamableHTTPServer(newServer(), opts...)
}

func newServer() *server.MCPServer {
	s := server.NewMCPServer(controlName, controlVersion, server.WithLogging())
	addTool(s, "control-quick", func(_ context.Context, _ mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(args.Text), nil
	})
	addTool(s, "control-slow", slow)
	s.AddPrompt(mcp.NewPrompt(promptName, mcp.WithArgument("topic", mcp.RequiredArgument())), prompt)
	s.AddResource(mcp.NewResource(resourceURI, "doc"), resource)
	for _, extend := range extensions {
		extend(s)
	}
	return s
}

func addTool(s *server.MCPServer, name string, run mcp.TypedToolHandlerFunc[arguments]) {
	input := json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"},"data":{}}}`)
	s.AddTool(mcp.NewToolWithRawSchema(name, "", input), mcp.NewTypedToolHandler(run))
}

func slow(ctx context.Context, req mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	logStart(ctx)
	return mcp.NewToolResultText(args.Text), work(ctx, func(progress float64) {
		if meta := req.Params.Meta; meta != nil && meta.ProgressToken != nil {
			params := map[string]any{"progressToken": meta.ProgressToken, "progress": progress}
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params)
		}
	})
}

// addAskingTool adds a tool that sends one request to the client.
func addAskingTool[Q, R any](s *server.MCPServer, name string, send func(context.Context, Q) (R, error), request Q) {
	addTool(s, name, func(ctx context.Context, call mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		if result := askInResult(ctx, call, request); result != nil {
			return result, nil
		}
		if _, err := send(ctx, request); err != nil {
			return mcp.NewToolResultError(err.Error()), nil
		}
		return mcp.NewToolResultText("answered"), nil
	})
}

func prompt(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(req.Params.Arguments["topic"]))
	return mcp.NewGetPromptResult("", []mcp.PromptMessage{message}), nil
}

func resource(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: resourceURI, Text: "text"}}, nil
}
