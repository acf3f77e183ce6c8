package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// clientAnswerRules judge what a client makes of a server's questions.
var clientAnswerRules = []*Rule{
	{
		ID: "client-capability-declared", Level: finding.Warning, Scope: client,
		Doc: "A client that samples, accepts an elicitation or lists a root declares that. " +
			"It is a MUST, but a correct server never asks otherwise.",
		Source:  "each client feature § Capabilities",
		clauses: owes(inputs(carriesQuestion, ledger.Established|ledger.NoProxy, eachQuestion(clientCapabilityDeclared))),
	},
	{
		ID: "elicitation-served", Level: finding.Warning, Scope: client.in(rev20251125, ""),
		Doc:     "A client that declares elicitation has form mode or URL mode, and does not answer -32601 in a mode that it declared.",
		Source:  elicitation + " § Capabilities",
		clauses: owes(inputs(carriesQuestion, ledger.Orderly|ledger.Open|ledger.NoProxy, eachQuestion(elicitationServed))),
	},
	{
		ID: "elicitation-default-mode", Level: finding.Violation, Scope: client.in(rev20251125, ""),
		Doc:    "A client that answers an elicitation in form mode does not refuse the same one without a mode.",
		Source: elicitation + " § Elicitation Requests",
		clauses: owes(inputs(carriesQuestion, ledger.Orderly|ledger.Open|ledger.Uncancelled|ledger.PlainFraming,
			eachQuestion(elicitationDefaultMode))),
		Steady: true,
	},
	{
		ID: "undeclared-mode-refused", Level: finding.Warning, Scope: client.in(rev20251125, rev20251125),
		Doc:    "An elicitation in a mode that the client did not declare gets -32602. That is a MUST, but a correct server never sends one.",
		Source: elicitation + " § Error Handling",
		clauses: owes(inputs(answeredRequests("elicitation/create"), ledger.Attended|ledger.NoProxy,
			eachQuestion(undeclaredModeRefused)).with(transcript.Unnegotiated)),
	},
	{
		ID: "root-uri", Level: finding.Violation, Scope: client, Own: true,
		Doc: "The URI of a root starts with file://.", Source: "client/roots § Root",
		clauses: owes(inputs(carriesQuestion, ledger.ValidInput|ledger.NoProxy, eachQuestion(rootURI))),
	},
	{
		ID: "tool-choice", Level: finding.Warning, Scope: client.in(rev20251125, ""), Own: true,
		Doc: "A sample uses a tool if toolChoice is required, and none if it is none. " +
			"That is a MUST, but a stub may stand in for the model.",
		Source:  samplingPage + " § Tool Choice Modes",
		clauses: owes(inputs(carriesQuestion, ledger.ValidInput|ledger.NoProxy, eachQuestion(toolChoice))),
	},
}

func clientCapabilityDeclared(j *judge, q question) {
	result, m := j.resultOf(q)
	// An empty list and a refusal are what a client without the feature may say, too.
	shows := result.Get("model") != nil || result.Get("action").Str() == "accept" || len(result.Get("roots").List()) > 0
	if shows && q.offered != nil && slices.Contains(clientFeatures, q.method) && j.broken(!q.declared()) {
		j.accuse(place(q.feature()), "the client answers %s without having declared %s", q.method, q.feature()).at(m.Moment)
	}
}

func elicitationServed(j *judge, q question) {
	if q.feature() != "elicitation" || !q.declared() || q.undeclaredPart() != "" {
		return
	}
	modes := q.offered.Get("elicitation")
	if j.broken(len(modes.Keys) > 0 && modes.Get("form") == nil && modes.Get("url") == nil) {
		j.accuse(place("no-mode"), "the client declares elicitation as %s, which has no mode", modes.Source()).at(q.carrier.Moment)
	} else if reply := q.carrier.Answer(); reply.Code() == "-32601" {
		j.accuse(place("unknown-method"), "the client declares elicitation, and does not know elicitation/create").at(reply.Moment)
	}
}

func elicitationDefaultMode(j *judge, q question) {
	if q.feature() != "elicitation" || !q.params.Is(jsontree.Object) || q.params.Get("mode") != nil {
		return
	}
	answeredAsForm := func(other question) bool {
		result, _ := j.resultOf(other)
		same := func(name string) bool { return other.params.Get(name).Source() == q.params.Get(name).Source() }
		return result != nil && other.params.Get("mode").Str() == "form" && len(other.params.Keys) == len(q.params.Keys)+1 &&
			!slices.ContainsFunc(q.params.Keys, func(name string) bool { return !same(name) })
	}
	// The control comes later, so that a client that takes only so many elicitations is not accused.
	control := func(m *message) bool {
		return m.From == transcript.Peer && m.Seq > q.carrier.Seq && slices.ContainsFunc(j.questionsIn(m), answeredAsForm)
	}
	if refusal := j.refusalOf(q); slices.ContainsFunc(j.Messages, control) && j.broken(refusal.Happened()) {
		j.accuse(nil, "the client refuses a form that names no mode, and answers the same form with one").at(q.carrier.Moment, refusal)
	}
}

// refusalOf returns when the client refused a question: by an error or, in 2026-07-28, by failing the call that was asked nothing else.
func (j *judge) refusalOf(q question) moment {
	if reply := q.carrier.Answer(); reply.Code() != "" {
		return reply.Moment
	}
	for _, c := range j.Calls {
		last := !c.Guessed && c.LastRequest().Answer() == q.carrier && len(j.questionsIn(q.carrier)) == 1
		if last && c.Failed && !c.TimedOut() && !c.Cancelled.Happened() {
			return c.Returned
		}
	}
	return moment{}
}

func undeclaredModeRefused(j *judge, q question) {
	if reply := q.carrier.Answer(); q.undeclaredPart() != "" && j.broken(reply.Code() != "-32602") {
		j.accuse(nil, "an elicitation in %s mode, which the client did not declare, gets %s", q.undeclaredPart(), describeReply(reply)).
			at(reply.Moment)
	}
}

func describeReply(reply *message) string {
	if reply.Error == nil {
		return "a result"
	}
	return "the error " + reply.Code()
}

func rootURI(j *judge, q question) {
	result, m := j.resultOf(q)
	for _, root := range result.Get("roots").List() {
		if uri := root.Get("uri"); uri.Is(jsontree.String) && j.broken(!strings.HasPrefix(strings.ToLower(uri.Str()), "file://")) {
			j.accuse(nil, "the client lists the root %.80q, which is not a file:// URI", uri.Str()).at(m.Moment)
		}
	}
}

func toolChoice(j *judge, q question) {
	result, m := j.resultOf(q)
	mode, uses := q.params.Get("toolChoice", "mode").Str(), len(blockIDs(result, "tool_use", "id")) > 0
	if result == nil || len(q.params.Get("tools").List()) == 0 || result.Get("stopReason").Str() == "maxTokens" {
		return
	}
	if (mode == "required" || mode == "none") && j.broken(uses != (mode == "required")) {
		j.accuse(place(mode), "the sample does not keep to the toolChoice %s", mode).at(m.Moment)
	}
}
