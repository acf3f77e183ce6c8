package testcase

import (
	"fmt"
	"slices"
	"strconv"
)

// This file holds the values that fuzz bytes choose from. A value that stands
// several times is chosen more often. Text cases are not limited to them.

func menu(values ...string) func(byte) string {
	return func(b byte) string { return values[int(b)%len(values)] }
}

var idWords = []string{"pending", "theirs", "last", "quoted", "none"}

var ids = []string{
	"pending", "theirs", "0", `""`, `"5"`, "pending", "theirs", "last", "quoted", "none", "null", "1.5",
	"9007199254740993", "-1", "4096", "4096", `"é✓"`, "2147483648", "1e2", "18446744073709551616", "{}", "true",
}

var repeats = []string{"2", "2", "2", "3", "3", "5", "12", "40", "150", "400"}

var durations = []string{"1ms", "100ms", "300ms", "1s", "6s", "25s", "70s"}

var errorCodes = []string{
	"-32603", "-32601", "-32602", "-32600", "-32700", "-32002", "-32020", "-32021", "-32022", "-32042", "-32000", "0", "1",
}

var statuses = []string{
	"400", "404", "500", "202", "204", "405", "401", "403", "429", "503", "200", "201", "307", "406", "409", "413", "502",
}

const metaPrefix = "params/_meta/io.modelcontextprotocol~1"

var assignments = []string{
	`*/_meta/progressToken="t"`, `*/_meta/progressToken=0`, `*/_meta={}`, `*/extra=1`, `extra=1`,
	`params/task={}`, `params/task={"ttl":1000}`, `params/cursor="$cursor"`, `params/cursor=""`,
	`result/nextCursor=""`, `result/nextCursor="more"`, `result/nextCursor="$tag"`, `result/isError=true`,
	`result/resultType="input_required"`, `result/resultType="other"`, `result/ttlMs=60000`,
	`*/protocolVersion="2001-01-01"`, `*/protocolVersion="2026-07-28"`, `*/protocolVersion=""`, `*/capabilities={}`,
	metaPrefix + `logLevel="debug"`, metaPrefix + `logLevel="error"`, metaPrefix + `protocolVersion="2001-01-01"`,
	metaPrefix + `protocolVersion="2099-01-01"`, metaPrefix + `protocolVersion="2025-11-25"`, metaPrefix + `protocolVersion="2026-07-28"`,
	`jsonrpc="1.0"`, `error={"code":-32603,"message":"failed"}`, `result={}`, `method=""`, `method="ping"`, `*=[]`, `*={}`,
}

var paths = []string{
	"*", "*", "*", "*", "jsonrpc", "id", "method", "*/_meta", metaPrefix + "protocolVersion", metaPrefix + "clientCapabilities",
}

// drawPath gives a part of the envelope, or "#N": the Nth place of the params or result.
func drawPath(b byte) string {
	if b%3 == 0 {
		return paths[int(b/3)%len(paths)]
	}
	return "#" + strconv.Itoa(int(b/3))
}

// drawOffset favours the start of a frame, where the framing is.
func drawOffset(b byte) string {
	if b < 128 {
		return strconv.Itoa(max(int(b)/8-7, 0))
	}
	return strconv.Itoa(int(b) - 120)
}

var shapes = []string{"long", "deep", "wide"}

// drawGrowth picks sizes just past the usual buffers and limits.
func drawGrowth(b byte) string {
	sizes := [][]int{{300, 5000, 70_000, 70_000, 1_100_000}, {40, 200, 2000, 30_000, 1_500_000}, {20, 300, 300, 5000, 70_000}}
	where := []string{"*/_meta/x", "#0", "#1", "#2", "#3", "id", "*/x", "*/arguments/x"}
	shape := int(b) % 3
	return fmt.Sprintf("%s:%d:%s", shapes[shape], sizes[shape][b/3%5], where[int(b/15)%len(where)])
}

var headerNames = []string{
	"Mcp-Session-Id", "Mcp-Session-Id", "Accept", "Content-Type", "Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param",
}

var headers = []string{
	"Mcp-Session-Id:unknown", "Mcp-Session-Id:", "Mcp-Session-Id:a b", "Mcp-Session-Id:$session0", "Mcp-Session-Id:$session",
	"Accept:*/*", "Accept:application/json", "Accept:text/event-stream", "Accept:application/*, text/*", "Accept:text/html",
	"Content-Type:text/plain", "Content-Type:application/json", "Content-Type:text/event-stream", "Content-Type:text/html",
	"Content-Type:;", "Content-Encoding:gzip", "Connection:close",
	"Mcp-Protocol-Version:2001-01-01", "Mcp-Protocol-Version:x", "Mcp-Protocol-Version:2024-11-05",
	"Mcp-Protocol-Version:2025-03-26", "Mcp-Protocol-Version:2025-11-25", "Mcp-Protocol-Version:2026-07-28",
	"Mcp-Method:other", "Mcp-Name:other", "Mcp-Name:=?base64?!?=", "Mcp-Name:=?base64?b3RoZXI=?=", "Mcp-Param:other",
	"Mcp-Param:=?base64?!?=", "Mcp-Param:1.0", "Last-Event-ID:0", "Last-Event-ID:x_1", "Last-Event-ID:$event", "Last-Event-ID:$event9",
	"Origin:https://other.invalid", "Origin:null", "Host:other.invalid", "Sec-Fetch-Site:cross-site",
	"Retry-After:1", "Location:/mcp", "WWW-Authenticate:Bearer", "Authorization:Bearer x",
}

// legalFramings leave the message of an event as it is, under the WHATWG rules.
var legalFramings = []string{
	"crlf", "cr", "mixed", "bom", "comment", "nospace", "multiline", "untyped", "retyped", "layout",
	"id", "retry", "primed", "other-event", "no-data", "nul-id", "bad-retry", "unknown-field",
}

// otherFramings lose the message, or put it off until the client resumes.
var otherFramings = []string{"poll", "poll", "poll", "poll-retry", "unended", "mistyped", "capital"}

var junk = []string{
	"starting up", "", "{", "}", "[]", "[", "{}", "null", "0", `"text"`, "[1]", "[[]]", "{x}", `{"a":`, `{"jsonrpc":"2.0"}`,
	"\xef\xbb\xbf", "\xff\xfe", "\x00", " ", "\r", "<html></html>", "Content-Length: 2\r\n\r\n{}", "{}{}",
	`{"jsonrpc":"2.0","method":"ping","id":"` + "\xc3\x28" + `"}`, "data: {\n\n", "id: 9\n\n", "event: endpoint\ndata: /other\n\n", ":\n",
}

// Methods that a step can name, against a server and against a client.
var (
	clientRequests = []string{
		"tools/call", "tools/list", "ping", "prompts/get", "resources/read", "completion/complete", "prompts/list",
		"resources/list", "resources/templates/list", "resources/subscribe", "resources/unsubscribe", "logging/setLevel",
		"subscriptions/listen", "server/discover",
	}
	taskRequests = []string{"tasks/get", "tasks/result", "tasks/cancel", "tasks/list", "tasks/update"}
	askRequests  = []string{"sampling/createMessage", "elicitation/create", "roots/list"}

	sharedNotifications = []string{"notifications/cancelled", "notifications/progress", "notifications/tasks/status"}
	serverNotifications = []string{
		"notifications/message", "notifications/tools/list_changed", "notifications/prompts/list_changed",
		"notifications/resources/list_changed", "notifications/resources/updated", "notifications/elicitation/complete",
		"notifications/subscriptions/acknowledged", "notifications/tasks",
	}
	strangers = []string{"unknown/method", PlainNotification}

	allMethods = slices.Concat(clientRequests, taskRequests, askRequests, sharedNotifications, serverNotifications,
		[]string{"notifications/initialized", "notifications/roots/list_changed", "initialize"})
)
