package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const initialization = "basic/lifecycle § Initialization"

var lifecycleRules = []*Rule{
	{
		ID: "init-first", Level: finding.Violation, Scope: client.in("", rev20251125),
		Doc: "initialize comes first, pings and server/discover aside.", Source: initialization,
		clauses: owes(outputs(needsHandshake, ledger.Orderly, initFirst)),
	},
	{
		ID: "init-version", Level: finding.Violation, Scope: server.in("", rev20251125),
		Doc:     "The initialize result repeats a version that the server supports, and never a made-up one.",
		Source:  "basic/lifecycle § Version Negotiation",
		clauses: owes(inputs(answeredRequests("initialize"), ledger.WellPut, initVersion)),
	},
	{
		ID: "initialized-sent", Level: finding.Violation, Scope: client.in("", rev20251125),
		Doc: "A client that carries on after the initialize result sends notifications/initialized.", Source: initialization,
		clauses: owes(session(ledger.Orderly|ledger.Agreed|ledger.Open, initializedSent)),
	},
	{
		ID: "early-request", Level: finding.Warning, Scope: both.in("", rev20251125),
		Doc: "Ping aside, a client sends no request before the initialize result, and a server none before initialized.", Source: initialization,
		clauses: owes(outputs(needsHandshake, ledger.Orderly, earlyRequest)),
	},
	{
		ID: "capability-negotiated", Level: finding.Violation, Scope: server.in("", rev20251125),
		Doc:     "A server asks for sampling, elicitation or roots only if the client declared it (a warning before 2025-06-18).",
		Source:  "basic/lifecycle § Operation",
		clauses: owes(outputs(method(clientFeatures...), ledger.ValidInput|ledger.Agreed, capabilityNegotiated)),
	},
	{
		ID: "capability-declared", Level: finding.Violation, Scope: server,
		Doc: "A server that logs, or lists any tool, prompt or resource, declares that capability.", Source: "each feature § Capabilities",
		clauses: owes(
			outputs(usesFeature, ledger.ValidInput|ledger.Agreed|ledger.KnownCatalog, capabilityDeclared),
			// The peer had no right to ask, but the answer shows that the server has the feature.
			inputs(func(m *message) bool { return answered(m) && usesFeature(m.Answer()) },
				ledger.Agreed|ledger.KnownCatalog, func(j *judge, m *message) {
					capabilityDeclared(j, m.Answer())
				}).with(transcript.Unnegotiated),
		),
	},
	{
		ID: "completions-declared", Level: finding.Warning, Scope: server.in(rev20250326, ""),
		Doc:     "A server that suggests values declares completions. That is a MUST, but without it clients merely do not ask.",
		Source:  "server/utilities/completion § Capabilities",
		clauses: owes(inputs(answeredRequests("completion/complete"), ledger.Agreed|ledger.Established|ledger.NoProxy, completionsDeclared)),
	},
	{
		ID: "capability-respected", Level: finding.Warning, Scope: client.in("", rev20251125),
		Doc: "A client asks by itself only for what the server declared. " +
			"That is a MUST, but a program may have been told what to ask for.",
		Source:  "basic/lifecycle § Operation",
		clauses: owes(outputs(requests, ledger.ValidInput|ledger.Agreed|ledger.Established|ledger.NoProxy, capabilityRespected)),
	},
	{
		ID: "fallback-any-error", Level: finding.Violation, Scope: client.over(profile.Stdio),
		Doc:     "A client that goes on to initialize when server/discover gets -32601 does so for -32600, -32602, -32603 and -32000 too.",
		Source:  "basic/transports/stdio § Backward Compatibility (2026-07-28)",
		clauses: owes(calls(func(c *call) bool { return c.Method == transcript.Connect && returned(c) }, ledger.Orderly, fallbackAnyError)),
	},
	{
		ID: "ping-reply", Level: finding.Violation, Scope: both.in("", rev20251125),
		Doc: "ping gets an empty result.", Source: "basic/utilities/ping § Behavior Requirements",
		clauses: owes(inputs(answeredRequests("ping"), ledger.Orderly|ledger.Established|ledger.Open, pingReply)),
	},
}

// clientFeatures are the requests that a client has to have declared a capability for.
var clientFeatures = []string{"sampling/createMessage", "elicitation/create", "roots/list"}

// needsHandshake picks the requests of the revisions with a handshake, less those that may come before it.
func needsHandshake(m *message) bool {
	return requests(m) && m.Method != "ping" && m.Method != "server/discover" && m.Meta("protocolVersion") == nil
}

func initFirst(j *judge, m *message) {
	first := j.Said[slices.IndexFunc(j.Said, needsHandshake)]
	if m == first && j.broken(m.Method != "initialize") {
		j.accuse(nil, "%s is sent before initialize", m.Method).at(m.Moment)
	}
}

func initVersion(j *judge, m *message) {
	if m.Outcome() == nil {
		return
	}
	asked, given := schema.Revision(m.Params.Get("protocolVersion").Str()), schema.Revision(m.Outcome().Get("protocolVersion").Str())
	switch j.exercised = true; {
	case asked == given && schema.For(asked) == nil && !strings.HasPrefix(string(asked), "2024-1") && asked < rev20251125:
		j.accuse(place("made-up"), "the server agrees to the made-up version %q", asked).at(m.Answer().Moment)
	case asked != given && asked < rev20260728 && slices.Contains(j.t.Profile.Revisions, asked):
		j.accuse(place("supported"), "the server answers %q to %s, which it supports", given, asked).at(m.Answer().Moment)
	}
}

func initializedSent(j *judge) {
	agreed := j.Agreement().Answer()
	i := slices.IndexFunc(j.Said, func(m *message) bool { return m.Seq > agreed.Seq && answered(m) && m.Method != "initialize" })
	if i >= 0 && j.broken(!slices.ContainsFunc(j.Said, method("notifications/initialized"))) {
		j.accuse(nil, "the client carries on without notifications/initialized").at(j.Said[i].Moment)
	}
}

func earlyRequest(j *judge, m *message) {
	opened := slices.ContainsFunc(j.Messages, func(sent *message) bool {
		opens := sent.Method == "notifications/initialized" || responses(sent) && topic(sent) == "initialize"
		return sent.From == transcript.Peer && sent.Seq < m.Seq && opens
	})
	if m.Method != "initialize" && j.broken(!opened) {
		j.accuse(nil, "%s is sent before the handshake has ended", m.Method).at(m.Moment)
	}
}

func capabilityNegotiated(j *judge, m *message) {
	if need := transcript.Capability(m.Method); j.broken(!j.Declares(schema.Client, need)) {
		j.accuse(place(need), "the server sends %s, though the client did not declare %s", m.Method, need).
			at(m.Moment).softly(j.Revision < rev20250618)
	}
}

// featureUsed names the capability that a message of a server shows it to have, or is "".
func featureUsed(m *message) string {
	if m.Method == "notifications/message" {
		return "logging"
	}
	if feature, lists := strings.CutSuffix(topic(m), "/list"); lists && feature != "tasks" && len(m.Result.Get(feature).List()) > 0 {
		return feature
	}
	return ""
}

func usesFeature(m *message) bool { return featureUsed(m) != "" }

func capabilityDeclared(j *judge, m *message) {
	if need := featureUsed(m); m.Seq > j.Agreement().Answer().Seq && j.broken(!j.Declares(schema.Server, need)) {
		j.accuse(place(need), "the server uses %s without declaring it", need).at(m.Moment)
	}
}

func pingReply(j *judge, m *message) {
	reply, full := m.Answer(), false
	for name := range reply.Result.Members() {
		full = full || name != "_meta"
	}
	if !reply.InErrorBody() && m.Params == nil && j.broken(full || reply.Error != nil && m.Step >= 0) {
		j.accuse(nil, "ping is not answered with an empty result").at(reply.Moment)
	}
}

func completionsDeclared(j *judge, m *message) {
	if len(m.Outcome().Get("completion", "values").List()) > 0 && j.broken(!j.Declares(schema.Server, "completions")) {
		j.accuse(nil, "the server suggests values without declaring completions").at(m.Answer().Moment)
	}
}

func capabilityRespected(j *judge, m *message) {
	need := transcript.Capability(m.Method)
	// In a driven client the application is the harness.
	ordered := func(c *call) bool { return !j.t.Profile.Undriven && transcript.Capability(c.Method) == need }
	if need == "" || need == "completions" && j.Revision < rev20250326 || slices.ContainsFunc(j.Calls, ordered) {
		return
	}
	if j.broken(!j.Declares(schema.Server, need)) {
		j.accuse(place(need), "the client sends %s, though the server did not declare %s", m.Method, need).at(m.Moment)
	}
}

func fallbackAnyError(j *judge, c *call) {
	probe := c.Requests[0]
	// The peer answered -32601 when it learned that the client speaks a revision with a handshake.
	fallsBack := len(j.t.Profile.Revisions) > 0 && j.t.Profile.Revisions[0] < rev20260728 && !j.t.Reconfigured
	if probe.Method != "server/discover" || !fallsBack ||
		!slices.Contains([]string{"-32600", "-32602", "-32603", "-32000"}, probe.Answer().Code()) {
		return
	}
	if reply := probe.Answer(); reply.Before(c.Returned) && !c.TimedOut() &&
		j.broken(c.Failed && !slices.ContainsFunc(j.Said, method("initialize"))) {
		j.accuse(nil, "the client gives up when server/discover gets %s, and does not try initialize", reply.Code()).
			at(reply.Moment, c.Returned).got(c.Err)
	}
}
