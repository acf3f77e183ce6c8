//go:build !mcpgo_v0

package app

import (
	"context"
	"net/url"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/tracing"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

func clientOptions() []client.ClientOption {
	return []client.ClientOption{
		client.WithTracer(tracing.NoopTracer()),
		client.WithPropagator(tracing.NoopPropagator()),
		client.WithMetaPropagator(tracing.NoopMetaPropagator()),
		client.WithInvalidToolHandler(func(_ context.Context, tool mcp.Tool, err error) {
			quiet.Info("invalid tool", "name", tool.Name, "error", err)
		}),
	}
}

func clientCapabilities() mcp.ClientCapabilities {
	return mcp.ClientCapabilities{
		Sampling:    &mcp.SamplingCapability{Tools: &struct{}{}},
		Elicitation: &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}},
	}
}

func redeem(ctx context.Context, handler *transport.OAuthHandler, redirect url.Values, verifier string) error {
	return handler.ProcessAuthorizationCallback(ctx, redirect, verifier)
}

func logged(t transport.Interface) transport.Interface { return transport.NewLogging(t, quiet) }

// listen asks for the list changes that 2026-07-28 sends only on request.
func listen(ctx context.Context, c *client.Client) (stop func()) {
	filter := mcp.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true, ResourcesListChanged: true}
	stop, err := c.ListenAsync(ctx, filter, func(err error) { quiet.Info("listening", "error", err) })
	if err != nil { // an older revision, which sends them unasked
		return func() {}
	}
	return stop
}

func extendMethods(m session.Methods, c *client.Client) {
	m["server/discover"] = request(c.Discover)
	m["subscriptions/listen"] = session.Typed(session.Void(func(ctx context.Context, params *mcp.SubscriptionsListenParams) error {
		return c.Listen(ctx, params.Notifications)
	}))
	m["tasks/get"] = request(c.GetTask)
	m["tasks/result"] = request(c.TaskResult)
	m["tasks/cancel"] = request(c.CancelTask)
	m["tasks/list"] = session.List(request(c.ListTasksByPage), request(session.Collect("tasks", c.IterTasks)))
	m["skills/get"] = request(c.GetSkill)
	m["skills/list"] = session.List(request(c.ListSkillsByPage), request(session.Collect("skills", c.IterSkills)))

	// The SDK pages in two ways. Tools and resources keep the older one, so
	// that both are fuzzed.
	m["prompts/list"] = session.List(request(c.ListPromptsByPage), request(session.Collect("prompts", c.IterPrompts)))
	m["resources/templates/list"] = session.List(request(c.ListResourceTemplatesByPage),
		request(session.Collect("resourceTemplates", c.IterResourceTemplates)))
}
