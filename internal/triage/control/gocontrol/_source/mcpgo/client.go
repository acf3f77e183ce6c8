package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// The files for features that not every release has add to these.
var (
	handlers    []client.ClientOption
	httpOptions []transport.StreamableHTTPCOption
	extensions  []func(*client.Client, map[string]method)
)

// answers has a method for each request of a server.
type answers struct{}

func connectCommand(ctx context.Context, path string) (*session, error) {
	return connect(ctx, transport.NewStdio(path, nil))
}

func connectURL(ctx context.Context, hc *http.Client, url string) (*session, error) {
	var t transport.Interface
	var err error
	opts := []transport.StreamableHTTPCOption{transport.WithHTTPBasicClient(hc)}
	if *withOptions && !*modern { // a listening stream keeps the SDK to the older revisions
		opts = append(opts, httpOptions...)
	}
	if *transportName == "sse" {
		t, err = transport.NewSSE(url, transport.WithHTTPClient(hc))
	} else {
		t, err = transport.NewStreamableHTTP(url, opts...)
	}
	if err != nil {
		return nil, err
	}
	return connect(ctx, t)
}

func connect(ctx context.Context, t transport.Interface) (*session, error) {
	var opts []client.ClientOption
	if *withOptions {
		opts = handlers
	}
	c := client.NewClient(t, opts...)
	var hello mcp.InitializeRequest
	hello.Params.ProtocolVersion = mcp.LATEST_PROTOCOL_VERSION
	hello.Params.ClientInfo = mcp.Implementation{Name: controlName, Version: controlVersion}
	err := start(ctx, c, t)
	if err == nil {
		_, err = c.Initialize(ctx, hello)
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return &session{close: c.Close, methods: methods(c)}, nil
}

// start starts the client and its transport.
var start = func(ctx context.Context, c *client.Client, _ transport.Interface) error { return c.Start(ctx) }

func methods(c *client.Client) map[string]method {
	var tokens atomic.Int64
	m := map[string]method{
		"ping":                     bare(c.Ping),
		"logging/setLevel":         request(void(c.SetLevel)),
		"resources/subscribe":      request(void(c.Subscribe)),
		"resources/unsubscribe":    request(void(c.Unsubscribe)),
		"resources/read":           request(c.ReadResource),
		"prompts/get":              request(c.GetPrompt),
		"completion/complete":      request(c.Complete),
		"tools/list":               request(c.ListTools),
		"prompts/list":             request(c.ListPrompts),
		"resources/list":           request(c.ListResources),
		"resources/templates/list": request(c.ListResourceTemplates),
		"tools/call": request(func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if *withOptions && req.Params.Meta == nil {
				req.Params.Meta = &mcp.Meta{ProgressToken: tokens.Add(1)}
			}
			return c.CallTool(ctx, req)
		}),
	}
	for _, extend := range extensions {
		extend(c, m)
	}
	return m
}

// request adapts a call that takes a whole request, and not only its params.
func request[Q, R any](call func(context.Context, Q) (R, error)) method {
	whole := typed(func(ctx context.Context, req *Q) (R, error) { return call(ctx, *req) })
	return func(ctx context.Context, params json.RawMessage) (any, error) {
		if len(params) > 0 {
			params = fmt.Appendf(nil, `{"params":%s}`, params)
		}
		return whole(ctx, params)
	}
}

// bare adapts a call that has neither params nor a result.
func bare(call func(context.Context) error) method {
	return func(ctx context.Context, _ json.RawMessage) (any, error) { return struct{}{}, call(ctx) }
}
