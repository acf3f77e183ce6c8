package app

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// media stands for the bytes of an image or a sound.
var media = base64.StdEncoding.EncodeToString([]byte("media"))

func tools() []server.ServerTool {
	return []server.ServerTool{
		plainTool(catalog.Echo, catalog.RunEcho),
		plainTool(catalog.Save, catalog.RunEcho),
		plainTool(catalog.Slow, catalog.RunSlow),
		plainTool(catalog.Wait, catalog.RunWait),
		plainTool(catalog.Large, catalog.RunLarge),
		plainTool(catalog.Fail, catalog.RunFail),
		plainTool(catalog.Route, catalog.RunRoute),
		plainTool(catalog.Log, logText),
		textTool(catalog.Sample, sample),
		textTool(catalog.Elicit, elicit),
		textTool(catalog.Roots, listRoots),
		plainTool(catalog.ChangeLists, changeLists),
		plainTool(catalog.ChangeSession, changeSession),
		textTool(catalog.Progress, progress),
		{Tool: define(catalog.Sort), Handler: mcp.NewStructuredToolHandler(sortValues)},
		{Tool: define(catalog.Content), Handler: content},
		{Tool: define(catalog.Reject), Handler: reject},
	}
}

func define(t catalog.Tool) mcp.Tool {
	tool := mcp.NewToolWithRawSchema(t.Name, t.Description, t.Input)
	tool.RawOutputSchema = t.Output
	tool.Annotations.ReadOnlyHint = mcp.ToBoolPtr(!t.Writes)
	return tool
}

// textTool makes a tool whose result is one text.
func textTool[A any](t catalog.Tool, run func(context.Context, mcp.CallToolRequest, A) (string, error)) server.ServerTool {
	handler := func(ctx context.Context, req mcp.CallToolRequest, args A) (*mcp.CallToolResult, error) {
		text, err := run(ctx, req, args)
		if err != nil {
			return failure(err), nil
		}
		return mcp.NewToolResultText(text), nil
	}
	return server.ServerTool{Tool: define(t), Handler: mcp.NewTypedToolHandler(handler)}
}

// plainTool makes a text tool that needs only its arguments.
func plainTool[A any](t catalog.Tool, run func(context.Context, A) (string, error)) server.ServerTool {
	return textTool(t, func(ctx context.Context, _ mcp.CallToolRequest, args A) (string, error) { return run(ctx, args) })
}

func sortValues(_ context.Context, _ mcp.CallToolRequest, args catalog.SortArgs) (catalog.Sorted, error) {
	return catalog.RunSort(args), nil
}

func reject(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return nil, errors.New("this tool rejects every call")
}

func content(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	blocks := []mcp.Content{
		mcp.NewTextContent("text"),
		mcp.NewImageContent(media, "image/png"),
		mcp.NewEmbeddedResource(mcp.TextResourceContents{URI: catalog.ReadmeURI, Text: "text"}),
		mcp.NewEmbeddedResource(mcp.BlobResourceContents{URI: catalog.LogoURI, Blob: media}),
	}
	if revision(ctx) >= catalog.AudioSince {
		blocks = append(blocks, mcp.NewAudioContent(media, "audio/wav"))
	}
	if revision(ctx) >= catalog.ResourceLinkSince {
		blocks = append(blocks, mcp.NewResourceLink(catalog.ReadmeURI, "readme", "The readme.", "text/plain"))
	}
	return &mcp.CallToolResult{Content: blocks}, nil
}

func progress(ctx context.Context, req mcp.CallToolRequest, args catalog.ProgressArgs) (string, error) {
	var token any
	if req.Params.Meta != nil {
		token = req.Params.Meta.ProgressToken
	}
	return catalog.RunProgress(args, token, func(done, total float64) error {
		params := map[string]any{"progressToken": token, "progress": done, "total": total}
		err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params)
		if errors.Is(err, server.ErrNotificationChannelBlocked) {
			return nil // a dropped report is no reason to fail the call
		}
		return err
	})
}

func logText(ctx context.Context, args catalog.TextArgs) (string, error) {
	for _, level := range []mcp.LoggingLevel{mcp.LoggingLevelDebug, mcp.LoggingLevelInfo, mcp.LoggingLevelError, mcp.LoggingLevelEmergency} {
		message := mcp.NewLoggingMessageNotification(level, catalog.Name, args.Text)
		if err := server.ServerFromContext(ctx).SendLogMessageToClient(ctx, message); err != nil {
			return "", err
		}
	}
	return "logged", nil
}
