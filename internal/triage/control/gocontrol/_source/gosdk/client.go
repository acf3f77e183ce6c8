package main

import (
	"context"
	"iter"
	"net/http"
	"os/exec"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func connectCommand(ctx context.Context, path string) (*session, error) {
	return connect(ctx, &mcp.CommandTransport{Command: exec.Command(path)})
}

func connectURL(ctx context.Context, hc *http.Client, url string) (*session, error) {
	if *transportName == "sse" {
		return connect(ctx, &mcp.SSEClientTransport{Endpoint: url, HTTPClient: hc})
	}
	return connect(ctx, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: hc})
}

func connect(ctx context.Context, transport mcp.Transport) (*session, error) {
	opts := &mcp.ClientOptions{}
	if *withOptions {
		opts.CreateMessageHandler = func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: controlName, Content: &mcp.TextContent{Text: "Ada"}}, nil
		}
		opts.ElicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: controlName, Version: controlVersion}, opts)
	root := &mcp.Root{URI: "file:///project", Name: "project"}
	client.AddRoots(root)
	cs, err := client.Connect(ctx, transport, nil)
	if err != nil {
		return nil, err
	}
	var tokens atomic.Int64
	return &session{close: cs.Close, methods: map[string]method{
		"ping":                     typed(void(cs.Ping)),
		"logging/setLevel":         typed(void(cs.SetLoggingLevel)),
		"resources/subscribe":      typed(void(cs.Subscribe)),
		"resources/unsubscribe":    typed(void(cs.Unsubscribe)),
		"notifications/progress":   typed(void(cs.NotifyProgress)),
		"resources/read":           typed(cs.ReadResource),
		"prompts/get":              typed(cs.GetPrompt),
		"completion/complete":      typed(cs.Complete),
		"tools/list":               list(cs.ListTools, cs.Tools),
		"prompts/list":             list(cs.ListPrompts, cs.Prompts),
		"resources/list":           list(cs.ListResources, cs.Resources),
		"resources/templates/list": list(cs.ListResourceTemplates, cs.ResourceTemplates),
		"tools/call": typed(func(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
			if *withOptions && params.Meta == nil {
				params.Meta = mcp.Meta{"progressToken": tokens.Add(1)}
			}
			return cs.CallTool(ctx, params)
		}),
		// The SDK sends this notification whenever its roots change.
		"notifications/roots/list_changed": typed(void(func(context.Context, *struct{}) error {
			client.AddRoots(root)
			return nil
		})),
	}}, nil
}

// list fetches one page, or with the options all pages.
func list[P, R, T any](page func(context.Context, *P) (R, error), all func(context.Context, *P) iter.Seq2[T, error]) method {
	if !*withOptions {
		return typed(page)
	}
	return typed(func(ctx context.Context, params *P) (map[string][]T, error) {
		var items []T
		for item, err := range all(ctx, params) {
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return map[string][]T{"items": items}, nil
	})
}
