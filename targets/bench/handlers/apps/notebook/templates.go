package main

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const pageSize = 3

var templates = map[string]string{
	"decision": "## Options\n\n## Choice\n",
	"incident": "## Impact\n\n## Cause\n",
	"journal":  "## Today\n\n## Tomorrow\n",
	"meeting":  "## Present\n\n## Actions\n",
	"reading":  "## Source\n\n## Quotes\n",
	"recipe":   "## Ingredients\n\n## Steps\n",
	"trip":     "## Route\n\n## Packing\n",
}

func addTemplates(s *mcp.Server) {
	for name, body := range templates {
		r := &mcp.Resource{URI: "notebook://templates/" + name, Name: name, Description: "A note outline.", MIMEType: "text/markdown"}
		s.AddResource(r, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.URI, MIMEType: r.MIMEType, Text: body}}}, nil
		})
	}
	s.AddReceivingMiddleware(pageResources)
}

// pageResources pages this one list; the SDK's page size would apply to tools too. A cursor is the last name of the page before.
func pageResources(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var cursor string
		if params, ok := req.GetParams().(*mcp.ListResourcesParams); ok && params != nil {
			cursor, params.Cursor = params.Cursor, ""
		}
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListResourcesResult)
		if err != nil || !ok {
			return result, err
		}
		if cursor != "" {
			last := slices.IndexFunc(list.Resources, func(r *mcp.Resource) bool { return r.Name == cursor })
			if last < 0 {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown cursor"}
			}
			if bug("pages") {
				list.Resources = list.Resources[last:]
			} else {
				list.Resources = list.Resources[last+1:]
			}
		}
		if len(list.Resources) > pageSize {
			list.Resources, list.NextCursor = list.Resources[:pageSize], list.Resources[pageSize-1].Name
		}
		return list, nil
	}
}
