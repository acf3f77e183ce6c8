package process

import (
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestConformanceEnv(t *testing.T) {
	for _, test := range []struct{ given, want []string }{
		{nil, []string{
			"MCP_CONFORMANCE_PROTOCOL_VERSION=2025-06-18", "MCP_CONFORMANCE_SCENARIO=auth/metadata-default",
			`MCP_CONFORMANCE_CONTEXT={"name":"auth/metadata-default"}`,
		}},
		{[]string{"MCP_CONFORMANCE_SCENARIO=auth/pre-registration"}, []string{
			"MCP_CONFORMANCE_PROTOCOL_VERSION=2025-06-18", "MCP_CONFORMANCE_SCENARIO=auth/pre-registration",
			`MCP_CONFORMANCE_CONTEXT={"client_id":"mcpfuzz-client","client_secret":"mcpfuzz-secret","name":"auth/pre-registration"}`,
		}},
	} {
		if got := conformanceEnv(test.given, schema.Rev20250618); !slices.Equal(got, test.want) {
			t.Errorf("with %q: got %q, want %q", test.given, got, test.want)
		}
	}
}
