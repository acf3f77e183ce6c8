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

var messageRules = []*Rule{
	shapeRule("utf8", both.in(rev20250326, ""), transcript.NotUTF8, "Messages are valid UTF-8.", "basic/transports"),
	{
		ID: "stdio-only-messages", Level: finding.Violation, Scope: both.over(profile.Stdio),
		Doc:     "Each line on stdout holds one whole message and nothing else. Logs belong on stderr.",
		Source:  "basic/transports § stdio",
		clauses: owes(outputs(every, ledger.NotRelayed, strayLine), outputs(batched, ledger.ValidInput|ledger.Established, strayBatch)),
	},
	shapeRule("jsonrpc-version", both, transcript.BadVersion, `jsonrpc is the string "2.0".`, "JSON-RPC 2.0 § 4, § 5"),
	shapeRule("request-id-type", both, transcript.BadID, "A request has an id that is a string or an integer.", "basic/index § Requests"),
	shapeRule("notification-no-id", both, transcript.NotificationID, "A notification has no id.", "basic/index § Notifications"),
	shapeRule("result-xor-error", both, transcript.NotOneOutcome, "A response has exactly one of result and error.", "JSON-RPC 2.0 § 5"),
	shapeRule("error-shape", both, transcript.BadError, "An error has an integer code and a string message.", "JSON-RPC 2.0 § 5.1"),
	{
		ID: "schema-valid", Level: finding.Violation,
		Doc: "The envelope, and the params or result of a known method, fit the schema.", Source: "basic/index § Schema",
		clauses: owes(outputs(every, ledger.ValidInput|ledger.OwnParams, schemaValid)),
	},
	{
		ID: "newer-revision", Level: finding.Violation,
		Doc: "A message uses nothing, such as a kind of content, " +
			"that only a later revision than the agreed one has (a warning before 2025-06-18).",
		Source:  "basic/lifecycle § Operation",
		clauses: owes(outputs(every, ledger.ValidInput|ledger.OwnParams, newerRevision)),
	},
	{
		ID: "request-id-fresh", Level: finding.Violation, Scope: both.in("", rev20251125),
		Doc: "A sender never repeats its own request id in a session.", Source: "basic/index § Requests",
		clauses: idReuse(func(_, _ *message) bool { return true }),
	},
	{
		ID: "request-id-pending", Level: finding.Violation, Scope: client.in(rev20260728, ""),
		Doc: "A new id never equals that of the sender's unanswered request.", Source: "basic/index § Requests",
		clauses: idReuse(stillPending),
	},
	{
		ID: "notification-no-reply", Level: finding.Violation,
		Doc: "A well-formed notification or response is not answered.", Source: "basic/index § Notifications; JSON-RPC 2.0 § 4.1",
		clauses: eachResponse(func(j *judge, m *message) {
			if j.broken(m.Request == nil && j.answersNoRequest(m)) {
				j.accuse(j.cause(), "a notification or a response is answered, as only a request may be").at(m.Moment)
			}
		}),
	},
	{
		ID: "response-id-match", Level: finding.Violation,
		Doc:    "A response has the id of a request, in type and value. One that answers a stray response is a warning.",
		Source: "basic/index § Responses",
		clauses: append(eachResponse(func(j *judge, m *message) {
			if j.broken(m.Request == nil && !j.answersNoRequest(m)) {
				j.accuse(nil, "a response has the id %q, which no request had", m.ID.Source()).at(m.Moment)
			}
		}), inputs(responses, ledger.Attended, strayAnswered).with(transcript.Stray)),
	},
	{
		ID: "id-precision", Level: finding.Warning,
		Doc:     "An integer id beyond 2^53 comes back unchanged, or is refused. JSON lets a parser limit precision.",
		Source:  "basic/index § Responses; RFC 8259 § 6",
		clauses: owes(inputs(requests, ledger.Attended, idPrecision).with(transcript.HugeNumber)),
	},
	{
		ID: "response-once", Level: finding.Violation,
		Doc: "A request gets at most one response.", Source: "JSON-RPC 2.0 § 5",
		clauses: owes(outputs(func(m *message) bool { return m.Request != nil && !resumed(m) }, ledger.Orderly, responseOnce)),
	},
	{
		ID: "batch-no-initialize", Level: finding.Violation, Scope: client.in(rev20250326, rev20250326),
		Doc: "No batch holds initialize.", Source: "basic/lifecycle § Initialization",
		clauses: owes(outputs(method("initialize"), always, func(j *judge, m *message) {
			if j.broken(m.Batched) {
				j.accuse(nil, "initialize is sent in a batch").at(m.Moment)
			}
		})),
	},
	{
		ID: "invalid-unanswered", Level: finding.Note, Scope: server.over(profile.Stdio),
		Doc: "An invalid request whose id can be read gets an error, so that its sender need not time out. MCP allows silence.",
		clauses: owes(
			inputs(answerable, silenceShows, invalidUnanswered).with(transcript.BadVersion),
			inputs(answerable, silenceShows, invalidUnanswered).with(transcript.BadParams),
		),
	},
}

func shapeRule(id string, scope Scope, flaw transcript.Flaw, doc, source string) *Rule {
	return &Rule{ID: id, Level: finding.Violation, Scope: scope, Doc: doc, Source: source, clauses: owes(shape(flaw))}
}

func shape(flaw transcript.Flaw) clause {
	needs := ledger.NotRelayed
	if flaw == transcript.NotUTF8 || flaw == transcript.BadID { // which may be the peer's own, coming back
		needs = ledger.ValidInput
	}
	return outputs(every, needs, func(j *judge, m *message) {
		if j.broken(m.Flaw == flaw) {
			j.accuse(place(topic(m)), "%s", m.Why).at(m.Moment)
		}
	})
}

func strayLine(j *judge, m *message) {
	if j.broken(m.Flaw == transcript.NotMessage) {
		j.accuse(place(topic(m)), "a line on stdout is not a JSON-RPC message").at(m.Moment)
	}
}

func batched(m *message) bool { return m.Batched }

func strayBatch(j *judge, m *message) {
	if j.broken(j.Revision > rev20250326) {
		j.accuse(place(topic(m)), "a line holds a batch, which this revision does not have").at(m.Moment)
	}
}

func paramsFit(rev schema.Revision, sender schema.Side, method, params string) bool {
	def := schema.For(rev).Method(sender, method)
	return def != nil && def.CheckParams([]byte(params)) == nil
}

func (j *judge) breaksSchema(m *message) bool {
	return (m.Flaw == transcript.BadEnvelope || m.Flaw == transcript.BadParams || m.Flaw == transcript.BadResult) && !j.hasOwnRule(m)
}

func schemaValid(j *judge, m *message) {
	if j.broken(j.breaksSchema(m) && !j.validLater(m)) {
		tool := j.toolOf(m.Request)
		if createsTask(m) { // the tool has not spoken yet
			tool = ""
		}
		j.accuse(place(topic(m), m.Path, tool), "%s does not fit the schema: %s", topic(m), m.Why).at(m.Moment)
	}
}

func newerRevision(j *judge, m *message) {
	if j.broken(j.breaksSchema(m) && j.validLater(m)) {
		j.accuse(place(topic(m)), "%s needs a later revision than %s", topic(m), j.Revision).
			at(m.Moment).got(m.Why).softly(j.Revision < rev20250618)
	}
}

// hasOwnRule reports whether a closer rule covers the flaw.
func (j *judge) hasOwnRule(m *message) bool {
	if !j.Modern() {
		return false
	}
	return m.Result != nil && (!knownResultType(m) || lacksCacheHints(m)) || m.Kind == transcript.Request && lacksMeta(m)
}

func (j *judge) validLater(m *message) bool {
	sender := j.t.Profile.Side
	for _, rev := range schema.Revisions() {
		if rev <= j.Revision || m.Flaw == transcript.BadEnvelope {
			continue
		}
		if m.Params != nil && paramsFit(rev, sender, m.Method, m.Params.Text) {
			return true
		}
		def := schema.For(rev).Method(sender.Other(), topic(m))
		if m.Result == nil || def == nil || def.Notification {
			continue
		}
		text := m.Result.Text
		if rev >= rev20260728 && m.Result.Get("resultType") == nil && len(m.Result.Items) > 0 {
			text = `{"resultType":"complete",` + strings.TrimPrefix(text, "{")
		}
		if def.CheckResult([]byte(text)) == nil {
			return true
		}
	}
	return false
}

// idReuse is the clause against a request with the id of an earlier one, where clashes says that this is forbidden.
func idReuse(clashes func(first, second *message) bool) []clause {
	return owes(outputs(requests, ledger.Orderly, func(j *judge, m *message) {
		first := m.Reuses
		if j.broken(first != nil && !sameOnTwoStreams(first, m) && first.Method != "server/discover" && clashes(first, m)) {
			j.accuse(nil, "id %s is used for a second request", m.ID.Text).at(first.Moment, m.Moment)
		}
	}))
}

func stillPending(first, second *message) bool {
	settled := answered(first) && first.Answer().Seq < second.Seq || first.Stream != nil && first.Stream.Ended.Before(second.Moment)
	return !settled && !first.Cancelled.Happened()
}

func sameOnTwoStreams(a, b *message) bool { return a.Stream != b.Stream && a.Frame == b.Frame }

// eachResponse checks the target's responses. A client may answer what it made of a cut stream or an HTTP error.
func eachResponse(check func(*judge, *message)) []clause {
	return owes(
		outputs(responses, ledger.ValidInput|ledger.NoBatch, check).on(server),
		outputs(responses, ledger.Orderly|ledger.NoBatch, check).on(client),
	)
}

// answersNoRequest reports whether a response has no id, while every request has its own response.
func (j *judge) answersNoRequest(m *message) bool {
	return !transcript.IsID(m.ID) && !slices.ContainsFunc(j.Asked, func(r *message) bool { return r.Seq < m.Seq && !answered(r) })
}

// strayAnswered looks for a response to a response. Two such peers would never stop.
func strayAnswered(j *judge, stray *message) {
	i := slices.IndexFunc(j.Said, func(m *message) bool {
		return m.Seq > stray.Seq && m.Error != nil && m.Request == nil && transcript.SameID(m.ID, stray.ID)
	})
	if j.broken(i >= 0) {
		j.accuse(place("stray"), "a response that nothing asked for is itself answered").at(j.Said[i].Moment).softly(true)
	}
}

func idPrecision(j *judge, m *message) {
	i := slices.IndexFunc(j.Said, func(r *message) bool { return r.Seq > m.Seq && r.Result != nil && r.Request == nil })
	if j.broken(!answered(m) && i >= 0) {
		j.accuse(nil, "id %s comes back as %s", m.ID.Text, j.Said[i].ID.Source()).at(m.Moment, j.Said[i].Moment)
	}
}

func responseOnce(j *judge, m *message) {
	if first := m.Request.Answer(); j.broken(m != first && !sameOnTwoStreams(first, m)) {
		j.accuse(place(topic(m)), "%s is answered twice", topic(m)).at(first.Moment, m.Moment)
	}
}

// silenceShows is when no answer to an invalid request means that none will come.
const silenceShows = ledger.Attended | ledger.Uncancelled | ledger.VirtualClock | ledger.Responsive | ledger.Unblocked

func answerable(m *message) bool {
	return requests(m) && transcript.IsID(m.ID) && m.Method != "subscriptions/listen" && m.Method != "tools/call"
}

func invalidUnanswered(j *judge, m *message) {
	refused := slices.ContainsFunc(j.Said, func(r *message) bool { return r.Error != nil && r.Request == nil })
	if j.broken(!answered(m) && !refused) {
		j.accuse(departures(m.Flaw.Class()), "an invalid request gets no error response").at(m.Moment)
	}
}
