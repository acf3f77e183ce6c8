package rules_test

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

func messagePairs() []pair {
	get, missing := scenario{stdio, rev20251125, "send prompts/get"}, scenario{stdio, rev20251125, "send unknown/method"}
	pings := func(ids ...string) server {
		return first("prompts/get", func(r *request) {
			for _, id := range ids {
				r.Send(fixture.Message(id, "ping", ""))
			}
		})
	}
	// Calls of 2026-07-28 count from 2, after server/discover.
	reusesID := clientSays(replace("prompts/list", `"id":3`, `"id":2`))
	audio := says(set("prompts/get", "result/messages/0/content", `{"type":"audio","data":"","mimeType":"audio/wav"}`))
	batches := func(method string) client {
		c := clientSays(only(method, inArray))
		c.Revision = rev20250326
		return c
	}
	return []pair{
		{"utf8", get, says(replace("prompts/get", "hello", "\xff")), says(replace("prompts/get", "hello", "\uFFFD"))},
		{"stdio-only-messages", get, says(prepend("prompts/get", "starting up")), says(prepend("prompts/get", logMessage))},
		{"stdio-only-messages", scenario{stdio, rev20251125, "call ping"}, clientSays(prepend("ping", "starting up")), client{}},
		{"stdio-only-messages", get, says(only("prompts/get", inArray)), server{}},
		{"jsonrpc-version", get, says(set("prompts/get", "jsonrpc", "2.0")), says(set("prompts/get", "jsonrpc", `"\u0032.0"`))},
		{"request-id-type", get, pings("null"), pings(`""`, "0")},
		{"request-id-type", get, pings("1.5"), pings("1.0")},
		{"notification-no-id", scenario{stdio, rev20251125, callSlow}, says(set(progress, "id", "7")), says(set(progress, "params/id", "7"))},
		{"result-xor-error", missing, says(set("unknown/method", "result", "{}")), says(set("unknown/method", "error/data", "{}"))},
		{"result-xor-error", get, says(set("prompts/get", "result", "")), says(set("prompts/get", "result/error", "{}"))},
		{"error-shape", missing, says(set("unknown/method", "error/code", `"1"`)), says(set("unknown/method", "error/message", `""`))},
		{"schema-valid", get, returns("prompts/get", `{"messages":null}`), returns("prompts/get", `{"messages":[]}`)},
		{"schema-valid", scenario{stdio, rev20251125, "send roots/list"}, clientSays(set("roots/list", "result/roots", "")), client{}},
		{"newer-revision", scenario{stdio, rev20241105, "send prompts/get"}, audio, says(set("prompts/get", "result/audio", "{}"))},
		{"request-id-fresh", get, pings("1", "1"), pings("1", `"1"`)},
		{"request-id-pending", scenario{stdio, rev20260728, "call tools/call hold; call prompts/list"}, reusesID, client{}},
		{"notification-no-reply", scenario{stdio, rev20251125, "send notifications/unknown"},
			first("notifications/unknown", func(r *request) { r.Send(fixture.Response("null", "", fixture.ErrNoReply)) }),
			first("notifications/unknown", func(r *request) { r.Send(logMessage) })},
		{"response-id-match", scenario{stdio, rev20251125, "send ping id=5"}, says(replace("ping", `"id":5`, `"id":"5"`)), says(replace("ping", `"id":5`, `"id":5.0`))},
		{"id-precision", scenario{stdio, rev20251125, "send ping id=9007199254740993"}, says(replace("ping", "993", "992")), server{}},
		{"response-once", get, says(twice("prompts/get")), says(follow("prompts/get", logMessage))},
		{"batch-no-initialize", scenario{stdio, rev20250326, "call ping"}, batches("initialize"), batches("ping")},
		{"invalid-unanswered", scenario{stdio, rev20251125, `send ping set=jsonrpc="1.0"`}, receives(dropping(`"1.0"`)), server{}},
	}
}

func lifecyclePairs() []pair {
	idle := scenario{stdio, rev20251125, "call ping"}
	opensWith := func(method string) client {
		return clientSays(prepend("initialize", fixture.Message(`"a"`, method, "")))
	}
	asksEarly := func(method string) server {
		return first("initialize", func(r *request) { r.Send(fixture.Message(`"a"`, method, "")) })
	}
	asks := func(method string) server {
		return first("prompts/get", func(r *request) { _, _ = r.Ask(method, "") })
	}
	return []pair{
		{"init-first", idle, opensWith("tools/list"), opensWith("ping")},
		{"init-version", scenario{stdio, rev20251125, `handshake set=params/protocolVersion="2001-01-01"`}, agreesToAnything(), server{}},
		{"init-version", scenario{stdio, rev20250618, `handshake set=params/clientInfo/name="old"`}, handles("initialize", func(r *request) (string, error) {
			if r.Params.Get("clientInfo", "name").Str() == "old" {
				r.Params.Set("protocolVersion", r.Params.Get("clientInfo", "version"))
			}
			return r.Default()
		}), server{}},
		{"initialized-sent", idle, clientSays(omit(initialized)), client{}},
		{"early-request", scenario{stdio, rev20251125, callAsk}, asksEarly("roots/list"), asksEarly("ping")},
		{"early-request", scenario{stdio, rev20251125, "reply initialize delay=1s; call tools/list"},
			clientSays(follow("initialize", fixture.Message(`"a"`, "tools/list", ""))), clientSays(follow("initialize", fixture.Message(`"a"`, "ping", "")))},
		{"capability-negotiated", scenario{stdio, rev20251125, `handshake set=params/capabilities={"sampling":{}}; send prompts/get; ` + callAsk}, asks("roots/list"), asks("ping")},
		{"capability-declared", scenario{stdio, rev20251125, "send prompts/list"}, says(set("initialize", "result/capabilities/prompts", "")),
			says(set("initialize", "result/capabilities/logging", ""))},
		{"ping-reply", scenario{stdio, rev20251125, "send ping"}, returns("ping", `{"pong":true}`), returns("ping", `{"_meta":{}}`)},
		{"ping-reply", scenario{stdio, rev20251125, "send ping"}, clientSays(set("ping", "result/pong", "true")), client{}},
	}
}

func agreesToAnything() server {
	return handles("initialize", func(r *request) (string, error) {
		result, err := r.Default()
		return set("", "protocolVersion", r.Params.Get("protocolVersion").Text)("", result), err
	})
}

func featurePairs() []pair {
	slow := scenario{stdio, rev20251125, callSlow}
	cancels := func(id string) server {
		return first("prompts/get", func(r *request) {
			r.Send(fixture.Message("1", "ping", ""))
			r.Notify(cancelled, `{"requestId":`+id+"}")
		})
	}
	cancel := func(id string) string { return fixture.Message("", cancelled, `{"requestId":`+id+"}") }
	tokens := func(a, b string) server {
		return first("prompts/get", func(r *request) {
			r.Send(fixture.Message("1", "ping", `{"_meta":{"progressToken":`+a+"}}"))
			r.Send(fixture.Message("2", "ping", `{"_meta":{"progressToken":`+b+"}}"))
		})
	}
	const lastProgress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"t","progress":3}}`
	measure := scenario{stdio, rev20250618, `send tools/call {"name":"measure"}`}
	return []pair{
		{"cancel-known-id", scenario{stdio, rev20251125, "send prompts/get"}, cancels("2"), cancels("1")},
		{"cancel-not-initialize", scenario{stdio, rev20251125, "call ping"}, plainHandshake(clientSays(follow("initialize", cancel("1")))),
			plainHandshake(clientSays(follow("ping", cancel("2"))))},
		{"cancel-invalid-ignored", scenario{stdio, rev20251125, `send tools/call hold {"name":"wait"}; cancel id=4096`}, waitsUntilCancel(true), waitsUntilCancel(false)},
		{"progress-token", scenario{stdio, rev20251125, "send prompts/get hold; reply ping; reply ping"}, tokens("1", "1"), tokens("1", `"1"`)},
		{"progress-known-token", slow, says(set(progress, "params/progressToken", `"other"`)), server{}},
		{"progress-increases", slow, says(set(progress, "params/progress", "1")), says(replace(progress, `"progress":2`, `"progress":1.5`))},
		{"progress-stops", scenario{stdio, rev20251125, `send prompts/get set=params/_meta/progressToken="t"`},
			says(follow("prompts/get", lastProgress)), says(prepend("prompts/get", lastProgress))},
		{"tool-output-schema", measure, says(replace("tools/call", `"length":0`, `"length":"0"`)), says(replace("tools/call", `"length":0`, `"length":0,"more":1`))},
		{"tool-output-schema", measure, says(set("tools/call", "result/structuredContent", "")), server{}},
		{"invalid-params-code", scenario{stdio, rev20251125, `send prompts/get {"name":"none"}`}, failsWith("prompts/get", -32603), server{}},
		{"invalid-params-code", scenario{stdio, rev20251125, `send tools/list {"cursor":"x"}`}, says(replace("tools/list", "-32602", "-32603")), server{}},
		{"invalid-params-code", scenario{stdio, rev20251125, `send logging/setLevel {"level":"x"}`}, failsWith("logging/setLevel", -32603), server{}},
		{"resource-missing-code", scenario{stdio, rev20251125, readMissing}, failsWith("resources/read", -32602), server{}},
		{"resource-missing-code", scenario{stdio, rev20260728, readMissing}, failsWith("resources/read", -32603), server{}},
	}
}

const readMissing = `send resources/read {"uri":"test://fixture.invalid/none"}`

// waitsUntilCancel is a server with a tool that takes a second, and that any cancellation ends if it is careless.
func waitsUntilCancel(careless bool) server {
	var aborted atomic.Bool
	s := first(cancelled, func(*request) { aborted.Store(careless) })
	s.Tools = []fixture.Tool{{Name: "wait", Call: func(r *request) (string, error) {
		if r.Sleep(time.Second) != nil || aborted.Load() {
			return "", errors.New("cancelled")
		}
		return fixture.Text("done"), nil
	}}}
	return s
}
