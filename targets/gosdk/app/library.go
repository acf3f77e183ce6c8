package app

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// addLibrary adds the prompts, resources and templates.
func addLibrary(s *mcp.Server) {
	for _, topic := range catalog.Topics {
		s.AddPrompt(definePrompt(topic), explain)
		s.AddResource(&mcp.Resource{URI: catalog.NoteURI(topic), Name: topic}, readNote)
	}
	s.AddResource(&mcp.Resource{URI: catalog.ReadmeURI, Name: "readme", MIMEType: "text/plain"}, readText)
	s.AddResource(&mcp.Resource{URI: catalog.LogoURI, Name: "logo", MIMEType: "image/png"}, readBlob)
	s.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: catalog.NoteTemplate, Name: "note"}, readNote)
}

func changeLists(s *mcp.Server, remove bool) {
	name := catalog.Extra.Name
	if remove {
		s.RemoveTools(name)
		s.RemovePrompts(name)
		s.RemoveResources(catalog.ExtraURI)
		s.RemoveResourceTemplates(catalog.ExtraTemplate)
		return
	}
	addPlainTool(s, catalog.Extra, catalog.RunEcho)
	s.AddPrompt(definePrompt(name), explain)
	s.AddResource(&mcp.Resource{URI: catalog.ExtraURI, Name: name}, readText)
	s.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: catalog.ExtraTemplate, Name: name}, readText)
}

func definePrompt(name string) *mcp.Prompt {
	return &mcp.Prompt{Name: name, Arguments: []*mcp.PromptArgument{{Name: "topic", Required: true}, {Name: "tone"}}}
}

func explain(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{
		{Role: "user", Content: &mcp.TextContent{Text: "Explain " + req.Params.Arguments["topic"]}},
		{Role: "assistant", Content: &mcp.ImageContent{Data: []byte("image"), MIMEType: "image/png"}},
	}}, nil
}

func readText(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	// The SDK fills in the URI and the MIME type.
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "text"}}}, nil
}

func readBlob(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Blob: []byte("image")}}}, nil
}

func readNote(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	if !slices.Contains(catalog.Topics, path.Base(req.Params.URI)) {
		return nil, mcp.ResourceNotFoundError(req.Params.URI)
	}
	return readText(ctx, req)
}

// checkURI decides whether a resource can be subscribed to.
func checkURI(uri string) error {
	if !strings.HasPrefix(uri, "demo://") {
		return mcp.ResourceNotFoundError(uri)
	}
	return nil
}

func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	quiet.Debug("completing", "ref", req.Params.Ref.Type) // the SDK is to reject a request without one
	values := catalog.Complete(req.Params.Argument.Value)
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values, Total: len(values)}}, nil
}
