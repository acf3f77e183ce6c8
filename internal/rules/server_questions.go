package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

const elicitation, samplingPage = "client/elicitation", "client/sampling"

// serverQuestionRules judge what a server asks of its client.
var serverQuestionRules = []*Rule{
	{
		ID: "capability-part", Level: finding.Violation, Scope: server.in(rev20251125, ""),
		Doc: "A server elicits only in a mode that the client declared, and samples with tools only if it declared sampling.tools. " +
			"A form for a client that has only URL mode is a warning.",
		Source:  elicitation + " § Capabilities; " + samplingPage + " § Tools in Sampling",
		clauses: owes(outputs(carriesQuestion, ledger.ValidInput|ledger.Agreed|ledger.NoProxy, eachQuestion(capabilityPart))),
	},
	{
		ID: "elicitation-url", Level: finding.Violation, Scope: server.in(rev20251125, ""), Own: true,
		Doc:    "The url of an elicitation is an absolute URL. Where it may have been made from mcpfuzz's arguments, this is a warning.",
		Source: elicitation + " § URL Mode Elicitation Requests",
		clauses: owes(
			outputs(carriesQuestion, ledger.ValidInput|ledger.NoProxy, eachQuestion(func(j *judge, q question) {
				if q.byURL() {
					elicitationURL(j, q.params, q.carrier)
				}
			})),
			outputs(requiresURL, ledger.ValidInput|ledger.NoProxy, func(j *judge, m *message) {
				for _, params := range m.Error.Get("data", "elicitations").List() {
					elicitationURL(j, params, m)
				}
			}),
		),
	},
	{
		ID: "url-required-data", Level: finding.Violation, Scope: server.in(rev20251125, rev20251125),
		Doc:     "The error -32042 lists elicitations, each in URL mode and with an elicitationId.",
		Source:  elicitation + " § URL Elicitation Required Error",
		clauses: owes(outputs(requiresURL, ledger.ValidInput|ledger.NoProxy, urlRequiredData)),
	},
	{
		ID: "elicitation-id-known", Level: finding.Warning, Scope: server.in(rev20251125, rev20251125),
		Doc:     "A completion names an elicitation that this client was sent. That is a MUST, but it may have been sent in an earlier case.",
		Source:  elicitation + " § Completion Notifications for URL Mode Elicitation",
		clauses: owes(outputs(method("notifications/elicitation/complete"), ledger.Orderly|ledger.NoProxy, elicitationIDKnown)),
	},
	{
		ID: "sampling-tool-results", Level: finding.Violation, Scope: server.in(rev20251125, ""), Own: true,
		Doc: "In the messages to sample from, tool uses are followed at once by a message with their results and nothing else. " +
			"In a request that offers no tools this is a warning.",
		Source:  samplingPage + " § Message Content Constraints",
		clauses: owes(outputs(carriesQuestion, ledger.ValidInput|ledger.NoProxy, eachQuestion(samplingToolResults))),
	},
}

func capabilityPart(j *judge, q question) {
	if part := q.undeclaredPart(); q.declared() && j.broken(part != "") {
		a := j.accuse(place(q.feature()+"."+part), "the server asks for %s, though the client did not declare %s.%s", q.method, q.feature(),
			part)
		a.at(q.carrier.Moment).softly(part == "form")
	}
}

func requiresURL(m *message) bool { return m.Code() == "-32042" }

// absoluteURL wants a scheme, and a host if the scheme is that of the web.
var absoluteURL, hostless = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:\S`), regexp.MustCompile(`(?i)^https?:/*([?#]|$)`)

func elicitationURL(j *judge, params *jsonValue, m *message) {
	if url := params.Get("url"); url.Is(jsontree.String) &&
		j.broken(!absoluteURL.MatchString(url.Str()) || hostless.MatchString(url.Str())) {
		j.accuse(nil, "the server sends the user to %.80q, which is not a URL", url.Str()).at(m.Moment).softly(j.mayEcho(url.Str()))
	}
}

// mayEcho reports whether text holds a string, even an empty one, that the peer gave to a handler.
func (j *judge) mayEcho(text string) (found bool) {
	for _, m := range j.Messages {
		if m.From != transcript.Peer {
			continue
		}
		for _, given := range []*jsonValue{m.Params.Get("arguments"), m.Params.Get("inputResponses"), m.Result} {
			given.Walk(func(v *jsonValue) { found = found || v.Is(jsontree.String) && strings.Contains(text, v.Str()) })
		}
	}
	return found
}

func urlRequiredData(j *judge, m *message) {
	list := m.Error.Get("data", "elicitations")
	unfit := func(params *jsonValue) bool {
		return params.Get("mode").Str() != "url" || !params.Get("elicitationId").Is(jsontree.String) || !params.Get("url").Is(jsontree.String)
	}
	if !j.supplied("-32042") && j.broken(!list.Is(jsontree.Array) || slices.ContainsFunc(list.List(), unfit)) {
		j.accuse(place(j.toolOf(m.Request)), "the error -32042 does not list URL elicitations with their ids").at(m.Moment)
	}
}

func elicitationIDKnown(j *judge, m *message) {
	id := m.Params.Get("elicitationId").Str()
	// A completion may overtake its elicitation on another stream.
	opens := func(other *message) bool { return other.Method != m.Method && mentions(other, id) }
	if j.broken(!slices.ContainsFunc(j.Messages, opens)) {
		j.accuse(nil, "the server completes the elicitation %.40q, which it never sent to this client", id).at(m.Moment)
	}
}

func samplingToolResults(j *judge, q question) {
	if q.feature() != "sampling" || j.supplied("tool_result") {
		return
	}
	accuse := func(where, title string) {
		j.accuse(place(where), "%s", title).at(q.carrier.Moment).softly(q.params.Get("tools") == nil)
	}
	messages := q.params.Get("messages").List()
	for i, m := range messages {
		if results := blockIDs(m, "tool_result", "toolUseId"); len(results) > 0 && j.broken(len(results) < len(blocks(m))) {
			accuse("mixed", "a message to sample from mixes tool results with other content")
		}
		var answered []string
		if i+1 < len(messages) {
			answered = blockIDs(messages[i+1], "tool_result", "toolUseId")
		}
		for _, use := range blockIDs(m, "tool_use", "id") {
			if m.Get("role").Str() == "assistant" && j.broken(!slices.Contains(answered, use)) {
				accuse("unanswered", "a tool use in the messages to sample from is not followed by its result")
			}
		}
	}
}
