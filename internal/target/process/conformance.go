package process

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// conformanceEnv returns the variables by which MCP's conformance suite tells a client what to do.
// Those that the user has set keep their values.
// The scenario is the suite's plainest sign-in, which is what the peer serves.
func conformanceEnv(given []string, rev schema.Revision) (env []string) {
	const prefix = "MCP_CONFORMANCE_"
	given = slices.Concat(os.Environ(), given)
	set := func(name, otherwise string) (value string) {
		for _, entry := range given {
			if rest, ok := strings.CutPrefix(entry, prefix+name+"="); ok {
				value = rest
			}
		}
		value = cmp.Or(value, otherwise)
		env = append(env, prefix+name+"="+value)
		return value
	}
	set("PROTOCOL_VERSION", string(rev))
	scenario := set("SCENARIO", "auth/metadata-default")
	context := map[string]string{"name": scenario}
	if scenario == "auth/pre-registration" || scenario == "auth/client-credentials-basic" {
		context["client_id"], context["client_secret"] = "mcpfuzz-client", "mcpfuzz-secret"
	}
	text, _ := json.Marshal(context) // strings always encode
	set("CONTEXT", string(text))
	return env
}
