package app

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// Templates are parsed once, since servers are built once per case.
var (
	noteTemplate  = mcp.NewResourceTemplate(catalog.NoteTemplate, "note")
	extraTemplate = mcp.NewResourceTemplate(catalog.ExtraTemplate, catalog.Extra.Name)
	extraResource = mcp.NewResource(catalog.ExtraURI, catalog.Extra.Name)
)

// addLibrary adds the prompts, resources and templates.
func addLibrary(s *server.MCPServer) {
	for _, topic := range catalog.Topics {
		s.AddPrompt(definePrompt(topic), explain)
		s.AddResource(mcp.NewResource(catalog.NoteURI(topic), topic), readNote)
	}
	s.AddResource(mcp.NewResource(catalog.ReadmeURI, "readme", mcp.WithMIMEType("text/plain")), readText)
	s.AddResource(mcp.NewResource(catalog.LogoURI, "logo", mcp.WithMIMEType("image/png")), readBlob)
	s.AddResourceTemplate(noteTemplate, readNote)
}

func changeLists(ctx context.Context, args catalog.ChangeArgs) (string, error) {
	s := server.ServerFromContext(ctx)
	if args.Remove {
		s.DeleteTools(catalog.Extra.Name)
		s.DeletePrompts(catalog.Extra.Name)
		s.DeleteResources(catalog.ExtraURI)
		s.SetResourceTemplates(server.ServerResourceTemplate{Template: noteTemplate, Handler: readNote})
		return "removed", nil
	}
	s.AddTools(plainTool(catalog.Extra, catalog.RunEcho))
	s.AddPrompt(definePrompt(catalog.Extra.Name), explain)
	s.AddResource(extraResource, readText)
	s.AddResourceTemplate(extraTemplate, readText)
	return "added", nil
}

func changeSession(ctx context.Context, args catalog.ChangeArgs) (string, error) {
	s, id := server.ServerFromContext(ctx), sessionID(ctx)
	if args.Remove {
		return "removed", errors.Join(
			s.DeleteSessionTools(id, catalog.Extra.Name),
			s.DeleteSessionResources(id, catalog.ExtraURI),
			s.DeleteSessionResourceTemplates(id, catalog.ExtraTemplate))
	}
	return "added", errors.Join(
		s.AddSessionTools(id, plainTool(catalog.Extra, catalog.RunEcho)),
		s.AddSessionResource(id, extraResource, readText),
		s.AddSessionResourceTemplate(id, extraTemplate, readText))
}

func sessionID(ctx context.Context) string {
	if session := server.ClientSessionFromContext(ctx); session != nil {
		return session.SessionID()
	}
	return ""
}

func definePrompt(name string) mcp.Prompt {
	return mcp.NewPrompt(name, mcp.WithArgument("topic", mcp.RequiredArgument()), mcp.WithArgument("tone"))
}

func explain(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	return mcp.NewGetPromptResult("", []mcp.PromptMessage{
		mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent("Explain "+req.Params.Arguments["topic"])),
		mcp.NewPromptMessage(mcp.RoleAssistant, mcp.NewImageContent(media, "image/png")),
	}), nil
}

func readText(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, Text: "text"}}, nil
}

func readBlob(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return []mcp.ResourceContents{mcp.BlobResourceContents{URI: req.Params.URI, Blob: media}}, nil
}

func readNote(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	if !slices.Contains(catalog.Topics, path.Base(req.Params.URI)) {
		return nil, fmt.Errorf("no such note: %w", server.ErrResourceNotFound)
	}
	return readText(ctx, req)
}
