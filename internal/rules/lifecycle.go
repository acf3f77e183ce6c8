package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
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
		Doc: "The initialize result repeats a version that the server supports, and never a made-up one.", Source: "basic/lifecycle § Version Negotiation",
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
			inputs(func(m *message) bool { return answered(m) && usesFeature(m.Answer()) }, ledger.Agreed|ledger.KnownCatalog, func(j *judge, m *message) {
				capabilityDeclared(j, m.Answer())
			}).with(transcript.Unnegotiated),
		),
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
		j.accuse(place(need), "the server sends %s, though the client did not declare %s", m.Method, need).at(m.Moment).softly(j.Revision < rev20250618)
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
