package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const cancellation, progress = "basic/utilities/cancellation", "basic/utilities/progress"

var featureRules = []*Rule{
	{
		ID: "cancel-known-id", Level: finding.Violation, Scope: both.over(profile.Stdio),
		Doc: "A cancellation names a request that its sender issued.", Source: cancellation + " § Behavior Requirements",
		clauses: owes(outputs(method("notifications/cancelled"), ledger.Orderly|ledger.OwnParams|ledger.AllWritten, cancelKnownID)),
	},
	{
		ID: "cancel-not-initialize", Level: finding.Violation, Scope: client.in("", rev20251125),
		Doc: "initialize is never cancelled.", Source: cancellation + " § Behavior Requirements",
		clauses: owes(outputs(method("initialize"), always, func(j *judge, m *message) {
			if j.broken(m.Cancelled.Happened()) {
				j.accuse(nil, "the client cancels initialize").at(m.Cancelled)
			}
		})),
	},
	{
		ID: "cancel-invalid-ignored", Level: finding.Warning, Scope: server,
		Doc: "A cancellation of an unknown id leaves other requests alone.", Source: cancellation + " § Error Handling",
		clauses: owes(inputs(method("notifications/cancelled"), ledger.Undisturbed|ledger.Attended, cancelInvalidIgnored).
			with(transcript.Unrequested)),
	},
	{
		ID: "progress-token", Level: finding.Violation,
		Doc: "No two requests of one sender that are in flight have the same progress token.", Source: progress + " § Progress Flow",
		clauses: owes(outputs(offersToken, ledger.Orderly|ledger.OwnMeta|ledger.NoneFailed, progressToken)),
	},
	{
		ID: "progress-known-token", Level: finding.Violation,
		Doc: "Progress names a token that the other side supplied.", Source: progress + " § Behavior Requirements",
		clauses: eachProgress(func(j *judge, m *message, offering []*message) {
			if j.broken(len(offering) == 0) {
				j.accuse(nil, "progress names the token %s, which no request had", m.Params.Get("progressToken").Source()).at(m.Moment)
			}
		}),
	},
	{
		ID: "progress-increases", Level: finding.Violation, clauses: eachProgress(progressIncreases),
		Doc: "Within one request, each progress value exceeds the one before.", Source: progress + " § Progress Flow",
	},
	{
		ID: "progress-stops", Level: finding.Violation, clauses: eachProgress(progressStops),
		Doc: "No progress follows the response.", Source: progress + " § Implementation Notes",
	},
	{
		ID: "tool-output-schema", Level: finding.Violation, Scope: server.in(rev20250618, ""),
		Doc: "A tool's successful result has structuredContent that fits its outputSchema.", Source: "server/tools § Output Schema",
		clauses: owes(inputs(answeredRequests("tools/call"), ledger.WellPut|ledger.KnownCatalog, toolOutputSchema)),
	},
	{
		ID: "invalid-params-code", Level: finding.Warning, Scope: server,
		Doc:    "A bad cursor, log level or prompt name is refused with -32602.",
		Source: "server/utilities/pagination, server/utilities/logging, server/prompts § Error Handling",
		clauses: owes(
			inputs(answeredRequests("prompts/get"), ledger.WellPut|ledger.KnownCatalog, unknownPromptCode),
			inputs(hasCursor, ledger.WellPut, invalidParamsCode),
			inputs(hasUnknownLevel, ledger.Attended, invalidParamsCode).with(transcript.BadParams),
		),
	},
	{
		ID: "resource-missing-code", Level: finding.Warning, Scope: server,
		Doc: "Reading a resource that does not exist gives -32002, or -32602 in 2026-07-28. " +
			"That is a MUST there, but only the server knows what exists.",
		Source:  "server/resources § Error Handling",
		clauses: owes(inputs(answeredRequests("resources/read"), ledger.WellPut|ledger.KnownCatalog, resourceMissingCode)),
	},
}

// cancelKnownID holds on stdio only: on HTTP the request may have been lost with its stream, or be behind its cancellation.
func cancelKnownID(j *judge, m *message) {
	if j.Modern() && j.IsServer() {
		return // there a server cancels the client's subscription, which server-cancel-listen checks
	}
	if id := m.Params.Get("requestId"); id != nil && j.broken(len(j.Requests(transcript.Target, id)) == 0) {
		j.accuse(nil, "a cancellation names the id %s, which its sender never used", id.Text).at(m.Moment)
	}
}

func cancelInvalidIgnored(j *judge, cancel *message) {
	for _, m := range j.Asked {
		inFlight := m.Seq < cancel.Seq && answered(m) && cancel.Seq < m.Answer().Seq && !m.Cancelled.Happened()
		if inFlight && j.broken(strings.Contains(strings.ToLower(m.Answer().Error.Source()), "cancel")) {
			j.accuse(nil, "a cancellation of another id ends %s", m.Method).at(cancel.Moment, m.Answer().Moment)
		}
	}
}

func offersToken(m *message) bool { return requests(m) && m.Token() != nil }

// previous returns the message that comes before m in a list that is in order, or nil.
func previous(list []*message, m *message) *message {
	if i, _ := slices.BinarySearchFunc(list, m, func(a, b *message) int { return a.Seq - b.Seq }); i > 0 {
		return list[i-1]
	}
	return nil
}

func progressToken(j *judge, m *message) {
	first := previous(j.Offering(transcript.Target, m.Token()), m)
	if j.broken(answered(first) && m.Seq < first.Answer().Seq && !first.Cancelled.Happened()) {
		j.accuse(nil, "two requests in flight have the progress token %s", m.Token().Text).at(first.Moment, m.Moment)
	}
}

// eachProgress checks each progress notification, with the requests that offered its token.
func eachProgress(check func(j *judge, m *message, offering []*message)) []clause {
	wellFormed := func(m *message) bool { return m.Method == "notifications/progress" && m.Flaw == transcript.Intact }
	return owes(outputs(wellFormed, ledger.ValidInput|ledger.OwnParams, func(j *judge, m *message) {
		check(j, m, j.Offering(transcript.Peer, m.Params.Get("progressToken")))
	}))
}

func progressIncreases(j *judge, m *message, offering []*message) {
	if len(offering) != 1 || resumed(m) {
		return
	}
	if before := previous(offering[0].Progress, m); before != nil && before.Stream == m.Stream && j.broken(m.Amount() <= before.Amount()) {
		j.accuse(place(j.toolOf(offering[0])), "progress goes from %v to %v", before.Amount(), m.Amount()).at(before.Moment, m.Moment)
	}
}

func progressStops(j *judge, m *message, offering []*message) {
	if len(offering) != 1 || offering[0].Cancelled.Happened() || offering[0].Params.Get("task") != nil {
		return
	}
	if reply := offering[0].Answer(); reply != nil && reply.Stream == m.Stream && j.broken(reply.Seq < m.Seq) {
		j.accuse(nil, "progress follows the response").at(reply.Moment, m.Moment)
	}
}

func (j *judge) catalog() *profile.Catalog { return j.t.Profile.CatalogIn(j.Revision) }

func toolOutputSchema(j *judge, m *message) {
	result, tool := m.FinalResult(), j.catalog().Tool(m.Params.Get("name").Str())
	if result == nil || tool == nil || result.Get("isError").Source() == "true" || result.Get("resultType").Str() == "input_required" {
		return
	}
	_, output := tool.Schemas()
	if output == nil || !j.Modern() && !strings.Contains(string(tool.Output), `"object"`) {
		return
	}
	if content := result.Get("structuredContent"); j.broken(content == nil) {
		j.accuse(place(j.toolOf(m), "missing"), "%s has an outputSchema, but gives no structuredContent", tool.Name).at(m.Final().Moment)
	} else if err := output.Validate([]byte(content.Text)); err != nil {
		j.accuse(place(j.toolOf(m)), "the output of %s does not fit its schema: %v", tool.Name, err).at(m.Final().Moment)
	}
}

func hasCursor(m *message) bool {
	return transcript.Cacheable(m.Method) && strings.HasSuffix(m.Method, "/list") && m.Params.Get("cursor") != nil
}

func hasUnknownLevel(m *message) bool {
	return m.Method == "logging/setLevel" && m.Path == "level" && m.Params.Get("level").Str() != ""
}

func unknownPromptCode(j *judge, m *message) {
	if !slices.ContainsFunc(j.catalog().Prompts, func(p profile.Prompt) bool { return p.Name == m.Params.Get("name").Str() }) {
		invalidParamsCode(j, m)
	}
}

func invalidParamsCode(j *judge, m *message) {
	if code := m.Answer().Code(); code != "" && code != "-32601" && j.broken(code != "-32602") {
		j.accuse(place(m.Method), "%s with bad params gives the error code %s", m.Method, code).at(m.Answer().Moment)
	}
}

func resourceMissingCode(j *judge, m *message) {
	uri, code, want := m.Params.Get("uri").Str(), m.Answer().Code(), "-32002"
	if j.Modern() {
		want = "-32602"
	}
	mayExist := slices.Contains(j.catalog().Resources, uri) || slices.ContainsFunc(j.catalog().Templates, func(template string) bool {
		prefix, _, _ := strings.Cut(template, "{")
		return strings.HasPrefix(uri, prefix)
	})
	if code != "" && code != "-32601" && strings.Contains(uri, "://") && !mayExist && j.broken(code != want) {
		j.accuse(place(code), "a resource that does not exist gives the error code %s, and not %s", code, want).at(m.Answer().Moment)
	}
}
