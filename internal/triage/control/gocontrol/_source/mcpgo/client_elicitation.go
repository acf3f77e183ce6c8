// Needs client: func WithElicitationHandler(

package main

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

func init() { handlers = append(handlers, client.WithElicitationHandler(answers{})) }

// Elicit decodes its result, whose fields differ between releases.
func (answers) Elicit(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	result := new(mcp.ElicitationResult)
	return result, json.Unmarshal([]byte(`{"action":"decline"}`), result)
}
