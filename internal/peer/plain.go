package peer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file holds what a correct peer says. Its text has characters of every UTF-8
// length, and line separators that JSON allows and event streams ignore.
const (
	plainText = "é ✓ 𝄞 \u2028 \u0085"
	plainURI  = "test://mcpfuzz.invalid/doc"
	identity  = `{"name":"mcpfuzz","version":"1"}`
)

// newTag returns text that marks one reply, so that a caller's result can be traced to it.
func (p *Peer) newTag() string {
	p.tags++
	return transcript.Tag(p.tags)
}

func (s *session) capabilities(step testcase.Step) string {
	switch {
	case s.noCaps || step.Has(testcase.NoCaps):
		return "{}"
	case s.Modern() && step.Is(testcase.Task, testcase.TaskNone):
		return `{"roots":{},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}}}`
	case s.Modern():
		return `{"roots":{},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},` + tasksExtension + "}"
	case s.Revision == schema.Rev20251125:
		return `{"roots":{"listChanged":true},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},` + clientTasks + "}"
	case s.Revision == schema.Rev20250618:
		return `{"roots":{"listChanged":true},"sampling":{},"elicitation":{}}`
	}
	return `{"roots":{"listChanged":true},"sampling":{}}`
}

var plainParams = map[string]string{
	"tools/call":            `{"name":"$tool"}`,
	"prompts/get":           `{"name":"$prompt"}`,
	"resources/read":        `{"uri":"$uri"}`,
	"resources/subscribe":   `{"uri":"$uri"}`,
	"resources/unsubscribe": `{"uri":"$uri"}`,
	"logging/setLevel":      `{"level":"debug"}`,
	"completion/complete":   `{"ref":{"type":"ref/prompt","name":"$prompt"},"argument":{"name":"topic","value":""}}`,
	"subscriptions/listen": `{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true,` +
		`"resourceSubscriptions":["$uri"]}}`,
	"tasks/get":              `{"taskId":"$task"}`,
	"tasks/result":           `{"taskId":"$task"}`,
	"tasks/cancel":           `{"taskId":"$task"}`,
	"tasks/update":           `{"taskId":"$task","inputResponses":{}}`,
	"sampling/createMessage": `{"messages":[{"role":"user","content":{"type":"text","text":"hello"}}],"maxTokens":10}`,
	"elicitation/create":     `{"message":"name?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`,

	"notifications/cancelled":                  `{"requestId":"$pending"}`,
	"notifications/progress":                   `{"progressToken":"$token","progress":1}`,
	"notifications/message":                    `{"level":"info","data":"hello"}`,
	"notifications/resources/updated":          `{"uri":"$uri"}`,
	"notifications/elicitation/complete":       `{"elicitationId":"e1"}`,
	"notifications/subscriptions/acknowledged": `{"notifications":{}}`,
	"notifications/tasks/status":               plainTask,
	"notifications/tasks":                      `{"taskId":"$task","status":"working",` + taskTimes + `,"ttlMs":null}`,
}

const (
	taskTimes = `"createdAt":"2026-01-01T00:00:00Z","lastUpdatedAt":"2026-01-01T00:00:00Z"`
	plainTask = `{"taskId":"$task","status":"completed",` + taskTimes + `,"ttl":null}`
)

func serverCapabilities(rev schema.Revision) string {
	const features = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true},` +
		`"logging":{},"completions":{}`
	switch {
	case rev >= schema.Rev20260728:
		return features + "," + tasksExtension + "}"
	case rev == schema.Rev20251125:
		return features + "," + serverTasks + "}"
	}
	return features + "}"
}

// plainResults give way to a tag at each %s.
var plainResults = map[string]string{
	"ping":                   `{}`,
	"logging/setLevel":       `{}`,
	"resources/subscribe":    `{}`,
	"resources/unsubscribe":  `{}`,
	"subscriptions/listen":   `{"_meta":{"` + transcript.MetaPrefix + `subscriptionId":"$theirs"}}`,
	"tools/call":             `{"content":[{"type":"text","text":"%s"}]}`,
	"prompts/get":            `{"messages":[{"role":"user","content":{"type":"text","text":"%s"}}]}`,
	"prompts/list":           `{"prompts":[{"name":"greet","description":"%s","arguments":[{"name":"topic"}]}]}`,
	"resources/read":         `{"contents":[{"uri":"` + plainURI + `","text":"%s"}]}`,
	"resources/list":         `{"resources":[{"uri":"` + plainURI + `","name":"%s"}]}`,
	"completion/complete":    `{"completion":{"values":["%s"]}}`,
	"tasks/get":              plainTask,
	"tasks/cancel":           plainTask,
	"tasks/list":             `{"tasks":[]}`,
	"tasks/result":           `{"content":[]}`,
	"sampling/createMessage": `{"role":"assistant","content":{"type":"text","text":"%s"},"model":"mcpfuzz"}`,
	"roots/list":             `{"roots":[{"uri":"file://mcpfuzz.invalid/project","name":"%s"}]}`,

	"resources/templates/list": `{"resourceTemplates":[{"uriTemplate":"test://mcpfuzz.invalid/{name}","name":"%s"}]}`,
	"tools/list": `{"tools":[{"name":"echo","description":"%s","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object",` +
		`"properties":{"text":{"type":"string"},"region":{"type":"string","x-mcp-header":"Region"},` +
		`"count":{"type":"integer","x-mcp-header":"Count"},` +
		`"more":{"type":"object","properties":{"dry":{"type":"boolean","x-mcp-header":"Dry"}}}}}}]}`,
}

// plainResult returns the ordinary result for in, or nil if the peer has no such method.
func (s *session) plainResult(in *inbound, step testcase.Step) *jsontree.Value {
	var params *jsontree.Value
	if in.request != nil {
		params = in.request.Params
	}
	text := plainResults[in.method]
	switch {
	case in.method == "initialize" && !s.asClient():
		rev := s.offer(params)
		text = fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"serverInfo":%s}`, rev, serverCapabilities(rev), identity)
	case in.method == "server/discover" && s.Modern():
		text = fmt.Sprintf(`{"supportedVersions":[%q],"capabilities":%s,"_meta":{"%sserverInfo":%s}}`,
			s.Revision, serverCapabilities(s.Revision), transcript.MetaPrefix, identity)
	case in.method == "elicitation/create" && s.asClient():
		text = `{"action":"accept"}`
		if form := compiled(params.Get("requestedSchema").Source()); form != nil {
			text = `{"action":"accept","content":` + string(s.generator("", in.method).Valid(form)) + "}"
		}
	case step.Has(testcase.Ask) && s.Modern():
		text = inputRequired(step.Get(testcase.Ask))
	case text == "" || in.request != nil && s.Method(target, in.method) == nil && in.method != "ping":
		return nil
	case strings.Contains(text, "%s"):
		text = fmt.Sprintf(text, s.p.newTag()+" "+plainText)
	}
	v := jsontree.MustParse(text)
	s.expand(v, in.method)
	if tools := v.Get("tools").List(); len(tools) > 0 && s.Revision == schema.Rev20251125 {
		tools[0].Default("execution", `{"taskSupport":"optional"}`)
	}
	return v
}

// offer picks the version for an initialize result: the case's, unless the client asks for an older one.
func (s *session) offer(params *jsontree.Value) schema.Revision {
	offer := min(s.p.run.Case.Revision, schema.Rev20251125)
	if asked := schema.Revision(params.Get("protocolVersion").Str()); schema.For(asked) != nil {
		offer = min(offer, asked)
	}
	return offer
}

func inputRequired(ask string) string {
	method := map[string]string{"sampling": "sampling/createMessage", "elicitation": "elicitation/create", "roots": "roots/list"}[ask]
	requests := ""
	if params := plainParams[method]; params != "" {
		requests = fmt.Sprintf(`"inputRequests":{"a":{"method":%q,"params":%s}},`, method, params)
	} else if method != "" {
		requests = fmt.Sprintf(`"inputRequests":{"a":{"method":%q}},`, method)
	}
	return `{"resultType":"input_required",` + requests + `"requestState":"$tag"}`
}

// completeResult adds what 2026-07-28 requires of every result.
func completeResult(method string, result *jsontree.Value) {
	if result.Default("resultType", `"complete"`).Str() == "complete" && transcript.Cacheable(method) {
		result.Default("ttlMs", "0")
		result.Default("cacheScope", `"private"`)
	}
}

func (s *session) plainError(step testcase.Step) *jsontree.Value {
	code, message := step.Int(testcase.Error, -32601), "Method not found"
	if step.Has(testcase.Error) {
		message = "failed " + s.p.newTag()
	}
	data := map[int]string{
		-32021: `,"data":{"requiredCapabilities":{"sampling":{}}}`,
		-32022: `,"data":{"supported":["2025-11-25"],"requested":"2026-07-28"}`,
		-32042: `,"data":{"elicitations":[{"mode":"url","elicitationId":"e1","message":"sign in","url":"https://mcpfuzz.invalid/"}]}`,
	}[code]
	return jsontree.MustParse(`{"code":` + strconv.Itoa(code) + `,"message":"` + message + `"` + data + "}")
}

// plainCall returns the params of the simplest valid call of a tool.
func (s *session) plainCall(tool *profile.Tool) *jsontree.Value {
	params := &jsontree.Value{Kind: jsontree.Object}
	params.Add("name", jsontree.NewString(tool.Name))
	params.Add("arguments", s.arguments(tool, testcase.Valid, s.generator("", "")))
	return params
}

// maxRounds bounds the input_required rounds of one case.
const maxRounds = 12

// supplyInput retries a request with the input that its result asks for.
func (s *session) supplyInput(answer *message) {
	request := answer.Request
	if s.rounds++; s.rounds > maxRounds || !s.Modern() || request.Flaw != transcript.Intact || !request.Params.Is(jsontree.Object) {
		return
	}
	params, responses := jsontree.MustParse(request.Params.Text), &jsontree.Value{Kind: jsontree.Object}
	for name, ask := range answer.Result.Get("inputRequests").Members() {
		s.addInputResponse(responses, name, ask)
	}
	params.Delete("requestState")
	if state := answer.Result.Get("requestState"); state != nil {
		params.Add("requestState", state)
	}
	params.Set("inputResponses", responses)
	params.Get("_meta").Delete("progressToken")
	s.departInRetry(request, params)
	s.request(request.Method, params)
}

func (s *session) addInputResponse(responses *jsontree.Value, name string, ask *jsontree.Value) {
	in := &inbound{method: ask.Get("method").Str()}
	if in.method == "elicitation/create" {
		in.request = &message{Params: ask.Get("params")}
	}
	if result := s.inputResponse(in); result != nil {
		responses.Add(name, result)
	}
}

// inputResponse lets a reply step stand in for the ordinary answer to an input request.
func (s *session) inputResponse(in *inbound) *jsontree.Value {
	p := s.p
	for i, step := range p.steps {
		if step.Verb != testcase.Reply || p.played[i] || step.Method != in.method || s.Role != transcript.Main {
			continue
		}
		p.played[i] = true
		if step = s.resolveResult(step, in); p.commit(i, step) && step.Form == testcase.JSON {
			return s.payload(step)
		}
		break
	}
	return s.plainResult(in, testcase.Step{})
}

// openSubscription acknowledges subscriptions/listen, which then stays unanswered.
func (s *session) openSubscription(in *inbound) {
	params := &jsontree.Value{Kind: jsontree.Object}
	if in.request != nil && in.request.Params.Get("notifications").Is(jsontree.Object) {
		params.Add("notifications", in.request.Params.Get("notifications"))
	}
	params.Default("notifications", "{}")
	step := testcase.Step{Method: "notifications/subscriptions/acknowledged"}
	s.write(frame{text: s.compose(step, params).String(), step: step, to: in, more: true})
}

// noteAgreement follows the handshake that the peer, as a server, has just answered.
func (s *session) noteAgreement(m *message) {
	if s.asClient() || m.Request == nil || m.Result == nil {
		return
	}
	switch m.Request.Method {
	case "server/discover":
		offered := slices.ContainsFunc(m.Result.Get("supportedVersions").List(),
			func(v *jsontree.Value) bool { return v.Str() == string(s.Revision) })
		if s.Modern() && offered {
			s.Once(&s.Ready)
		} else {
			s.Spoil(transcript.OtherVersion)
		}
	case "initialize":
		s.agree(m.Result)
	}
}

// agree takes the revision from an initialize result.
func (s *session) agree(result *jsontree.Value) {
	settled := schema.Revision(result.Get("protocolVersion").Str())
	if schema.For(settled) == nil || settled >= schema.Rev20260728 {
		s.Spoil(transcript.OtherVersion)
		return
	}
	s.Revision = settled
}
