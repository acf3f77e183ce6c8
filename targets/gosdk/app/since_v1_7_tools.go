//go:build !sdk_v1_1

package app

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

func extendServer(s *mcp.Server) {
	addTextTool(s, catalog.SampleWithTools, sampleWithTools)
	addTextTool(s, catalog.ElicitURL, elicitURL)
	addTextTool(s, catalog.SignIn, signIn)
	s.AddTool(define(catalog.Interview), interview)
	s.AddPrompt(definePrompt(catalog.Interview.Name), interviewPrompt)
	s.AddResource(&mcp.Resource{URI: "demo://docs/interview", Name: catalog.Interview.Name}, interviewResource)
	if err := mcp.AddReceivingCustomMethod(s, "example/echo", customEcho); err != nil {
		panic(fmt.Sprintf("adding a custom method: %v", err))
	}
}

type echoParams struct{ mcp.ParamsBase }

type echoResult struct{ mcp.ResultBase }

func customEcho(context.Context, *mcp.ServerSession, *echoParams) (*echoResult, error) {
	return &echoResult{}, nil
}

func sampleWithTools(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if c := capabilities(req).Sampling; c == nil || c.Tools == nil {
		return "", catalog.Lacks("sampling with tools")
	}
	question := []mcp.Content{&mcp.TextContent{Text: catalog.Question}}
	use := &mcp.ToolUseContent{ID: "1", Name: catalog.Echo.Name, Input: map[string]any{"text": catalog.Question}}
	return ask(ctx, req, req.Session.CreateMessageWithTools, &mcp.CreateMessageWithToolsParams{
		Messages: []*mcp.SamplingMessageV2{
			{Role: "user", Content: question},
			{Role: "assistant", Content: []mcp.Content{&mcp.TextContent{Text: "Let me check."}, use}},
			{Role: "user", Content: []mcp.Content{&mcp.ToolResultContent{ToolUseID: use.ID, Content: question}}},
		},
		MaxTokens:  16,
		Tools:      []*mcp.Tool{define(catalog.Echo)},
		ToolChoice: &mcp.ToolChoice{Mode: "auto"},
	})
}

func pageParams() *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "url", Message: "Please sign in.", URL: catalog.SignInURL, ElicitationID: rand.Text()}
}

func elicitURL(ctx context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if !hasPages(capabilities(req)) {
		return "", catalog.Lacks("elicitation by URL")
	}
	visit := func(ctx context.Context, page *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		result, err := req.Session.Elicit(ctx, page)
		if err == nil && result.Action == "accept" {
			err = completeElicitation(ctx, req.Session, page.ElicitationID)
		}
		return result, err
	}
	return ask(ctx, req, visit, pageParams())
}

func signIn(_ context.Context, req *mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	// The stateless revision dropped this error.
	if !hasPages(capabilities(req)) || revision(req) >= catalog.StatelessSince {
		return "", catalog.Lacks("signing in by URL")
	}
	return "", mcp.URLElicitationRequiredError([]*mcp.ElicitParams{pageParams()})
}

// addPolling adds a tool that only a server with an event store can offer.
func addPolling(s *mcp.Server) { addTextTool(s, catalog.Poll, poll) }

func poll(ctx context.Context, req *mcp.CallToolRequest, args catalog.NoArgs) (string, error) {
	// Only in this revision can a client pick up a stream that the server closed.
	if req.Extra != nil && req.Extra.CloseSSEStream != nil && revision(req) == "2025-11-25" {
		req.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 100 * time.Millisecond})
	}
	return catalog.RunSlow(ctx, args)
}
