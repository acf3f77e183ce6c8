package pass

import (
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// questions asks a client for each thing that it may offer, in each mode.
func (f *featureCases) questions() {
	const (
		form     = `"message":"name?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}`
		withTool = `{"messages":[{"role":"user","content":{"type":"text","text":"hello"}}],"maxTokens":100,` +
			`"tools":[{"name":"echo","inputSchema":{"type":"object"}}],"toolChoice":{"mode":%q}}`
	)
	const elicit, sample, finish = "elicitation/create", "sampling/createMessage", "reply tools/call"
	required, none := fmt.Sprintf(withTool, "required"), fmt.Sprintf(withTool, "none")

	// A question that the client did not declare for releases it from the later ones, so the likeliest comes first.
	f.write(handshakeEra, "send "+elicit+" {"+form+"}", "send "+elicit+` {"mode":"form",`+form+"}")
	f.write(handshakeEra, "send roots/list", "send "+sample, "send "+sample+" "+required, "send "+sample+" "+none)
	f.write(handshakeEra, "send "+elicit+` {"mode":"url","message":"sign in","elicitationId":"e1","url":"$elicitation-url"}`,
		"wait for=100ms")
	f.write(handshakeEra, `send notifications/elicitation/complete {"elicitationId":"unknown"}`)

	ask := func(method, params string) string {
		return fmt.Sprintf(`%s {"resultType":"input_required","inputRequests":{"a":{"method":%q,"params":%s}},"requestState":"$tag"}`,
			finish, method, params)
	}
	f.write(statelessEra, ask(elicit, "{"+form+"}"), ask(elicit, `{"mode":"form",`+form+"}"), finish, "call prompts/get", "call tools/call")
	f.write(statelessEra, finish+" ask=roots", finish+" ask=sampling", ask(sample, required), ask(sample, none))
	f.write(statelessEra, ask(elicit, `{"mode":"url","message":"sign in","url":"$elicitation-url"}`), "wait for=100ms")
}

// listing answers every tools/list with some tools, which a client may keep.
func listing(tools string) string {
	return `reply tools/list forever {"tools":[` + tools + `],"ttlMs":60000,"cacheScope":"public"}`
}

// outputSchemas lists tools whose output a client may check, and calls them.
func (f *featureCases) outputSchemas() {
	tool := func(name, members string) string {
		return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"outputSchema":{"type":"object",%s}}`, name, members)
	}
	const pair = `"properties":{"pair":{"type":"array","prefixItems":[{"type":"string"},{"type":"integer"}],"items":false}}`
	const fits, misfits = `reply tools/call {"content":[],"structuredContent":{"pair":["a",1]}}`,
		`reply tools/call {"content":[],"structuredContent":{"pair":0}}`
	for _, rev := range []schema.Revision{handshakeEra, statelessEra} {
		f.write(rev, listing(tool("echo", `"properties":{"pair":{"$ref":"$schema-url"}}`)), fits, "wait for=100ms")
		f.write(rev, listing(tool("echo", pair)), fits)
		f.write(rev, listing(tool("echo", pair)+","+tool("other", `"$schema":"https://mcpfuzz.invalid/dialect"`)), misfits,
			`call tools/call {"name":"other"}`, fits)
	}
}

// caches lets a client keep results, and then asks it for others.
func (f *featureCases) caches() {
	const keep = " set=result/ttlMs=60000"
	f.write(statelessEra, "reply resources/read"+keep, `call resources/read {"uri":"test://mcpfuzz.invalid/other"}`,
		`call tools/list {"cursor":"first"}`, "reply tools/list"+keep, "reply tools/list"+keep, `call tools/list {"cursor":"other"}`,
		"call tools/call", "call resources/read")
	f.write(statelessEra, "reply resources/read ask=state", "reply resources/read"+keep, "call resources/read")
	if f.p.Transport != profile.HTTP {
		return
	}
	if f.p.SignIn != "" { // a step-up gives the client another token
		f.write(statelessEra, "reply "+testcase.OAuthChallenge, "reply resources/read"+keep, "reply "+testcase.OAuthStepUp,
			"call tools/call", "call resources/read")
	}
	f.write(statelessEra, "reply tools/list"+keep,
		`call tools/call {"name":"echo","arguments":{"region":"west","count":-7,"more":{"dry":true}}}`,
		`call tools/call {"name":"echo","arguments":{"region":" é\n✓"}}`,
		`call tools/call {"name":"echo","arguments":{"region":"=?base64?d2VzdA==?=","count":null}}`)
	annotated := func(name, properties string) string {
		return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object","properties":%s}}`, name, properties)
	}
	f.write(statelessEra, listing(
		annotated("echo", `{}`)+","+
			annotated("empty", `{"a":{"type":"string","x-mcp-header":""}}`)+","+
			annotated("spaced", `{"a":{"type":"string","x-mcp-header":"A B"}}`)+","+
			annotated("twice", `{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}`)+","+
			annotated("number", `{"a":{"type":"number","x-mcp-header":"A"}}`)+","+
			annotated("listed", `{"a":{"type":"array","items":{"type":"string","x-mcp-header":"A"}}}`)))
}

func (f *featureCases) clientProtocol() {
	f.write(handshakeEra, "reply initialize set=result/capabilities={}")
	f.write(statelessEra, `reply tools/call set=result/resultType="other"`, "reply tools/call drop=result/resultType")
	if f.p.Transport == profile.Stdio {
		f.write(statelessEra, "call tools/call hold", "cancel", "wait for=100ms")
		f.write(statelessEra, "reply server/discover error=-32602")
	}
}
