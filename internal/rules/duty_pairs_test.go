package rules_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func dutyPairs() []pair {
	return slices.Concat(questionPairs(), answerPairs(), retryPairs(), endingPairs(), cachePairs(), paramHeaderPairs(), dialectPairs(),
		fetchPairs(), metadataPairs(), declarationPairs(), codePairs())
}

const (
	elicit     = "elicitation/create"
	formParams = `{"message":"name?","requestedSchema":{"type":"object","properties":{}}}`
	callTool   = `send tools/call {"name":"it"}`
)

func urlParams(url string) string {
	return `{"mode":"url","message":"sign in","elicitationId":"e1","url":"` + url + `"}`
}

func inputRequired(method, params string) string {
	return fmt.Sprintf(`{"resultType":"input_required","inputRequests":{"a":{"method":%q,"params":%s}},"requestState":"state"}`, method,
		params)
}

// offering is a server with a further tool, which is called it.
func offering(input string, call fixture.Handler) server {
	return server{Tools: []fixture.Tool{{Name: "it", Input: input, Call: call}}}
}

func done(*request) (string, error) { return fixture.Text("done"), nil }

// asking is a server whose tool asks one question, in the manner of the revision.
func asking(method, params string) server {
	return offering("", func(r *request) (string, error) {
		if r.Revision < rev20260728 {
			_, _ = r.Ask(method, params)
		} else if r.Params.Get("inputResponses", "a") == nil {
			return inputRequired(method, params), nil
		}
		return done(r)
	})
}

func sampleFrom(messages ...string) server {
	return asking(sampling, `{"maxTokens":10,"tools":[{"name":"t","inputSchema":{"type":"object"}}],"messages":[`+strings.Join(messages,
		",")+"]}")
}

func questionPairs() []pair {
	const (
		hello  = `{"role":"user","content":{"type":"text","text":"hello"}}`
		use    = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"t","input":{}}]}`
		result = `{"role":"user","content":[{"type":"tool_result","toolUseId":"1","content":[]}]}`
		mixed  = `{"role":"user","content":[{"type":"tool_result","toolUseId":"1","content":[]},{"type":"text","text":"and"}]}`
	)
	declaring := func(capabilities string) scenario {
		return scenario{stdio, rev20251125, "handshake set=params/capabilities=" + capabilities + "; " + callTool}
	}
	formOnly := scenario{stdio, rev20260728, "send tools/call set=" + metaPath + `clientCapabilities={"elicitation":{}} {"name":"it"}`}
	plain, byURL := scenario{stdio, rev20251125, callTool}, asking(elicit, urlParams("https://fixture.invalid/"))
	requiring := func(data string) server {
		return offering("", func(*request) (string, error) {
			return "", &fixture.Error{Code: -32042, Message: "sign in", Data: data}
		})
	}
	listing := func(params string) server { return requiring(`{"elicitations":[` + params + "]}") }
	completes := func(id string) server {
		s := byURL
		s.Rewrite = prepend("tools/call", fixture.Message("", "notifications/elicitation/complete", `{"elicitationId":"`+id+`"}`))
		return s
	}
	return []pair{
		{"capability-part", declaring(`{"elicitation":{}}`), byURL, asking(elicit, formParams)},
		{"capability-part", declaring(`{"elicitation":{"url":{}}}`), asking(elicit, formParams), byURL},
		{"capability-part", declaring(`{"sampling":{}}`), sampleFrom(hello), asking(sampling, `{"maxTokens":10,"messages":[]}`)},
		{"capability-part", formOnly, byURL, asking(elicit, formParams)},
		{"elicitation-url", plain, asking(elicit, urlParams("/sign-in")), asking(elicit, urlParams("app:sign-in"))},
		{"elicitation-url", plain, listing(urlParams("https://")), listing(urlParams("https://fixture.invalid"))},
		{"url-required-data", plain, requiring(""), listing(urlParams("https://fixture.invalid"))},
		{"url-required-data", plain, listing(formParams), listing("")},
		{"elicitation-id-known", plain, completes("e2"), completes("e1")},
		{"sampling-tool-results", plain, sampleFrom(hello, use, mixed), sampleFrom(hello, use, result)},
		{"sampling-tool-results", scenario{stdio, rev20260728, callTool}, sampleFrom(use, hello, result), sampleFrom(use, result, hello)},
	}
}

func clientHandles(method string, handler fixture.Handler) client {
	return client{Hooks: fixture.Hooks{Methods: fixture.Methods{method: handler}}}
}

func clientReturns(method, result string) client {
	return clientHandles(method, func(*request) (string, error) { return result, nil })
}

func clientFailsWith(method string, code int) client {
	return clientHandles(method, func(*request) (string, error) { return "", &fixture.Error{Code: code, Message: "failed"} })
}

func declares(capabilities string, c client) client {
	c.Rewrite = set("initialize", "params/capabilities", capabilities)
	return c
}

func answerPairs() []pair {
	in := func(steps string) scenario { return scenario{stdio, rev20251125, steps} }
	root := func(uri string) client { return clientReturns("roots/list", `{"roots":[{"uri":"`+uri+`"}]}`) }
	rootInRetry := func(uri string) client {
		return clientSays(replace("tools/call", `"roots":[]`, `"roots":[{"uri":"`+uri+`"}]`))
	}
	needsMode := clientHandles(elicit, func(r *request) (string, error) {
		if r.Params.Get("mode") == nil {
			return "", &fixture.Error{Code: -32602, Message: "no mode"}
		}
		return r.Default()
	})
	withMode := strings.Replace(formParams, "{", `{"mode":"form",`, 1)
	failsWithoutMode := client{Hooks: fixture.Hooks{Receive: swapping(`elicitation/create","params":{"message"`,
		`unknown","params":{"message"`)}}
	choosing := func(mode string) scenario {
		return in("send " + sampling + ` {"messages":[],"maxTokens":10,` +
			`"tools":[{"name":"t","inputSchema":{"type":"object"}}],"toolChoice":{"mode":"` + mode + `"}}`)
	}
	const withTools = `{"sampling":{"tools":{}}}`
	usesTool := declares(withTools, clientReturns(sampling,
		`{"role":"assistant","model":"m","content":[{"type":"tool_use","id":"1","name":"t","input":{}}]}`))
	bothForms := "reply tools/call " + inputRequired(elicit, formParams) + "; reply tools/call " +
		strings.Replace(inputRequired(elicit, withMode), `"state"`, `"other"`, 1)
	return []pair{
		{"client-capability-declared", in("send " + sampling), declares("{}", client{}), client{}},
		{"elicitation-served", in("send " + elicit), clientFailsWith(elicit, -32601), clientFailsWith(elicit, -32603)},
		{"elicitation-served", in("send " + elicit), declares(`{"elicitation":{"other":{}}}`, client{}), client{}},
		{"elicitation-default-mode", in("send " + elicit + " " + formParams + "; send " + elicit + " " + withMode), needsMode, client{}},
		{"elicitation-default-mode", scenario{stdio, rev20260728, bothForms}, failsWithoutMode, client{}},
		{"undeclared-mode-refused", in("send " + elicit + " " + urlParams("https://mcpfuzz.invalid/")),
			clientReturns(elicit, `{"action":"decline"}`), client{}},
		{"root-uri", in("send roots/list"), root("/project"), root("file:///project")},
		{"root-uri", scenario{stdio, rev20260728, "reply tools/call ask=roots"}, rootInRetry("https://fixture.invalid"),
			rootInRetry("file:///a")},
		{"tool-choice", choosing("required"), declares(withTools, client{}), usesTool},
		{"tool-choice", choosing("none"), usesTool, declares(withTools, client{})},
	}
}

func retryPairs() []pair {
	checking := func(holds func(params *jsontree.Value) bool) server {
		return offering("", func(r *request) (string, error) {
			switch {
			case r.Params.Get("inputResponses") == nil:
				return inputRequired(elicit, formParams), nil
			case !holds(r.Params):
				return "", &fixture.Error{Code: -32602, Message: "bad retry"}
			}
			return done(r)
		})
	}
	retrying := func(how string) scenario {
		return scenario{stdio, rev20260728, "send tools/call retry=" + how + ` {"name":"it"}`}
	}
	return []pair{
		{"retry-has-inputs", scenario{stdio, rev20260728, "reply tools/call ask=roots"},
			clientSays(set("tools/call", "params/inputResponses", "")), client{}},
		{"inputs-stay-in-retry", scenario{stdio, rev20260728, "reply tools/call ask=state; call prompts/get"},
			clientSays(set("prompts/get", "params/requestState", `"reply-1-"`)), clientSays(set("prompts/get", "params/inputResponses", "{}"))},
		{"state-integrity", retrying("altered"), asking(elicit, formParams),
			checking(func(params *jsontree.Value) bool { return params.Get("requestState").Str() == "state" })},
		{"missing-input-asked-again", retrying("unanswered"),
			checking(func(params *jsontree.Value) bool { return params.Get("inputResponses", "a") != nil }), asking(elicit, formParams)},
	}
}

func endingPairs() []pair {
	reports := func(after time.Duration) server {
		return offering("", func(r *request) (string, error) {
			_ = r.Sleep(time.Second)
			time.Sleep(after)
			r.Send(fixture.Message("", progress, `{"progress":1,"progressToken":`+r.Params.Get("_meta", "progressToken").Source()+"}"))
			return done(r)
		})
	}
	ends := func(result string, err error) server {
		return handles("subscriptions/listen", func(r *request) (string, error) {
			r.Notify(acknowledged, `{"_meta":{"io.modelcontextprotocol/subscriptionId":7},"notifications":{}}`)
			return result, err
		})
	}
	return []pair{
		{"cancel-sent", scenario{stdio, rev20260728, "call tools/call hold; cancel"}, clientSays(omit(cancelled)), client{}},
		{"silent-after-cancel", scenario{stdio, rev20260728, `send tools/call hold {"name":"it"}; cancel; wait for=2s`},
			reports(time.Second), reports(0)},
		{"listen-end-announced", scenario{streamable, rev20260728, listenForTools}, ends("", fixture.ErrNoReply),
			ends(`{"_meta":{"io.modelcontextprotocol/subscriptionId":7}}`, nil)},
	}
}

// keeping is a client that keeps each result of a method under a key. Its scenario makes one call at a time.
func keeping(method string, key func(params string) string, keeps func() bool) client {
	kept := map[string]string{}
	return client{Call: func(ctx context.Context, called, params string, next fixture.CallFunc) (string, error) {
		if result := kept[key(params)]; called == method && result != "" {
			return result, nil
		}
		result, err := next(ctx, called, params)
		if called == method && err == nil && keeps() {
			kept[key(params)] = result
		}
		return result, err
	}}
}

func cachePairs() []pair {
	const read, other = "resources/read", `{"uri":"test://mcpfuzz.invalid/other"}`
	whole, none, all := func(params string) string { return params }, func(string) string { return "" }, func() bool { return true }
	second := 0
	afterFirst := func() bool { second++; return second > 1 }
	withToken := func(next func() int64) client {
		c := keeping(read, whole, all)
		c.RoundTrip = requests(func(r *http.Request) { r.Header.Set("Authorization", fmt.Sprint("Bearer ", next())) }).RoundTrip
		return c
	}
	var tokens atomic.Int64
	paged := func(scope string) server {
		return handles("prompts/list", func(r *request) (string, error) {
			if r.Params.Get("cursor") == nil {
				return `{"prompts":[],"nextCursor":"next"}`, nil
			}
			return `{"prompts":[],"cacheScope":"` + scope + `"}`, nil
		})
	}
	in := func(steps ...string) scenario { return scenario{streamable, rev20260728, strings.Join(steps, "; ")} }
	return []pair{
		{"cache-key", in("call "+read, "call "+read+" "+other, "call "+read), keeping(read, none, all), keeping(read, whole, all)},
		{"cache-key", in("call prompts/list", `call prompts/list {"cursor":"a"}`, `call prompts/list {"cursor":"a"}`),
			keeping("prompts/list", none, all), keeping("prompts/list", whole, all)},
		{"cache-no-retry", in("reply "+read+" ask=state", "reply "+read, "call "+read, "call "+read), keeping(read, whole, all),
			keeping(read, whole, afterFirst)},
		{"cache-private", in("call "+read, "call tools/call", "call "+read), withToken(func() int64 { return tokens.Add(1) }),
			withToken(func() int64 { return 1 })},
		{"cache-scope-pages", in("send prompts/list pages"), paged("public"), paged("private")},
	}
}

// changesResults is a client that hands its application something else than it got.
func changesResults(change func(result string, err error) (string, error)) client {
	return client{Call: func(ctx context.Context, method, params string, next fixture.CallFunc) (string, error) {
		return change(next(ctx, method, params))
	}}
}

func paramHeaderPairs() []pair {
	annotated := func(kind string) string {
		return `{"type":"object","properties":{"a":{"type":"` + kind + `","x-mcp-header":"A"}}}`
	}
	in := func(steps string) scenario { return scenario{streamable, rev20260728, steps} }
	echo := func(verb, region string) scenario {
		return in(map[string]string{"call": "reply tools/list set=result/ttlMs=60000; "}[verb] + verb +
			` tools/call {"name":"echo","arguments":{"region":` + region + "}}")
	}
	const header, encoded = "Mcp-Param-Region", "=?base64?w6k=?="
	mismatchWithout := server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Mcp-Name") == "echo" && r.Header.Get(header) == "" {
			r.Header.Set("Mcp-Name", "other")
		}
		next.ServeHTTP(w, r)
	}}
	takesNumbers := client{Hooks: fixture.Hooks{Receive: swapping(`"number"`, `"integer"`)}}
	return []pair{
		{"header-annotations", in("send tools/list"), offering(annotated("number"), done), offering(annotated("integer"), done)},
		{"right-headers-accepted", echo("send", `"é"`), mends(header, encoded, "undecoded"), server{}},
		{"right-headers-accepted", echo("send", "null"), mismatchWithout, server{}},
		{"param-headers-sent", echo("call", `"west"`), requestHeader(header, ""), requestHeader(header, "=?base64?d2VzdA==?=")},
		{"param-headers-sent", echo("call", `"é"`), requestHeader(header, "é"), client{}},
		{"param-headers-sent", echo("call", "null"), requests(func(r *http.Request) { r.Header.Set(header, "null") }), client{}},
		{"bad-annotation-dropped", in(`reply tools/list {"tools":[{"name":"it","inputSchema":` + annotated("number") + "}]}"), takesNumbers,
			client{}},
	}
}

// refusesOutput is a client whose calls of tools fail if their result holds one of some texts.
func refusesOutput(texts ...string) client {
	return changesResults(func(result string, err error) (string, error) {
		if !strings.Contains(result, `"tools"`) &&
			slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(result, text) }) {
			return "", errors.New("refused")
		}
		return result, err
	})
}

func listsOutput(name, members string) string {
	return `{"name":"` + name + `","inputSchema":{"type":"object"},"outputSchema":{"type":"object",` + members + "}}"
}

func dialectPairs() []pair {
	const tuple = `"properties":{"a":{"type":"array","items":[{"type":"string"}]}}}`
	const prefixed = `"properties":{"a":{"type":"array","prefixItems":[{"type":"string"}],"items":false}}`
	gives := func(a string) string { return `; reply tools/call {"content":[],"structuredContent":{"a":` + a + "}}" }
	twoTools := `reply tools/list {"tools":[` + listsOutput("echo", prefixed) + "," +
		listsOutput("other", `"$schema":"https://mcpfuzz.invalid/dialect"`) + "]}"
	return []pair{
		{"default-dialect", scenario{stdio, rev20251125, "send tools/list"}, offering(`{"type":"object",`+tuple, done),
			offering(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object",`+tuple, done)},
		{"default-dialect", scenario{stdio, rev20251125, twoTools + gives(`["x"]`)}, refusesOutput(`["x"]`), client{}},
		{"unknown-dialect", scenario{stdio, rev20251125, twoTools + gives("0") + `; call tools/call {"name":"other"}` + gives("[]")},
			refusesOutput(`"a":0`), refusesOutput(`"a":`)},
	}
}

// fetching is a client that gets each URL of the peer's that it reads.
func fetching(c client) client {
	var transport atomic.Value
	c.RoundTrip = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		transport.Store(next)
		return next.RoundTrip(r)
	}
	c.Receive = func(frame string) string {
		jsontree.MustParse(frame).Walk(func(v *jsontree.Value) {
			if r, err := http.NewRequestWithContext(context.Background(), http.MethodGet, v.Str(), nil); err == nil &&
				strings.Contains(r.URL.Path, "/mcpfuzz/") {
				if resp, err := transport.Load().(http.RoundTripper).RoundTrip(r); err == nil {
					_ = resp.Body.Close()
				}
			}
		})
		return frame
	}
	return c
}

func fetchPairs() []pair {
	byURL := declares(`{"elicitation":{"url":{}}}`, clientReturns(elicit, `{"action":"decline"}`))
	return []pair{
		{"ref-not-fetched", scenario{streamable, rev20260728,
			`reply tools/list {"tools":[` + listsOutput("echo", `"$ref":"$schema-url"`) + "]}"}, fetching(client{}), client{}},
		{"url-not-fetched", scenario{streamable, rev20251125, "send " + elicit + " " + urlParams("$elicitation-url")}, fetching(byURL), byURL},
	}
}

func metadataPairs() []pair {
	get := scenario{stdio, rev20260728, "send prompts/get"}
	withMeta := func(key, value string) server {
		meta, _ := json.Marshal(map[string]string{key: value})
		return says(set("prompts/get", "result/_meta", string(meta)))
	}
	extension := func(id string) server {
		return says(set("server/discover", "result/capabilities/extensions", `{"`+id+`":{}}`))
	}
	const parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
	return []pair{
		{"meta-key", get, withMeta("1.example/a", ""), withMeta("invalid.example/a_b.1", "")},
		{"meta-key", scenario{stdio, rev20251125, "send tools/list"}, says(set("tools/list", "result/tools/0/_meta", `{"_a":1}`)),
			says(set("tools/list", "result/tools/0/_meta", `{"a":{"_b":1}}`))},
		{"trace-context", get, withMeta("traceparent", strings.ToUpper(parent)), withMeta("traceparent", parent)},
		{"trace-context", get, withMeta("baggage", "user"), withMeta("baggage", "user=a%20b;p, k = v=")},
		{"extension-id", get, extension("other"), extension("invalid.example/other")},
	}
}

func declarationPairs() []pair {
	suggests := returns("completion/complete", `{"completion":{"values":["a"]}}`)
	declared := suggests
	declared.Rewrite = set("initialize", "result/capabilities/completions", "{}")
	listsByItself := func(method string) client {
		return clientSays(follow("prompts/list", fixture.Message(`"own"`, method, "")))
	}
	read := scenario{stdio, rev20260728, `send resources/read {"uri":"test://mcpfuzz.invalid/missing"}`}
	return []pair{
		{"completions-declared", scenario{stdio, rev20251125, "send completion/complete"}, suggests, declared},
		{"capability-respected", scenario{stdio, rev20251125,
			`reply initialize set=result/capabilities={"prompts":{},"tools":{}}; call prompts/list`},
			listsByItself("resources/list"), listsByItself("tools/list")},
		{"list-served", scenario{stdio, rev20260728, "send prompts/list; send resources/templates/list"},
			failsWith("prompts/list", -32601), failsWith("resources/templates/list", -32601)},
		{"resource-missing-empty", read, returns("resources/read", `{"contents":[]}`), server{}},
	}
}

func codePairs() []pair {
	oneCode := client{FallBackOn: -32601}
	lacking := func(capabilities string) server {
		return offering("", func(*request) (string, error) {
			return "", &fixture.Error{Code: -32021, Message: "lacking", Data: `{"requiredCapabilities":` + capabilities + "}"}
		})
	}
	modernOnly := func(s server) server {
		s.Revisions = []schema.Revision{rev20260728}
		return s
	}
	origin := scenario{streamable, rev20251125, "send ping header=Origin:https://other.invalid"}
	return []pair{
		{"fallback-any-error", scenario{stdio, rev20260728, "reply server/discover error=-32602"}, oneCode, client{}},
		{"error-code-meaning", scenario{stdio, rev20260728, callTool}, lacking(`{"sampling":{}}`), lacking(`{"sampling":{"context":{}}}`)},
		{"unknown-result-type", scenario{stdio, rev20260728, `reply tools/call set=result/resultType="other"`},
			client{Hooks: fixture.Hooks{Receive: swapping(`"other"`, `"complete"`)}}, client{}},
		{"missing-result-type", scenario{stdio, rev20260728, "reply tools/call drop=result/resultType"}, refusesOutput(`}]}`), client{}},
		{"version-header-required", scenario{streamable, rev20260728, "send tools/list noheader=Mcp-Protocol-Version"},
			modernOnly(mends("Mcp-Protocol-Version", "", string(rev20260728))), modernOnly(server{})},
		{"origin-403", origin, status("POST", 403, 500), server{}},
	}
}

// The peer's other side makes up what a proxy passes on, and that need only fit the schema.
func TestAProxyIsNotAccusedOfWhatItPassesOn(t *testing.T) {
	for rule, s := range map[string]server{
		"elicitation-url":       asking(elicit, urlParams("/sign-in")),
		"sampling-tool-results": sampleFrom(`{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"t","input":{}}]}`),
		"meta-key":              offering("", func(*request) (string, error) { return `{"content":[],"_meta":{"_a":1}}`, nil }),
	} {
		b := newBench(t, s, stdio)
		job := trial.Job{Case: trial.PlainCall(b.profile, b.profile.Tool("it"), rev20251125)}
		for _, b.profile.Relays = range []bool{false, true} {
			if o := b.play(t, job); (o.find(rule) == nil) != b.profile.Relays {
				t.Errorf("%s, with Relays %v:\n%v", rule, b.profile.Relays, o)
			}
		}
	}
}

func TestAStepUpShowsACacheThatIgnoresTheToken(t *testing.T) {
	c := fixture.OAuthClient{Client: keeping("resources/read", func(params string) string { return params }, func() bool { return true })}
	steps := "reply oauth/challenge; reply resources/read set=result/ttlMs=60000; reply oauth/step-up; call tools/call; call resources/read"
	if o := (scenario{streamable, rev20260728, steps}).play(t, signingIn(c)); o.find("cache-private") == nil {
		t.Errorf("the fault is missed:\n%v", o)
	}
}
