package main

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A bug is a known fault of a released SDK. Nothing here, or in its reference case
// under testdata, is ever given to a campaign.
type bug struct {
	id, what string
	// link is the report of a public bug.
	link string
	in   []release
	// targets are the fuzz functions that have the bug; its reference case is for the first.
	targets []string
	// open bugs are still in the newest release, so there is no fixed one to compare with.
	open bool
	// ruleStays is set if the fixed release breaks the same rule in a milder way, so that only the cause is compared.
	ruleStays bool
	// oneFrame marks a panic that a single message sets off.
	oneFrame bool
	cause    matcher
}

func (b bug) isIn(r release) bool {
	return slices.ContainsFunc(b.in, func(other release) bool { return other.name == r.name })
}

func (b bug) matches(e evidence) bool {
	return e.Level.AtLeast(finding.Warning) && slices.Contains(b.targets, e.Target) && b.cause(e)
}

var (
	stdioServer   = []string{"FuzzStdioServer"}
	sseServer     = []string{"FuzzSSEServer"}
	sessionServer = []string{"FuzzHTTPServer", "FuzzHTTPServerJSON"}
	httpServer    = append(slices.Clip(sessionServer), "FuzzHTTPServerStateless")
	stdioClient   = []string{"FuzzStdioClient"}
	sseClient     = []string{"FuzzSSEClient"}
	httpClient    = []string{"FuzzHTTPClient"}
	anyClient     = slices.Concat(stdioClient, httpClient, sseClient)

	v11, v17, v11v17, v043 = []release{goSDK11}, []release{goSDK17}, []release{goSDK11, goSDK17}, []release{mcpGo43}
)

// Rules under which a request or a session can be seen to die.
var (
	unanswered = rule("request-answered", "exchange-hang", "session-dead")
	ended      = rule("session-lost", "session-closed")
)

var bugs = []bug{
	{
		id: "G03", what: "A request that reuses a running call's id takes its result, and the call's POST never ends",
		in: v11, targets: sessionServer,
		cause: every(unanswered, word("reused-id"), step(` id=`)),
	},
	{
		id: "G04", what: "A notification in a batch holds back the batch's replies, or ends the session", in: v11v17, targets: stdioServer,
		cause: every(either(unanswered, rule("session-lost")), word("batch"),
			either(step(`^send notifications/`), step(`^send `, ` id=none`), step(`^cancel`))),
	},
	{
		id: "G05", what: "A line that ends in CR LF stops the server", in: v11, targets: stdioServer,
		cause: every(rule("same-meaning", "session-lost"), word("enc:crlf"), not(word("enc:trailing"))),
	},
	{
		id: "G06", what: "Deeply nested JSON is not answered, or overflows the stack", in: v17, targets: httpServer,
		cause: either(
			every(rule("spin", "crash"), frame("segmentio/encoding/json.decoder.parse")),
			every(unanswered, word("grow:deep|oversize"), step(`grow=deep:\d{5}`)),
		),
	},
	{
		id: "G08", what: "Each `server/discover` to a handler with sessions leaves a session behind", in: v17, targets: sessionServer,
		cause: every(rule("goroutine-leak"), word(`mcp\.\(\*streamableServerConn\)\.Read`), step(`server/discover`)),
	},
	{
		id: "G09", what: "A session cannot be ended while a tool waits for the client",
		in: v11v17, targets: slices.Concat(sessionServer, sseServer), open: true,
		cause: either(every(rule("shutdown-hang"), word("awaiting-reply")), every(rule("goroutine-leak"), word(`.*AsyncCall\)\.Await`))),
	},
	{
		id: "G10", what: "A line that is no message stops the server, with no error reply", in: v11v17, targets: stdioServer, open: true,
		cause: every(rule("session-closed"), word("junk")),
	},
	{
		id: "G11", what: "An elicitation without params panics", in: v11v17, targets: anyClient, oneFrame: true,
		cause: nilIn("mcp.(*Client).elicit"),
	},
	{
		id: "G12", what: "An elicitation-complete notice without params panics", in: v17, targets: anyClient, oneFrame: true,
		cause: nilIn("mcp.(*Client).callElicitationCompleteHandler"),
	},
	{
		id: "G14", what: "A null in a list of tools panics", in: v17, targets: anyClient, oneFrame: true,
		cause: nilIn("mcp.validateParamHeaderAnnotations"),
	},
	{
		id: "G19", what: "An event with an id and no data breaks the session", in: v11, targets: httpClient,
		cause: every(
			either(ended, rule("both-reply-types", "reply-delivered")),
			either(word("sse:primed"), every(word("unagreed-event"), step(`^reply `, ` sse=primed`)),
				every(word("sse:poll(-retry)?"), said(`unexpected end of JSON input`))),
		),
	},
	{
		id: "G20", what: "One JSON-RPC error under a 4xx status closes the session", in: v11v17, targets: httpClient,
		// In 2026-07-28 some error codes come with such a status, and no step has to ask for it.
		cause: every(ended, step(`^reply `, ` error=`), either(word("status:4.*"), every(word("error"), said(`\b40[04]\b`)))),
	},
	{
		id: "G21", what: "A listening stream that keeps ending is reopened with no pause", in: v11, targets: httpClient,
		cause: every(rule("endless-traffic"), word("GET"), step(`^reply (GET|\*) `, ` forever`)),
	},
	{
		id: "G23", what: "Connecting outlasts its deadline if the GET gets no headers", in: v11v17, targets: httpClient, open: true,
		cause: every(rule("call-hang"), word("connect"), step(`^reply GET `, ` (never|delay=)`)),
	},
	{
		id: "G24", what: "A JSON reply that stalls past its call's deadline closes the session", in: v11v17, targets: httpClient, open: true,
		cause: every(ended, word("cut:stall"), step(`^reply `, ` cut=[1-9]`, ` how=stall`),
			not(step(` (sse=|as=sse|status=)`)), not(step(`^reply GET`))),
	},
	{
		id: "M02", what: "A notification is written to a response that has ended: a panic, or a garbled next response",
		in: v043, targets: sessionServer,
		cause: either(
			every(rule("crash"), frame("handlePost.func1.1")),
			every(rule("session-lost", "exchange-broken"), said(`breaks off POST`), step(`^send tools/call`),
				either(step(`^send notifications/`), step(`^cancel`))),
		),
	},
	{
		id: "M03", what: "More waiting tool calls than the queue holds stop the reader", in: v043, targets: stdioServer,
		cause: every(unanswered, steps(101, `^send tools/call`, `"name":"(sample|elicit|roots|\$asking-tool)"`)),
	},
	{
		id: "M04", what: "The server does not return if input ends while a tool waits for the client", in: v043, targets: stdioServer,
		cause: every(rule("exit-on-eof", "shutdown-hang"), word("awaiting-reply"), not(steps(101, `^send tools/call`))),
	},
	{
		id: "M06", what: "An `initialize` that fails still starts a session", in: v043, targets: sessionServer, open: true,
		cause: rule("session-without-handshake"),
	},
	{
		id: "M07", what: "The GET stream outlives its deleted session", in: v043, targets: sessionServer,
		cause: rule("stream-outlives-session"),
	},
	{
		id: "M08", what: "A response to no request gets status 500", in: v043, targets: httpServer,
		cause: every(rule("server-error"), word("500"), word("response"), said(`Failed to deliver response|No pending sampling request`)),
	},
	{
		id: "M09", what: "A GET with a made-up session id gets a stream", in: v043, targets: sessionServer,
		cause: every(rule("unknown-session"), word("GET")),
	},
	{
		id: "M10", what: "Progress goes out on the stream of another request", in: v043, targets: sessionServer,
		cause: every(rule("stream-related"), word("notifications/progress")),
	},
	{
		id: "M11", what: "Replies are dropped while the client is slow to read", in: v043, targets: sseServer,
		cause: every(either(unanswered, rule("slow-reader")), step(`^stall`), steps(101, `^send `)),
	},
	{
		id: "M12", what: "A call waits out its deadline after the server's output has ended", in: v043, targets: stdioClient,
		cause: every(rule("call-waits"), word("ended")),
	},
	{
		id: "M13", what: "A call waits out its deadline after the event stream has ended", in: v043, targets: sseClient, open: true,
		cause: every(rule("call-waits"), word("ended")),
	},
	{
		id: "M15", what: "A call returns a response that has another id",
		in: v043, targets: append(slices.Clip(httpClient), "FuzzHTTPClientStateless"), open: true,
		cause: rule("own-result"),
	},
	{
		id: "M16", what: "A request with the id of a pending call is taken for its response", in: v043, targets: sseClient,
		cause: every(step(`^send `, ` id=`), either(rule("id-spaces"), every(rule("reply-delivered"), said(`fails: failed to unmarshal`)))),
	},
}
