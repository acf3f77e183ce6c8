package app

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// ConnectStdio connects a client over a pair of streams.
func ConnectStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser) (*session.Session, error) {
	s, err := connect(ctx, &mcp.IOTransport{Reader: in, Writer: out}, clientOptions())
	if err != nil {
		_, _ = in.Close(), out.Close() // they may be closed already
	}
	return s, err
}

// ConnectCommand starts the executable at path and connects a client to it.
func ConnectCommand(ctx context.Context, path string) (*session.Session, error) {
	cmd := exec.Command(path)
	cmd.Stderr = os.Stderr
	s, err := connect(ctx, &mcp.CommandTransport{Command: cmd}, clientOptions())
	if err != nil && cmd.Process != nil {
		_ = cmd.Process.Kill() // it may be gone already
	}
	return s, err
}

// ConnectHTTP connects a client over Streamable HTTP.
func ConnectHTTP(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: hc}
	opts := clientOptions()
	extendHTTPClient(transport, opts)
	return connect(ctx, transport, opts)
}

// ConnectSSE connects a client over legacy HTTP+SSE. It alone logs its
// messages, because that wrapper hides the session's state from a transport and
// the other transports need it.
func ConnectSSE(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	transport := &mcp.SSEClientTransport{Endpoint: url, HTTPClient: hc}
	opts := clientOptions()
	keepClientAlive(opts)
	return connect(ctx, &mcp.LoggingTransport{Transport: transport, Writer: io.Discard}, opts)
}

func connect(ctx context.Context, transport mcp.Transport, opts *mcp.ClientOptions) (*session.Session, error) {
	root := &mcp.Root{URI: catalog.RootURI, Name: "project"}
	client := mcp.NewClient(identity, opts)
	client.AddRoots(root)
	client.AddSendingMiddleware(logMethods)
	client.AddReceivingMiddleware(logMethods)
	cs, err := client.Connect(ctx, transport, nil)
	if err != nil {
		return nil, err
	}

	var tokens atomic.Int64
	methods := session.Methods{
		"ping":                   session.Typed(session.Void(cs.Ping)),
		"logging/setLevel":       session.Typed(session.Void(cs.SetLoggingLevel)),
		"resources/subscribe":    session.Typed(session.Void(cs.Subscribe)),
		"resources/unsubscribe":  session.Typed(session.Void(cs.Unsubscribe)),
		"notifications/progress": session.Typed(session.Void(cs.NotifyProgress)),
		"resources/read":         session.Typed(cs.ReadResource),
		"prompts/get":            session.Typed(cs.GetPrompt),
		"completion/complete":    session.Typed(cs.Complete),

		"tools/list":     session.List(session.Typed(cs.ListTools), session.Typed(session.Collect("tools", cs.Tools))),
		"prompts/list":   session.List(session.Typed(cs.ListPrompts), session.Typed(session.Collect("prompts", cs.Prompts))),
		"resources/list": session.List(session.Typed(cs.ListResources), session.Typed(session.Collect("resources", cs.Resources))),
		"resources/templates/list": session.List(session.Typed(cs.ListResourceTemplates),
			session.Typed(session.Collect("resourceTemplates", cs.ResourceTemplates))),

		"tools/call": session.Typed(func(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
			if params.Meta == nil {
				params.Meta = mcp.Meta{}
			}
			if params.GetProgressToken() == nil {
				params.SetProgressToken(fmt.Sprint("progress-", tokens.Add(1)))
			}
			return cs.CallTool(ctx, params)
		}),
		// The SDK sends this notification whenever its roots change.
		"notifications/roots/list_changed": session.Typed(session.Void(func(context.Context, *struct{}) error {
			client.RemoveRoots(root.URI)
			client.AddRoots(root)
			return nil
		})),
	}
	addDiscover(methods, cs)
	return session.New(methods, cs.Close), nil
}
