package rules

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/exception"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// ExpectationID is the rule of the user's own checks.
const ExpectationID = "expectation"

// NeverSucceedsID is the one rule about a whole run, which applies it.
const NeverSucceedsID = "never-succeeds"

// handlerRules judge one call of a tool, prompt or resource at a time.
var handlerRules = []*Rule{
	{
		ID: "handler-exception", Level: finding.Violation, Scope: server, Source: policy, Own: true,
		Doc: "A handler returns a result or a deliberate error, and throws no exception for the SDK to catch. " +
			"On arguments that break the tool's schema this is a warning.",
		clauses: owes(
			inputs(answeredHandlers, ledger.WellPut, handlerException),
			session(ledger.Orderly, loggedException),
		),
	},
	{
		ID: "invalid-arguments-accepted", Level: finding.Warning, Scope: server, Source: "server/tools § Security Considerations",
		Doc:     "A tool refuses arguments that break its input schema. Unknown members, null and a number or a bool in quotes may pass.",
		clauses: owes(inputs(answeredRequests("tools/call"), ledger.WellPut|ledger.KnownCatalog, invalidArgumentsAccepted)),
	},
	{
		ID: "result-encoding", Level: finding.Violation, Scope: server, Own: true,
		Source:  "server/resources § Security Considerations; RFC 3986; RFC 4648",
		Doc:     "Binary data in a result is base64, and a URI has a scheme. A character that a URI must escape is a warning.",
		clauses: owes(inputs(answeredRequests("tools/call", "prompts/get", "resources/read", "resources/list"), ledger.WellPut, resultEncoding)),
	},
	{
		ID: "listed-resource-readable", Level: finding.Violation, Scope: server, Source: policy, Own: true, Steady: true,
		Doc:     "A resource that has just been listed can be read. An error that does not say that it is missing is a warning.",
		clauses: owes(inputs(answeredRequests("resources/read"), ledger.Orderly|ledger.Uncancelled, listedResourceReadable)),
	},
	{
		ID: NeverSucceedsID, Level: finding.Violation, Scope: server, Source: policy, Own: true,
		Doc: "With --require-success, some call of each callable tool succeeds. --examples gives values that work, and --scratch-from files.",
	},
	{
		ID: ExpectationID, Level: finding.Violation, Scope: server, Source: "the user", Own: true,
		Doc:     "An answer meets each expect step of its case, and the function given to fuzz.Check.",
		clauses: owes(session(always, expectations)),
	},
}

func answeredHandlers(m *message) bool { return m.RunsHandler() && m.Final() != nil }

// handlerOf names a tool, prompt or resource for a key. A URI goes by its template, since it may hold a random id.
func (j *judge) handlerOf(m *message) string {
	switch m.Method {
	case "tools/call":
		return "tool:" + m.Handler()
	case "prompts/get":
		return "prompt:" + m.Handler()
	case "resources/read":
		return "resource:" + j.catalog().ResourceName(m.Handler())
	}
	return m.Method
}

// argumentsProblem says how the arguments of a request break what the server has declared, or returns nil.
func (j *judge) argumentsProblem(m *message) error {
	tool := j.catalog().Tool(m.Handler())
	isRequested := func(p profile.Prompt) bool { return p.Name == m.Handler() }
	if i := slices.IndexFunc(j.catalog().Prompts, isRequested); m.Method == "prompts/get" && i >= 0 {
		tool = j.catalog().Prompts[i].AsTool()
	}
	if m.Method == "resources/read" {
		return nil
	}
	if tool == nil {
		return errUnknownSchema
	}
	input, _ := tool.Schemas()
	if input == nil {
		return errUnknownSchema
	}
	return input.Validate([]byte(cmp.Or(m.Params.Get("arguments").Source(), "{}")))
}

var errUnknownSchema = errors.New("the schema is not known")

// supplied reports whether the peer has sent some text in this session.
func (j *judge) supplied(text string) bool {
	return slices.ContainsFunc(j.Messages, func(m *message) bool { return m.From == transcript.Peer && mentions(m, text) })
}

func handlerException(j *judge, m *message) {
	text, _ := m.ErrorText()
	if e := exception.InMessage(text); j.broken(e.Kind != "" && !j.supplied(e.Sign)) {
		j.accuseOfException(m, e, text)
	}
}

// codePrefix is what the TypeScript SDK puts before a message, and would push the cause out of a title.
var codePrefix = regexp.MustCompile(`^MCP error -?\d+: `)

func (j *judge) accuseOfException(m *message, e exception.Exception, text string) {
	// A client that lacks a capability, or answers a question oddly, is not part of the arguments.
	doubtful := j.argumentsProblem(m) != nil || j.Disrupted().Happened()
	where := place(j.handlerOf(m), e.Kind)
	if doubtful {
		where = place(j.handlerOf(m), "invalid-arguments")
	}
	text = strings.Join(strings.Fields(text), " ")
	a := j.accuse(where, "%s fails inside: %s", m.Handler(), codePrefix.ReplaceAllString(text, "")).at(m.Final().Moment).softly(doubtful)
	if _, line := exception.InLog(j.t.Logged); strings.Contains(line, e.Sign) {
		a.v.Stack = j.t.LoggedStack
	}
	a.got(text)
}

// loggedException finds what a framework logs and does not send. It goes to the one call that failed, or else to the only handler that ran.
func loggedException(j *judge) {
	e, line := exception.InLog(j.t.Logged)
	ofThisRule := func(v Verdict) bool { return v.Rule == j.rule.ID }
	if e.Kind == "" || j.Role != transcript.Main || j.supplied(e.Sign) || slices.ContainsFunc(j.verdicts, ofThisRule) {
		return
	}
	calls := slices.DeleteFunc(slices.Clone(j.Asked), func(m *message) bool { return !answeredHandlers(m) || m.Cancelled.Happened() })
	if failed := slices.DeleteFunc(slices.Clone(calls), (*message).Succeeded); len(failed) > 0 {
		calls = failed
	}
	if len(calls) > 0 && j.broken(true) {
		j.accuseOfException(calls[len(calls)-1], e, line)
	}
}

func invalidArgumentsAccepted(j *judge, m *message) {
	var invalid *schema.Invalid
	if !errors.As(j.argumentsProblem(m), &invalid) || excusable(m.Params.Get("arguments"), j.catalog().Tool(m.Handler()), invalid) {
		return
	}
	if j.broken(m.Succeeded()) {
		j.accuse(place(j.handlerOf(m)), "%s accepts arguments that break its schema: %v", m.Handler(), invalid).at(m.Final().Moment)
	}
}

// excusable reports whether a defect is one that validators pass over or mend on purpose.
func excusable(values *jsonValue, tool *profile.Tool, invalid *schema.Invalid) bool {
	found, declared := []*jsonValue{values}, tool.InputTree()
	for name := range strings.SplitSeq(invalid.Path, ".") {
		var inner []*jsonValue
		for _, v := range found {
			if inner = append(inner, v.List()...); v.Get(name) != nil {
				inner = append(inner, v.Get(name))
			}
		}
		if name != "*" && declared.Get("properties") != nil && declared.Get("properties", name) == nil && len(inner) > 0 {
			return true
		}
		found, declared = inner, cmp.Or(declared.Get("properties", name), declared.Get("items"))
	}
	return invalid.Repeated || strings.Contains(invalid.Reason, "is not allowed") || slices.ContainsFunc(found, func(v *jsonValue) bool {
		quoted, _ := jsontree.Parse(v.Str())
		convertible := v.Is(jsontree.Bool) || v.Text == "0" || v.Text == "1" || quoted != nil
		return v.Is(jsontree.Null) || convertible && strings.Contains(invalid.Reason, "expected ")
	})
}

func resultEncoding(j *judge, m *message) {
	var parts []*jsonValue
	for _, member := range []string{"content", "contents", "resources", "messages"} {
		for _, item := range m.FinalResult().Get(member).List() {
			parts = append(parts, item, item.Get("resource"), item.Get("content"), item.Get("content", "resource"))
		}
	}
	for _, part := range parts {
		data, uri := cmp.Or(part.Get("blob"), part.Get("data")).Str(), part.Get("uri")
		if data != "" && j.broken(!isBase64(data) && !j.supplied(data)) {
			j.accuse(place(j.handlerOf(m), "base64"), "%s gives data that is not base64: %.40q", cmp.Or(m.Handler(), m.Method), data).
				at(m.Final().Moment)
		}
		schemeless := !uriScheme.MatchString(uri.Str())
		if uri.Is(jsontree.String) && j.broken((schemeless || notInURI.MatchString(uri.Str())) && !j.supplied(uri.Str())) {
			a := j.accuse(place(j.handlerOf(m), "uri"), "%s gives a URI that is not valid: %.80q", cmp.Or(m.Handler(), m.Method), uri.Str())
			a.at(m.Final().Moment).softly(!schemeless)
		}
	}
}

var uriScheme, notInURI = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`), regexp.MustCompile(`[\x00-\x20"<>\\]`)

// isBase64 allows line breaks and missing padding, as the decoders of browsers do.
func isBase64(data string) bool {
	_, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(data), "="))
	return err == nil
}

var saysMissing = regexp.MustCompile(`(?i)not found|unknown|no such|does not exist|ENOENT`)

func listedResourceReadable(j *judge, m *message) {
	uri, listed := m.Handler(), false
	for _, earlier := range j.Asked {
		switch {
		case earlier.Method == "tools/call" && earlier.Seq < m.Answer().Seq:
			listed = false
		case earlier.Method == "resources/list" && answered(earlier) && earlier.Answer().Seq < m.Seq && !j.overlapsCall(earlier):
			hasURI := func(item *jsonValue) bool { return item.Get("uri").Str() == uri }
			listed = listed || slices.ContainsFunc(earlier.Outcome().Get("resources").List(), hasURI)
		}
	}
	// A client fetches a web address by itself, and other params may be what the server objects to.
	onlyURI := !slices.ContainsFunc(m.Params.Keys, func(name string) bool { return name != "uri" && name != "_meta" })
	if text, failed := m.ErrorText(); listed && onlyURI && !strings.HasPrefix(uri, "http") && j.broken(failed) {
		missing := saysMissing.MatchString(text) || m.Answer().Code() == "-32002"
		j.accuse(place(j.handlerOf(m)), "%s is listed, and cannot be read: %s", uri, text).at(m.Answer().Moment).softly(!missing)
	}
}

// overlapsCall reports whether a tool was at work at any time while m was.
func (j *judge) overlapsCall(m *message) bool {
	return slices.ContainsFunc(j.Asked, func(other *message) bool {
		return other != m && other.Method == "tools/call" && other.Seq < m.Answer().Seq && (other.Final() == nil || other.Final().Seq > m.Seq)
	})
}

func expectations(j *judge) {
	for _, e := range j.Expectations {
		if !j.broken(e.Unmet != "") {
			continue
		}
		where, m := place(j.handlerOf(e.Request)), e.Request
		if e.Name != "" {
			where = append(where, place(fmt.Sprintf("step:%08x", crc32.ChecksumIEEE([]byte(e.Name))))...)
		}
		a := j.accuse(where, "%s does not pass your check: %s", cmp.Or(m.Handler(), m.Method), e.Unmet).at(m.Moment)
		if answer := cmp.Or(m.Final(), m.Answer()); answer != nil {
			a.at(answer.Moment).got(answer.Value.Source())
		}
	}
}
