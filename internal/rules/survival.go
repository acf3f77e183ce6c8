package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

var survivalRules = []*Rule{
	{
		ID: "crash", Level: finding.Crash, whole: crashes, Source: policy,
		Doc: "No input ends the process, or causes a panic or a data race.",
	},
	{
		ID: "stops-serving", overrides: true, Level: finding.Recovery, Scope: server, symptom: true, Source: policy,
		clauses: owes(greetings(ledger.Admitted, stopsServing)),
		Doc:     "A server goes on accepting new sessions, at the latest on a second try after a pause.",
	},
	{
		ID: "spin", Level: finding.Hang, symptom: true, Source: policy,
		Doc: "No input keeps the target computing for seconds on end.",
		whole: func(j *judge) {
			if stack := j.t.Spinning; j.broken(stack != nil) {
				j.accuse(place(packageOf(stack)), "the target computes without end in %s", topFunc(stack)).v.Stack = stack
			}
		},
	},
	{
		ID: "deadlock", Level: finding.Hang, symptom: true, Source: policy,
		Doc: "No goroutine waits for a lock that is never released.",
		whole: func(j *judge) {
			if stack := j.t.Deadlocked; j.broken(stack != nil) {
				j.accuse(place(topFunc(stack)), "%s waits for a lock for ever", topFunc(stack)).v.Stack = stack
			}
		},
	},
	oauthLoop,
	{
		ID: endlessTrafficID, Level: finding.Hang, symptom: true, Source: policy,
		clauses: owes(session(ledger.Unprovoked, endlessTraffic), session(always, followsOneCursor).on(client)),
		Doc: "Retries, reconnections and output come to an end, or slow down. " +
			"Following cursors is no fault; to follow the same one over and over is a note.",
	},
	{
		ID: "both-reply-types", Level: finding.Violation, Scope: client.over(profile.HTTP, profile.SSE), Steady: true, symptom: true,
		Doc:    "A client gets the same outcome from a JSON reply and from every legal framing of an event stream.",
		Source: "basic/transports § Sending Messages to the Server; WHATWG HTML § 9.2.6",
		whole:  func(j *judge) { reencoding(j, true) },
	},
	{
		ID: "same-meaning", Level: finding.Violation, Steady: true, symptom: true,
		Doc: "Whitespace, escapes, member order, line ends, write boundaries and the spelling of headers " +
			"do not change an outcome, or the content of a result.",
		Source: "RFC 8259 § 2, § 7; RFC 9110 § 5.1, § 8.3",
		whole:  func(j *judge) { reencoding(j, false) },
	},
}

func topFunc(stack []finding.Frame) string {
	if len(stack) == 0 {
		return ""
	}
	name := stack[0].Func
	return name[strings.LastIndex(name, "/")+1:]
}

var scriptSDK = regexp.MustCompile(`[\\/](@modelcontextprotocol|mcp|fastmcp)[\\/]`)

// scriptCaller names the user's function in Node or Python from which a library has thrown, since the library's
// frame says little. Under the SDK's frames there is only the code that started the server.
func scriptCaller(stack []finding.Frame) string {
	for i, f := range stack {
		switch {
		case strings.HasSuffix(f.File, ".go"), i == 0 && !f.Library, f.Library && scriptSDK.MatchString(f.File):
			return ""
		case !f.Library:
			return topFunc(stack[i:])
		}
	}
	return ""
}

// packageOf stands for the place of a loop, whose top frame differs from one look to the next.
func packageOf(stack []finding.Frame) string {
	name, _, _ := strings.Cut(topFunc(stack), ".")
	return name
}

func crashes(j *judge) {
	j.exercised = true
	if len(j.t.Crashes) > 0 {
		crashed(j, j.t.Crashes[0])
		return
	}
	for _, s := range j.t.Sessions {
		for _, m := range s.Messages {
			if text := recoveredPanic(s, m); text != "" {
				where := place(transcript.CrashKind(text), topic(m), j.toolOf(m.Request))
				if m.Task != nil && topic(m) == "tasks/result" {
					where = place(transcript.CrashKind(text), m.Task.Origin().Method, j.toolOf(m.Task.Origin()))
				}
				v := j.accuse(where, "the target recovered from a panic: %s", text).at(m.Moment).v
				v.Detail = "The SDK turned the panic into an error, and kept no stack."
				return
			}
		}
	}
}

// recoveredPanic returns the text of an error that reports a panic, unless the peer supplied those words.
func recoveredPanic(s *transcript.Session, m *message) string {
	text := m.Error.Get("message").Str()
	if m.From != transcript.Target || text == "" {
		return ""
	}
	for _, sign := range []string{"internal panic", "panic recovered", "runtime error: "} {
		echoed := func(sent *message) bool { return sent.From == transcript.Peer && mentions(sent, sign) }
		if strings.Contains(text, sign) && !slices.ContainsFunc(s.Messages, echoed) {
			return text
		}
	}
	return ""
}

func mentions(m *message, text string) bool {
	found := strings.Contains(m.Frame, text)
	m.Value.Walk(func(v *jsonValue) { found = found || strings.Contains(v.Str(), text) })
	return found
}

func crashed(j *judge, c transcript.Crash) {
	var a accusation
	switch {
	case c.Stack == nil:
		where := append(j.cause(c.Kind, c.Status), departures(calledTools(j.t)...)...)
		a = j.accuse(where, "%s", c.Title).formerly(j.rule.ID, j.cause(c.Kind))
	case c.Kind == "stack-overflow":
		a = j.accuse(place(c.Kind, packageOf(c.Stack)), "%s", c.Title)
	default:
		top := place(c.Kind, topFunc(c.Stack))
		a = j.accuse(append(place(scriptCaller(c.Stack)), top...), "%s", c.Title).formerly(j.rule.ID, top)
	}
	a.v.Detail, a.v.Stack = c.Text, c.Stack
}

// calledTools names the listed tools that the case called. Without a stack, only they tell one crash from another.
func calledTools(t *transcript.Transcript) (tools []string) {
	if s := t.Main(); s != nil {
		for _, m := range s.Messages {
			if name := m.Params.Get("name").Str(); m.From == transcript.Peer && m.Method == "tools/call" && t.Profile.Tool(name) != nil {
				tools = append(tools, "tool:"+name)
			}
		}
	}
	return tools
}
