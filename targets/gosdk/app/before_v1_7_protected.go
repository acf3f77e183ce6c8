//go:build sdk_v1_1

package app

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// BindsSessions is false, since a token has no user in v1.1.0.
const BindsSessions = false

func ofUser(_ string, info *auth.TokenInfo) *auth.TokenInfo { return info }

func resourceMetadata() http.Handler { return http.HandlerFunc(catalog.ServeMetadata) }
