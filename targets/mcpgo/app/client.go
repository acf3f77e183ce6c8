package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// ConnectStdio connects a client over a pair of streams.
func ConnectStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (*session.Session, error) {
	stdio := transport.NewIO(in, out, io.NopCloser(strings.NewReader("")))
	transport.WithCommandLogger(sdkLogger)(stdio)
	// The transport takes a plain reader, so closing it is left to its caller.
	return connect(ctx, stdio, in)
}

// ConnectCommand starts the executable at path and connects a client to it.
func ConnectCommand(ctx context.Context, path string) (*session.Session, error) {
	return connect(ctx, transport.NewStdioWithOptions(path, nil, nil, transport.WithCommandLogger(sdkLogger)))
}

// ConnectHTTP connects a client over Streamable HTTP, with a listening stream.
// Asking for that stream keeps the SDK to the revisions before 2026-07-28.
func ConnectHTTP(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	return connectStreamable(ctx, hc, url, transport.WithContinuousListening())
}

// ConnectHTTPStateless is [ConnectHTTP] without the listening stream, which
// lets the SDK speak 2026-07-28.
func ConnectHTTPStateless(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	return connectStreamable(ctx, hc, url)
}

func connectStreamable(
	ctx context.Context, hc *http.Client, url string, opts ...transport.StreamableHTTPCOption,
) (*session.Session, error) {
	t, err := transport.NewStreamableHTTP(url, append(opts, transport.WithHTTPBasicClient(hc), transport.WithHTTPLogger(sdkLogger))...)
	if err != nil {
		return nil, err
	}
	return connect(ctx, t)
}

// ConnectSSE connects a client over legacy HTTP+SSE.
func ConnectSSE(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	t, err := transport.NewSSE(url, transport.WithHTTPClient(hc), transport.WithSSELogger(sdkLogger))
	if err != nil {
		return nil, err
	}
	return connect(ctx, logged(t))
}

// connect starts a client, which closes owned when it is closed itself.
func connect(ctx context.Context, t transport.Interface, owned ...io.Closer) (*session.Session, error) {
	c := client.NewClient(t, append(clientOptions(),
		client.WithSamplingHandler(answers{}), client.WithElicitationHandler(answers{}), client.WithRootsHandler(answers{}))...)
	c.OnNotification(logNotification)
	c.OnConnectionLost(func(err error) { quiet.Info("connection lost", "error", err) })
	release := func() error {
		err := c.Close()
		for _, closer := range owned {
			err = errors.Join(err, closer.Close())
		}
		return err
	}

	err := c.Start(ctx)
	if err == nil {
		_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
			ProtocolVersion: mcp.LATEST_PROTOCOL_VERSION,
			ClientInfo:      mcp.Implementation{Name: catalog.Name, Version: catalog.Version},
			Capabilities:    clientCapabilities(),
		}})
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	stopListening := listen(ctx, c)
	return session.New(methods(c), func() error {
		stopListening()
		return release()
	}), nil
}

func methods(c *client.Client) session.Methods {
	var tokens atomic.Int64
	m := session.Methods{
		"ping":                             bare(c.Ping),
		"notifications/roots/list_changed": bare(c.RootListChanges),
		"logging/setLevel":                 request(session.Void(c.SetLevel)),
		"resources/subscribe":              request(session.Void(c.Subscribe)),
		"resources/unsubscribe":            request(session.Void(c.Unsubscribe)),
		"resources/read":                   request(c.ReadResource),
		"prompts/get":                      request(c.GetPrompt),
		"completion/complete":              request(c.Complete),

		"tools/list":               session.List(request(c.ListToolsByPage), request(c.ListTools)),
		"prompts/list":             session.List(request(c.ListPromptsByPage), request(c.ListPrompts)),
		"resources/list":           session.List(request(c.ListResourcesByPage), request(c.ListResources)),
		"resources/templates/list": session.List(request(c.ListResourceTemplatesByPage), request(c.ListResourceTemplates)),

		"tools/call": request(func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if req.Params.Meta == nil {
				req.Params.Meta = new(mcp.Meta)
			}
			if req.Params.Meta.ProgressToken == nil {
				req.Params.Meta.ProgressToken = fmt.Sprint("progress-", tokens.Add(1))
			}
			return c.CallTool(ctx, req)
		}),
	}
	extendMethods(m, c)
	return m
}

// request adapts a call that takes a whole request, not only its parameters.
func request[Q, R any](call func(context.Context, Q) (R, error)) session.Method {
	typed := session.Typed(func(ctx context.Context, req *Q) (R, error) { return call(ctx, *req) })
	return func(ctx context.Context, params json.RawMessage) (any, error) {
		if len(params) == 0 {
			return typed(ctx, nil)
		}
		return typed(ctx, fmt.Appendf(nil, `{"params":%s}`, params))
	}
}

// bare adapts a call that has neither parameters nor a result.
func bare(call func(context.Context) error) session.Method {
	return session.Typed(session.Void(func(ctx context.Context, _ *struct{}) error { return call(ctx) }))
}
