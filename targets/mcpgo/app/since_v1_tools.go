//go:build !mcpgo_v0

package app

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

func extendServer(s *server.MCPServer, hooks *server.Hooks) {
	job := plainTool(catalog.Job, catalog.RunSlow)
	mcp.WithTaskSupport(mcp.TaskSupportOptional)(&job.Tool)
	task := define(catalog.Task)
	mcp.WithTaskSupport(mcp.TaskSupportRequired)(&task)

	s.AddTools(
		job,
		textTool(catalog.SampleWithTools, sampleWithTools),
		textTool(catalog.ElicitURL, elicitURL),
		plainTool(catalog.Touch, newSubscribers(hooks).touch),
		server.ServerTool{Tool: define(catalog.SignIn), Handler: signIn},
		server.ServerTool{Tool: define(catalog.Interview), Handler: interview},
	)
	s.AddTaskTool(task, runTask)
	// These show how a task fails, asks, reports progress and gives structured content.
	for _, t := range []catalog.Tool{catalog.Fail, catalog.Reject, catalog.Sample, catalog.Progress, catalog.Sort} {
		tool := *s.GetTool(t.Name)
		mcp.WithTaskSupport(mcp.TaskSupportOptional)(&tool.Tool)
		s.AddTools(tool)
	}
	s.AddPrompt(definePrompt(catalog.Interview.Name), interviewPrompt)
}

func runTask(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CreateTaskResult, error) {
	text, err := catalog.RunSlow(ctx, catalog.NoArgs{})
	if err != nil {
		return nil, err
	}
	return &mcp.CreateTaskResult{Content: []mcp.Content{mcp.NewTextContent(text)}}, nil
}

func sampleWithTools(ctx context.Context, req mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if c := capabilities(ctx).Sampling; c == nil || c.Tools == nil {
		return "", catalog.Lacks("sampling with tools")
	}
	params := samplingParams()
	params.Tools = []mcp.Tool{define(catalog.Echo)}
	return ask(ctx, req, server.ServerFromContext(ctx).RequestSampling, mcp.CreateMessageRequest{CreateMessageParams: params})
}

func hasPages(c mcp.ClientCapabilities) bool { return c.Elicitation != nil && c.Elicitation.URL != nil }

func pageParams() mcp.ElicitationParams {
	return mcp.ElicitationParams{Mode: mcp.ElicitationModeURL, Message: "Please sign in.", URL: catalog.SignInURL, ElicitationID: rand.Text()}
}

func elicitURL(ctx context.Context, req mcp.CallToolRequest, _ catalog.NoArgs) (string, error) {
	if !hasPages(capabilities(ctx)) {
		return "", catalog.Lacks("elicitation by URL")
	}
	return ask(ctx, req, visit, mcp.ElicitationRequest{Params: pageParams()})
}

func visit(ctx context.Context, req mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	s, session, page := server.ServerFromContext(ctx), server.ClientSessionFromContext(ctx), req.Params
	result, err := s.RequestURLElicitation(ctx, session, page.ElicitationID, page.URL, page.Message)
	if err == nil && result.Action == mcp.ElicitationResponseActionAccept {
		err = s.SendElicitationComplete(ctx, session, page.ElicitationID)
	}
	return result, err
}

func signIn(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	// The stateless revision dropped this error.
	if !hasPages(capabilities(ctx)) || server.IsModernRequest(ctx) {
		return failure(catalog.Lacks("signing in by URL")), nil
	}
	return nil, mcp.URLElicitationRequiredError{Elicitations: []mcp.ElicitationParams{pageParams()}}
}

// subscribers holds the ids of the sessions that subscribed to the readme. The
// SDK tracks only the subscriptions of 2026-07-28.
type subscribers struct{ ids sync.Map }

func newSubscribers(hooks *server.Hooks) *subscribers {
	s := new(subscribers)
	hooks.AddAfterSubscribe(func(ctx context.Context, _ any, req *mcp.SubscribeRequest, _ *mcp.EmptyResult) {
		if req.Params.URI == catalog.ReadmeURI {
			s.ids.Store(sessionID(ctx), true)
		}
	})
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, req *mcp.UnsubscribeRequest, _ *mcp.EmptyResult) {
		if req.Params.URI == catalog.ReadmeURI {
			s.ids.Delete(sessionID(ctx))
		}
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) { s.ids.Delete(session.SessionID()) })
	return s
}

func (s *subscribers) touch(ctx context.Context, _ catalog.NoArgs) (string, error) {
	mcpServer, params := server.ServerFromContext(ctx), map[string]any{"uri": catalog.ReadmeURI}
	if server.IsModernRequest(ctx) {
		mcpServer.SendNotificationToAllClients(mcp.MethodNotificationResourceUpdated, params)
		return "touched", nil
	}
	for id := range s.ids.Range {
		// One subscriber that is gone or behind must not fail the call.
		_ = mcpServer.SendNotificationToSpecificClient(id.(string), mcp.MethodNotificationResourceUpdated, params)
	}
	return "touched", nil
}
