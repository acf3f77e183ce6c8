package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func serveStdio() error { return newServer().Run(context.Background(), &mcp.StdioTransport{}) }

// addOptions switches on what the release has of the handler's optional features.
var addOptions = func(*mcp.StreamableHTTPOptions) {}

func newHandler() http.Handler {
	s := newServer()
	always := func(*http.Request) *mcp.Server { return s }
	if *transportName == "sse" {
		return mcp.NewSSEHandler(always, nil)
	}
	opts := &mcp.StreamableHTTPOptions{Stateless: *stateless, JSONResponse: *jsonReplies}
	if *withOptions {
		addOptions(opts)
	}
	return mcp.NewStreamableHTTPHandler(always, opts)
}

func newServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: controlName, Version: controlVersion}, nil)
	addTool(s, "control-quick", func(_ context.Context, _ *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
		return text(args.Text), nil
	})
	addTool(s, "control-slow", slow)
	addTool(s, "control-sampling", func(ctx context.Context, req *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		messages := []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: question}}}
		return ask(ctx, req, req.Session.CreateMessage, &mcp.CreateMessageParams{Messages: messages, MaxTokens: 16})
	})
	addTool(s, "control-elicitation", func(ctx context.Context, req *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		params := &mcp.ElicitParams{Message: question}
		if err := json.Unmarshal(form, &params.RequestedSchema); err != nil {
			return nil, err
		}
		return ask(ctx, req, req.Session.Elicit, params)
	})
	addTool(s, "control-roots", func(ctx context.Context, req *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		return ask(ctx, req, req.Session.ListRoots, &mcp.ListRootsParams{})
	})
	addTool(s, "control-ping", func(ctx context.Context, req *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		return text("pong"), req.Session.Ping(ctx, nil)
	})
	s.AddPrompt(&mcp.Prompt{Name: promptName, Arguments: []*mcp.PromptArgument{{Name: "topic", Required: true}}}, prompt)
	s.AddResource(&mcp.Resource{Name: "doc", URI: resourceURI}, resource)
	return s
}

func addTool(s *mcp.Server, name string, run func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error)) {
	mcp.AddTool(s, &mcp.Tool{Name: name}, func(ctx context.Context, req *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		result, err := run(ctx, req, in)
		return result, nil, err
	})
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func slow(ctx context.Context, req *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	_ = req.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: "started"})
	return text(args.Text), work(ctx, func(progress float64) {
		if token := req.Params.GetProgressToken(); token != nil {
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: progress})
		}
	})
}

// askInResult returns the result that asks for input, in a revision where a server sends no requests. Otherwise it returns nil.
var askInResult = func(*mcp.CallToolRequest, any) *mcp.CallToolResult { return nil }

func ask[P, R any](
	ctx context.Context, req *mcp.CallToolRequest, send func(context.Context, P) (R, error), params P,
) (*mcp.CallToolResult, error) {
	if result := askInResult(req, params); result != nil {
		return result, nil
	}
	_, err := send(ctx, params)
	return text("answered"), err
}

func prompt(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: req.Params.Arguments["topic"]}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func resource(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: resourceURI, Text: "text"}}}, nil
}
