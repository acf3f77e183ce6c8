// Package mcpgo holds small programs on mcp-go, for the benchmark's public bugs.
// It is under testdata because its stdio server is meant to fail on an old release.
package mcpgo

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	targets "github.com/mcpfuzz/mcpfuzz/targets/mcpgo"
)

// The old release's stdio server stops a virtual clock.
func FuzzStdioServer(f *testing.F) { fuzz.StdioServer(serveGreeter, fuzz.RealTime()).Fuzz(f) }
func FuzzHTTPServer(f *testing.F)  { fuzz.HTTPServer(newShop).Fuzz(f) }
func FuzzHTTPClient(f *testing.F)  { targets.HTTPClient.Fuzz(f) }

var readOnly = mcp.WithReadOnlyHintAnnotation(true)

// serveGreeter has one tool, which trusts its arguments to fit its schema.
func serveGreeter(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := server.NewMCPServer("greeter", "1.0.0")
	s.AddTool(mcp.NewTool("greet", readOnly, mcp.WithString("name", mcp.Required())), greet)
	stdio := server.NewStdioServer(s)
	stdio.SetErrorLogger(log.New(io.Discard, "", 0))
	return stdio.Listen(ctx, in, out)
}

func greet(_ context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return mcp.NewToolResultText("Hello, " + req.GetArguments()["name"].(string)), nil
}

func newShop(context.Context) (http.Handler, error) {
	s := server.NewMCPServer("shop", "1.0.0", server.WithResourceCapabilities(true, true))
	s.AddResource(mcp.NewResource("shop://stock", "stock"), readStock)
	const orderSchema = `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`
	order := mcp.NewToolWithRawSchema("order", "Looks up an order.", []byte(orderSchema))
	readOnly(&order)
	s.AddTool(order, findOrder)
	s.AddTool(mcp.NewTool("count", readOnly), countStock)
	s.AddTool(mcp.NewTool("refresh", readOnly), refresh)
	return server.NewStreamableHTTPServer(s), nil
}

func readStock(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, Text: "3 shelves"}}, nil
}

func findOrder(_ context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args struct {
		ID int64 `json:"id"`
	}
	if err := req.BindArguments(&args); err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	return mcp.NewToolResultText(fmt.Sprint("order ", args.ID)), nil
}

// countStock reports its progress, if it is asked to.
func countStock(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	const shelves = 3
	if meta := req.Params.Meta; meta != nil && meta.ProgressToken != nil {
		for done := 1; done <= shelves; done++ {
			params := map[string]any{"progressToken": meta.ProgressToken, "progress": done, "total": shelves}
			if err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params); err != nil {
				return nil, err
			}
		}
	}
	return mcp.NewToolResultText("counted"), nil
}

// refresh tells every client that the resources have changed, and then works on for a moment.
func refresh(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	server.ServerFromContext(ctx).SendNotificationToAllClients(mcp.MethodNotificationResourcesListChanged, nil)
	time.Sleep(10 * time.Millisecond)
	return mcp.NewToolResultText("refreshed"), nil
}
