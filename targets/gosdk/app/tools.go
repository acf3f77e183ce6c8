package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

func addTools(s *mcp.Server) {
	addPlainTool(s, catalog.Echo, catalog.RunEcho)
	addPlainTool(s, catalog.Save, catalog.RunEcho)
	addPlainTool(s, catalog.Slow, catalog.RunSlow)
	addPlainTool(s, catalog.Wait, catalog.RunWait)
	addPlainTool(s, catalog.Large, catalog.RunLarge)
	addPlainTool(s, catalog.Fail, catalog.RunFail)
	addPlainTool(s, catalog.Route, catalog.RunRoute)
	addTextTool(s, catalog.Progress, progress)
	addTextTool(s, catalog.Log, logText)
	addTextTool(s, catalog.Sample, sample)
	addTextTool(s, catalog.Elicit, elicit)
	addTextTool(s, catalog.Roots, listRoots)
	addTextTool(s, catalog.Ping, pingClient)
	addPlainTool(s, catalog.ChangeLists, func(_ context.Context, args catalog.ChangeArgs) (string, error) {
		changeLists(s, args.Remove)
		return "changed", nil
	})
	addPlainTool(s, catalog.Touch, func(ctx context.Context, _ catalog.NoArgs) (string, error) {
		return "touched", s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: catalog.ReadmeURI})
	})
	mcp.AddTool(s, define(catalog.Sort), sortValues)
	s.AddTool(define(catalog.Content), content)
	s.AddTool(define(catalog.Reject), reject)
}

// definitions maps tool names to *mcp.Tool. Servers are built once per case,
// and the SDK's schema cache knows a schema by its address.
var definitions sync.Map

func define(t catalog.Tool) *mcp.Tool {
	if tool, ok := definitions.Load(t.Name); ok {
		return tool.(*mcp.Tool)
	}
	tool := &mcp.Tool{
		Name:        t.Name,
		Description: t.Description,
		InputSchema: mustParse(t.Input),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !t.Writes},
	}
	if t.Output != nil {
		tool.OutputSchema = mustParse(t.Output)
	}
	definitions.Store(t.Name, tool)
	return tool
}

func mustParse(data []byte) *jsonschema.Schema {
	schema := new(jsonschema.Schema)
	if err := json.Unmarshal(data, schema); err != nil {
		panic(fmt.Sprintf("bad schema in the catalog: %v", err))
	}
	return schema
}

// addTextTool adds a tool whose result is one text.
func addTextTool[A any](s *mcp.Server, t catalog.Tool, run func(context.Context, *mcp.CallToolRequest, A) (string, error)) {
	mcp.AddTool(s, define(t), func(ctx context.Context, req *mcp.CallToolRequest, args A) (*mcp.CallToolResult, any, error) {
		text, err := run(ctx, req, args)
		if err != nil {
			result, err := failure(err)
			return result, nil, err
		}
		return textResult(text), nil, nil
	})
}

// addPlainTool adds a text tool that needs only its arguments.
func addPlainTool[A any](s *mcp.Server, t catalog.Tool, run func(context.Context, A) (string, error)) {
	addTextTool(s, t, func(ctx context.Context, _ *mcp.CallToolRequest, args A) (string, error) { return run(ctx, args) })
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func sortValues(_ context.Context, _ *mcp.CallToolRequest, args catalog.SortArgs) (*mcp.CallToolResult, catalog.Sorted, error) {
	return nil, catalog.RunSort(args), nil
}

func reject(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return nil, errors.New("this tool rejects every call")
}

func content(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	blocks := []mcp.Content{
		&mcp.TextContent{Text: "text", Annotations: &mcp.Annotations{Audience: []mcp.Role{"user"}, Priority: 0.5}},
		&mcp.ImageContent{Data: []byte("image"), MIMEType: "image/png"},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: catalog.ReadmeURI, Text: "text"}},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: catalog.LogoURI, Blob: []byte("image")}},
	}
	if revision(req) >= catalog.AudioSince {
		blocks = append(blocks, &mcp.AudioContent{Data: []byte("audio"), MIMEType: "audio/wav"})
	}
	if revision(req) >= catalog.ResourceLinkSince {
		blocks = append(blocks, &mcp.ResourceLink{URI: catalog.ReadmeURI, Name: "readme"})
	}
	return &mcp.CallToolResult{Content: blocks}, nil
}

func progress(ctx context.Context, req *mcp.CallToolRequest, args catalog.ProgressArgs) (string, error) {
	token := req.Params.GetProgressToken()
	return catalog.RunProgress(args, token, func(done, total float64) error {
		return req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: done, Total: total})
	})
}

func logText(ctx context.Context, req *mcp.CallToolRequest, args catalog.TextArgs) (string, error) {
	handler := mcp.NewLoggingHandler(req.Session, &mcp.LoggingHandlerOptions{LoggerName: catalog.Name})
	logger := slog.New(handler).With("tool", req.Params.Name).WithGroup("call")
	for _, level := range []slog.Level{mcp.LevelDebug, mcp.LevelInfo, mcp.LevelError, mcp.LevelEmergency} {
		logger.Log(ctx, level, "logged", "text", args.Text)
	}
	return "logged", nil
}
