package rules_test

import (
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// ofSubscription is a notification of the listen request with the id 7.
func ofSubscription(method string) string {
	return fixture.Message("", method, `{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}`)
}

const listenForTools = `send subscriptions/listen id=7 {"notifications":{"toolsListChanged":true}}`

func modernPairs() []pair {
	get := scenario{stdio, rev20260728, "send prompts/get"}
	listen, noCaps := scenario{stdio, rev20260728, listenForTools}, `send tools/call nocaps {"name":"ask"}`
	delivers := func(frame string) server { return says(follow(acknowledged, frame)) }
	ordinary := delivers(ofSubscription(toolsChanged))
	cancel := func(id string) string { return fixture.Message("", cancelled, `{"requestId":`+id+"}") }
	answersPing := client{Hooks: fixture.Hooks{Rewrite: follow("prompts/list", fixture.Response("1", "{}", nil))}}
	reusesIDInRetry := clientSays(replace("tools/call", `"id":3`, `"id":2`))
	const onlyState = `{"resultType":"input_required","requestState":"s"}`
	modernOnly := func(s server) server {
		s.Revisions = []schema.Revision{rev20260728}
		return s
	}
	const noCapabilities, oldVersion = "send tools/list drop=" + metaPath + "clientCapabilities", "send tools/list set=" + metaPath + `protocolVersion="2001-01-01"`
	return []pair{
		{"no-server-request", get, says(prepend("prompts/get", fixture.Message("1", "roots/list", ""))), server{}},
		{"no-client-response", scenario{stdio, rev20260728, "call prompts/list"}, answersPing, client{}},
		{"request-meta", scenario{stdio, rev20260728, "call prompts/list"}, clientSays(set("prompts/list", metaPath+"clientCapabilities", "")),
			clientSays(set("prompts/list", metaPath+"clientCapabilities", "{}"))},
		{"result-type", get, says(set("prompts/get", "result/resultType", "")), server{}},
		{"result-type", get, says(set("prompts/get", "result/resultType", `"other"`)), withExtension(set("prompts/get", "result/resultType", `"other"`))},
		{"cache-hints", scenario{stdio, rev20260728, "send tools/list"}, says(set("tools/list", "result/ttlMs", "-1")), says(set("tools/list", "result/ttlMs", "60000"))},
		{"error-code-reserved", get, failsWith("prompts/get", -32023), failsWith("prompts/get", -32019)},
		{"error-code-reserved", get, failsWith("prompts/get", -32002), failsWith("prompts/get", -32100)},
		{"log-opt-in", scenario{streamable, rev20260728, "send tools/call set=" + metaPath + `logLevel="debug"; send prompts/get`}, says(prepend("prompts/get", logMessage)), server{}},
		{"server-cancel-listen", listen, delivers(cancel("1")), delivers(cancel("7"))},
		{"listen-tagged", listen, delivers(fixture.Message("", toolsChanged, "")), ordinary},
		{"listen-ack-first", listen, says(prepend(acknowledged, ofSubscription(toolsChanged))), ordinary},
		{"listen-filter", listen, delivers(ofSubscription("notifications/prompts/list_changed")), ordinary},
		{"input-required-where", scenario{stdio, rev20260728, "send prompts/list; send prompts/get"}, returns("prompts/list", onlyState), returns("prompts/get", onlyState)},
		{"input-required-content", get, returns("prompts/get", `{"resultType":"input_required"}`), returns("prompts/get", onlyState)},
		{"input-required-declared", scenario{stdio, rev20260728, "send tools/call set=" + metaPath + `clientCapabilities={"sampling":{}} {"name":"ask"}`},
			says(replace("tools/call", sampling, "roots/list")), server{}},
		{"input-retry", scenario{stdio, rev20260728, "reply tools/call ask=state"}, clientSays(set("tools/call", "params/requestState", "")), client{}},
		{"input-retry", scenario{stdio, rev20260728, "reply tools/call ask=state"}, reusesIDInRetry, client{}},
		{"discover-reply", scenario{stdio, rev20260728, "send server/discover id=7"}, says(only("server/discover", func(frame string) string {
			if dropping(`"id":7`)(frame) == "" {
				return fixture.Response("7", "", fixture.ErrNoReply)
			}
			return frame
		})), server{}},
		{"meta-missing-rejected", scenario{stdio, rev20260728, noCapabilities}, says(replace("tools/list", "-32602", "-32600")), server{}},
		{"meta-missing-rejected", scenario{streamable, rev20260728, noCapabilities}, status("POST", 400, 200), server{}},
		{"version-unsupported", scenario{stdio, rev20260728, oldVersion}, receives(swapping("2001-01-01", string(rev20260728))), server{}},
		{"version-unsupported", scenario{streamable, rev20260728, oldVersion}, says(set("tools/list", "error/data/supported", "[]")), server{}},
		{"capability-error", scenario{stdio, rev20260728, noCaps}, says(set("tools/call", "error/data", "")), server{}},
		{"capability-error", scenario{streamable, rev20260728, noCaps}, status("POST", 400, 200), server{}},

		{"unknown-method-404", scenario{streamable, rev20260728, "send unknown/method"}, status("POST", 404, 200), server{}},
		{"header-mismatch", scenario{streamable, rev20260728, "send tools/list header=Mcp-Method:other"}, mends("Mcp-Method", "other", "tools/list"), server{}},
		{"header-mismatch", scenario{streamable, rev20260728, `send tools/call header=Mcp-Param:other {"name":"echo","arguments":{"region":"west"}}`},
			mends("Mcp-Param-Region", "other", "west"), server{}},
		{"old-verbs-405", scenario{streamable, rev20260728, "listen"}, modernOnly(status("GET", 405, 400)), modernOnly(server{})},
		{"headers-mirror-body", scenario{streamable, rev20260728, "call tools/call"}, requestHeader("Mcp-Name", "other"), requestHeader("Mcp-Name", "=?base64?ZWNobw==?=")},
	}
}

// withExtension is a server that advertises an extension.
func withExtension(rewrite fixture.Rewrite) server {
	advertise := set("server/discover", "result/capabilities/extensions", `{"invalid.example/other":{}}`)
	return says(func(method, frame string) string { return rewrite(method, advertise(method, frame)) })
}
