package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const initialization = "basic/lifecycle § Initialization"

var lifecycleRules = []*Rule{
	{
		ID: "init-first", Level: finding.Violation, Scope: client.in("", revD), check: initFirst,
		Doc: "initialize comes first, pings and server/discover aside.", Source: initialization,
	},
	{
		ID: "init-version", Level: finding.Violation, Scope: server.in("", revD), check: initVersion,
		Doc: "The initialize result repeats a version that the server supports, and never a made-up one.", Source: "basic/lifecycle § Version Negotiation",
	},
	{
		ID: "initialized-sent", Level: finding.Violation, Scope: client.in("", revD), check: initializedSent,
		Doc: "A client that carries on after the initialize result sends notifications/initialized.", Source: initialization,
	},
	{
		ID: "early-request", Level: finding.Warning, Scope: both.in("", revD), check: earlyRequest,
		Doc: "Ping aside, a client sends no request before the initialize result, and a server none before initialized.", Source: initialization,
	},
	{
		ID: "capability-negotiated", Level: finding.Violation, Scope: server.in("", revD), check: capabilityNegotiated,
		Doc: "A server asks for sampling, elicitation or roots only if the client declared it (a warning before 2025-06-18).", Source: "basic/lifecycle § Operation",
	},
	{
		ID: "capability-declared", Level: finding.Violation, Scope: server, check: capabilityDeclared,
		Doc: "A server that logs, or lists any tool, prompt or resource, declares that capability.", Source: "each feature § Capabilities",
	},
	{
		ID: "ping-reply", Level: finding.Violation, Scope: both.in("", revD), check: pingReply,
		Doc: "ping gets an empty result.", Source: "basic/utilities/ping § Behavior Requirements",
	},
}

func sideline(m *message) bool { return m.Method == "ping" || m.Method == "server/discover" }

// handshake returns the latest initialize or server/discover that was answered with a result, or nil.
// It is also nil if a server has accepted two initialize requests, since nothing says which then holds.
func (j *judge) handshake() (latest *message) {
	for _, m := range j.Messages {
		if (m.Method == "initialize" && !j.Modern() || m.Method == "server/discover" && j.Modern()) && m.Outcome() != nil {
			if latest != nil && j.isServer() && !j.Modern() {
				return nil
			}
			latest = m
		}
	}
	return latest
}

func initFirst(j *judge) {
	i := slices.IndexFunc(j.said, func(m *message) bool { return m.Kind == transcript.Request && !sideline(m) })
	if i >= 0 && j.Calm(j.said[i].Moment) && j.said[i].Meta("protocolVersion") == nil && j.broken(j.said[i].Method != "initialize") {
		j.accuse(nil, "%s is sent before initialize", j.said[i].Method).at(j.said[i].Moment)
	}
}

func initVersion(j *judge) {
	for _, m := range j.asked {
		if m.Method != "initialize" || !j.inGoodOrder(m) || m.Outcome() == nil {
			continue
		}
		asked, given := schema.Revision(m.Params.Get("protocolVersion").Str()), schema.Revision(m.Outcome().Get("protocolVersion").Str())
		switch j.exercised = true; {
		case asked == given && schema.For(asked) == nil && !strings.HasPrefix(string(asked), "2024-1") && asked < revD:
			j.accuse(place("made-up"), "the server agrees to the made-up version %q", asked).at(m.Answer().Moment)
		case asked != given && asked < revE && slices.Contains(j.t.Profile.Revisions, asked):
			j.accuse(place("supported"), "the server answers %q to %s, which it supports", given, asked).at(m.Answer().Moment)
		}
	}
}

func initializedSent(j *judge) {
	shake := j.handshake()
	if shake == nil || !j.Calm(j.Teardown) || j.closing(j.Teardown) {
		return
	}
	i := slices.IndexFunc(j.said, func(m *message) bool {
		return m.Seq > shake.Answer().Seq && m.Kind == transcript.Request && m.Answer() != nil && m.Method != "initialize"
	})
	if i >= 0 && j.broken(!slices.ContainsFunc(j.said, func(m *message) bool { return m.Method == "notifications/initialized" })) {
		j.accuse(nil, "the client carries on without notifications/initialized").at(j.said[i].Moment)
	}
}

func earlyRequest(j *judge) {
	var open moment
	for _, m := range j.Messages {
		if !open.Happened() && m.From == transcript.Peer && (m.Method == "notifications/initialized" || subject(m) == "initialize" && m.Kind == transcript.Response) {
			open = m.Moment
		}
	}
	for _, m := range j.said {
		if m.Kind == transcript.Request && !sideline(m) && m.Method != "initialize" && j.Calm(m.Moment) && m.Meta("protocolVersion") == nil && j.broken(m.Before(open)) {
			j.accuse(nil, "%s is sent before the handshake has ended", m.Method).at(m.Moment)
		}
	}
}

// clientCapability names what a client must have declared for a server to send the method.
func clientCapability(method string) string {
	return map[string]string{"sampling/createMessage": "sampling", "elicitation/create": "elicitation", "roots/list": "roots"}[method]
}

func capabilityNegotiated(j *judge) {
	shake := j.handshake()
	for _, m := range j.said {
		if m.Kind != transcript.Request || shake == nil || !j.unspoiled(m.Moment) {
			continue
		}
		if need := clientCapability(m.Method); need != "" && j.broken(shake.Params.Get("capabilities", need) == nil) {
			j.accuse(place(need), "the server sends %s, though the client did not declare %s", m.Method, need).at(m.Moment).softly(j.Revision < revC)
		}
	}
}

func capabilityDeclared(j *judge) {
	shake := j.handshake()
	for _, m := range j.said {
		if shake == nil || !j.unspoiled(m.Moment) || m.Seq < shake.Answer().Seq {
			continue
		}
		need, listed := strings.CutSuffix(subject(m), "/list")
		if listed = listed && need != "tasks" && len(m.Result.Get(need).List()) > 0; m.Method == "notifications/message" {
			need, listed = "logging", true
		}
		if listed && j.broken(shake.Outcome().Get("capabilities", need) == nil && !j.catalogChanged()) {
			j.accuse(place(need), "the server uses %s without declaring it", need).at(m.Moment)
		}
	}
}

func (j *judge) catalogChanged() bool {
	return slices.ContainsFunc(j.said, func(m *message) bool { return strings.HasSuffix(m.Method, "/list_changed") })
}

func pingReply(j *judge) {
	for _, m := range j.asked {
		reply := m.Answer()
		if m.Method != "ping" || reply == nil || !j.Calm(reply.Moment) || !j.Ready.Before(m.Moment) || reply.InErrorBody() || m.Params != nil || j.closing(reply.Moment) {
			continue
		}
		full := false
		for name := range reply.Result.Members() {
			full = full || name != "_meta"
		}
		if j.broken(full || reply.Error != nil && m.Step >= 0) {
			j.accuse(nil, "ping is not answered with an empty result").at(reply.Moment)
		}
	}
}
