//go:build !sdk_v1_1

package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// ask gets one answer from the client: with a request where the revision lets
// servers send those, and otherwise by having the client repeat its call.
func ask[P mcp.InputRequest, R any](
	ctx context.Context, req *mcp.CallToolRequest, send func(context.Context, P) (R, error), params P,
) (string, error) {
	if revision(req) < catalog.StatelessSince {
		return catalog.Describe(send(ctx, params))
	}
	if answer, ok := req.Params.InputResponses["answer"]; ok {
		return catalog.Describe(answer, nil)
	}
	return "", inputRequired{"answer": params}
}

// inputRequired ends a text tool's round.
type inputRequired mcp.InputRequestMap

func (inputRequired) Error() string { return "input required" }

// failure turns the error of a text tool into the outcome of its call.
func failure(err error) (*mcp.CallToolResult, error) {
	var requests inputRequired
	if errors.As(err, &requests) {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap(requests)}, nil
	}
	return nil, err
}

// interview asks for a form, then for whatever else the client can give. On
// older revisions the SDK turns the rounds into requests to the client.
func interview(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	client := capabilities(req)
	if !hasForms(client) {
		return needForms(req)
	}
	if req.Params.RequestState == "" {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"form": formParams()}, RequestState: "form"}, nil
	}
	more := mcp.InputRequestMap{}
	if client.Sampling != nil {
		more["reply"] = samplingParams()
	}
	if hasRoots(client) {
		more["roots"] = &mcp.ListRootsParams{}
	}
	if req.Params.RequestState == "form" && len(more) > 0 {
		return &mcp.CallToolResult{InputRequests: more, RequestState: "more"}, nil
	}
	return textResult(fmt.Sprint(len(req.Params.InputResponses), " answers")), nil
}

// needForms refuses a call, with the error code for it where there is one.
func needForms(req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	err := catalog.Lacks("forms")
	if revision(req) < catalog.StatelessSince {
		result := new(mcp.CallToolResult)
		result.SetError(err)
		return result, nil
	}
	return nil, &jsonrpc.Error{
		Code:    mcp.CodeMissingRequiredClientCapabilities,
		Message: err.Error(),
		Data:    json.RawMessage(`{"requiredCapabilities":{"elicitation":{"form":{}}}}`),
	}
}

func interviewPrompt(ctx context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	if req.Params.RequestState == "" && hasForms(capabilities(req)) {
		return &mcp.GetPromptResult{InputRequests: mcp.InputRequestMap{"form": formParams()}, RequestState: "form"}, nil
	}
	return explain(ctx, req)
}

func interviewResource(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	if req.Params.RequestState == "" && hasForms(capabilities(req)) {
		return &mcp.ReadResourceResult{InputRequests: mcp.InputRequestMap{"form": formParams()}, RequestState: "form"}, nil
	}
	return readText(ctx, req)
}
