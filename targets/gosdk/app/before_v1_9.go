//go:build sdk_v1_1 || sdk_v1_7

package app

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

func allowCaching(*mcp.ServerOptions)                                       {}
func observeRequests(*mcp.StreamableHTTPOptions)                            {}
func completeElicitation(context.Context, *mcp.ServerSession, string) error { return nil }
func addDiscover(session.Methods, *mcp.ClientSession)                       {}
func addSessionNotices(*mcp.Server)                                         {}
