//go:build !mcpgo_v0

package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// ask gets one answer from the client: with a request where the revision lets
// servers send those, and otherwise by having the client repeat its call.
func ask[Q, R any](ctx context.Context, call mcp.CallToolRequest, send func(context.Context, Q) (R, error), request Q) (string, error) {
	if !server.IsModernRequest(ctx) {
		return catalog.Describe(send(ctx, request))
	}
	if answer, ok := server.InputResponse(call.Params.InputResponses, "answer"); ok {
		return catalog.Describe(answer, nil)
	}
	round := server.NewInputRequestBuilder("")
	switch request := any(request).(type) {
	case mcp.CreateMessageRequest:
		round.Sample("answer", request.CreateMessageParams)
	case mcp.ElicitationRequest:
		round.Elicit("answer", request.Params)
	case mcp.ListRootsRequest:
		round.Roots("answer")
	}
	return "", inputRequired{round}
}

// inputRequired ends a text tool's round.
type inputRequired struct{ round *server.InputRequestBuilder }

func (inputRequired) Error() string { return "input required" }

// failure turns the error of a text tool into the result of its call.
func failure(err error) *mcp.CallToolResult {
	var required inputRequired
	if errors.As(err, &required) {
		return required.round.ToolResult()
	}
	return mcp.NewToolResultError(err.Error())
}

// interview asks for a form, then for whatever else the client can give. On
// older revisions the SDK turns the rounds into requests to the client.
func interview(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	client := capabilities(ctx)
	switch {
	case !hasForms(client) && server.IsModernRequest(ctx):
		return nil, mcp.MissingRequiredClientCapabilityError{Capability: "elicitation"}
	case !hasForms(client):
		return failure(catalog.Lacks("forms")), nil
	case req.Params.RequestState == "":
		return askForForm().ToolResult(), nil
	case req.Params.RequestState == "form" && client.Sampling != nil && client.Roots != nil:
		return server.NewInputRequestBuilder("more").Sample("reply", samplingParams()).Roots("roots").ToolResult(), nil
	}
	given := req.Params.InputResponses
	return mcp.NewToolResultText(fmt.Sprintf("form: %t, reply: %t, roots: %t",
		server.ElicitationResponse(given, "form") != nil,
		server.SamplingResponse(given, "reply") != nil,
		server.RootsResponse(given, "roots") != nil)), nil
}

func interviewPrompt(ctx context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	if req.Params.RequestState == "" && hasForms(capabilities(ctx)) {
		return askForForm().PromptResult(), nil
	}
	return explain(ctx, req)
}

func askForForm() *server.InputRequestBuilder {
	return server.NewInputRequestBuilder("form").Elicit("form", formParams())
}
