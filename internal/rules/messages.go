package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

var messageRules = []*Rule{
	shapeRule("utf8", both.in(revB, ""), transcript.NotUTF8, "Messages are valid UTF-8.", "basic/transports"),
	shapeRule("stdio-only-messages", both.over(profile.Stdio), transcript.NotMessage, "Each line holds one whole message and nothing else.", "basic/transports § stdio"),
	shapeRule("jsonrpc-version", both, transcript.BadVersion, `jsonrpc is the string "2.0".`, "JSON-RPC 2.0 § 4, § 5"),
	shapeRule("request-id-type", both, transcript.BadID, "A request has an id that is a string or an integer.", "basic/index § Requests"),
	shapeRule("notification-no-id", both, transcript.NotificationID, "A notification has no id.", "basic/index § Notifications"),
	shapeRule("result-xor-error", both, transcript.NotOneOutcome, "A response has exactly one of result and error.", "JSON-RPC 2.0 § 5"),
	shapeRule("error-shape", both, transcript.BadError, "An error has an integer code and a string message.", "JSON-RPC 2.0 § 5.1"),
	{
		ID: "schema-valid", Level: finding.Violation, check: func(j *judge) { schemaValid(j, false) },
		Doc: "The envelope, and the params or result of a known method, fit the schema.", Source: "basic/index § Schema",
	},
	{
		ID: "newer-revision", Level: finding.Warning, check: func(j *judge) { schemaValid(j, true) },
		Doc: "A message uses nothing, such as a kind of content, that only a later revision than the agreed one has.", Source: "basic/lifecycle § Operation",
	},
	{
		ID: "request-id-fresh", Level: finding.Violation, Scope: both.in("", revD), check: func(j *judge) { idReuse(j, false) },
		Doc: "A sender never repeats its own request id in a session.", Source: "basic/index § Requests",
	},
	{
		ID: "request-id-pending", Level: finding.Violation, Scope: client.in(revE, ""), check: func(j *judge) { idReuse(j, true) },
		Doc: "A new id never equals that of the sender's unanswered request.", Source: "basic/index § Requests",
	},
	{
		ID: "notification-no-reply", Level: finding.Violation, check: func(j *judge) { unmatchedResponses(j, false) },
		Doc: "A well-formed notification or response draws no response.", Source: "basic/index § Notifications; JSON-RPC 2.0 § 4.1",
	},
	{
		ID: "response-id-match", Level: finding.Violation, check: func(j *judge) { unmatchedResponses(j, true) },
		Doc: "A response has the id of a request, in type and value. One that answers a stray response is a warning.", Source: "basic/index § Responses",
	},
	{
		ID: "id-precision", Level: finding.Warning, check: idPrecision,
		Doc: "An integer id beyond 2^53 comes back unchanged, or is refused. JSON lets a parser limit precision.", Source: "basic/index § Responses; RFC 8259 § 6",
	},
	{
		ID: "response-once", Level: finding.Violation, check: responseOnce,
		Doc: "A request gets at most one response.", Source: "JSON-RPC 2.0 § 5",
	},
	{
		ID: "batch-no-initialize", Level: finding.Violation, Scope: client.in(revB, revB),
		Doc: "No batch holds initialize.", Source: "basic/lifecycle § Initialization",
		check: func(j *judge) {
			for _, m := range j.said {
				if m.Method == "initialize" && j.broken(m.Batched) {
					j.accuse(nil, "initialize is sent in a batch").at(m.Moment)
				}
			}
		},
	},
	{
		ID: "invalid-unanswered", Level: finding.Note, Scope: server, check: invalidUnanswered,
		Doc: "An invalid request whose id can be read gets an error, so that its sender need not time out. MCP allows silence.",
	},
}

func shapeRule(id string, scope Scope, flaw transcript.Flaw, doc, source string) *Rule {
	return &Rule{ID: id, Level: finding.Violation, Scope: scope, Doc: doc, Source: source, check: func(j *judge) {
		for _, m := range j.said {
			// Bad bytes, and a null result or id, may be the peer's own coming back.
			mayEcho := !j.unspoiled(m.Moment) && (flaw == transcript.NotUTF8 || flaw == transcript.BadID || j.t.Profile.Relays)
			strayBatch := flaw == transcript.NotMessage && m.Batched && j.Revision > revB && j.Ready.Before(m.Moment) && j.unspoiled(m.Moment)
			if !mayEcho && j.broken(m.Flaw == flaw || strayBatch) {
				j.accuse(place(subject(m)), "%s", cmp.Or(m.Why, "a line holds a batch")).at(m.Moment)
			}
		}
	}}
}

// fromApplication reports whether a client's message carries what a step had it send.
func (j *judge) fromApplication(m *message) bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool { return c.Method == m.Method && c.Params != "" })
}

// misused reports whether the application had passed params that no revision allows, which a client may keep for later.
func (j *judge) misused(by moment) bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool {
		return c.Params != "" && c.Started.Before(by) && !slices.ContainsFunc(schema.Revisions(), func(rev schema.Revision) bool {
			return paramsFit(rev, schema.Client, c.Method, c.Params)
		})
	})
}

func paramsFit(rev schema.Revision, sender schema.Side, method, params string) bool {
	def := schema.For(rev).Method(sender, method)
	return def != nil && def.CheckParams([]byte(params)) == nil
}

func schemaValid(j *judge, newer bool) {
	for _, m := range j.said {
		if !j.unspoiled(m.Moment) || j.fromApplication(m) || m.Request != nil && m.Request.Flaw != transcript.Intact {
			continue
		}
		flawed := m.Flaw == transcript.BadEnvelope || m.Flaw == transcript.BadParams || m.Flaw == transcript.BadResult
		if !j.broken(flawed && !j.hasOwnRule(m) && !j.misused(m.Moment) && j.validLater(m) == newer) {
			continue
		}
		if newer {
			j.accuse(place(subject(m)), "%s needs a later revision than %s", subject(m), j.Revision).at(m.Moment).got(m.Why)
		} else {
			j.accuse(place(subject(m), m.Path, j.toolOf(m.Request)), "%s does not fit the schema: %s", subject(m), m.Why).at(m.Moment)
		}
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
		def := schema.For(rev).Method(sender.Other(), subject(m))
		if m.Result == nil || def == nil || def.Notification {
			continue
		}
		text := m.Result.Text
		if rev >= revE && m.Result.Get("resultType") == nil && len(m.Result.Items) > 0 {
			text = `{"resultType":"complete",` + strings.TrimPrefix(text, "{")
		}
		if def.CheckResult([]byte(text)) == nil {
			return true
		}
	}
	return false
}

func idReuse(j *judge, onlyPending bool) {
	for _, m := range j.said {
		if m.Kind != transcript.Request || !j.Calm(m.Moment) {
			continue
		}
		first := m.Reuses
		reused := first != nil && !sameOnTwoStreams(first, m) && first.Method != "server/discover" &&
			(!onlyPending || !first.Cancelled.Happened() && (first.Answer() == nil || m.Seq < first.Answer().Seq) && (first.Stream == nil || !first.Stream.Ended.Before(m.Moment)))
		if j.broken(reused) {
			j.accuse(nil, "id %s is used for a second request", m.ID.Text).at(first.Moment, m.Moment)
		}
	}
}

func sameOnTwoStreams(a, b *message) bool { return a.Stream != b.Stream && a.Frame == b.Frame }

func unmatchedResponses(j *judge, withID bool) {
	for _, m := range j.said {
		if withID && m.Error != nil && m.Request == nil && j.answersStray(m) {
			j.accuse(place("stray"), "a response that nothing asked for draws a response").at(m.Moment).softly(true)
		}
		// A refused batch is batch-received's to report.
		if m.Kind != transcript.Response || !j.unspoiled(m.Moment) || !j.isServer() && !j.Calm(m.Moment) || m.Request == nil && slices.Contains(j.t.Traits, "batch") {
			continue
		}
		// A response that nothing was waiting for belongs to a notification if all requests have theirs.
		forNotification := !transcript.IsID(m.ID) && !slices.ContainsFunc(j.asked, func(r *message) bool { return r.Seq < m.Seq && r.Answer() == nil })
		if !j.broken(m.Request == nil && forNotification != withID) {
			continue
		}
		if withID {
			j.accuse(nil, "a response has the id %q, which no request had", m.ID.Source()).at(m.Moment)
		} else {
			j.accuse(j.cause(), "a message that is no request draws a response").at(m.Moment)
		}
	}
}

// answersStray reports whether m answers a response. Two such peers would never stop.
func (j *judge) answersStray(m *message) bool {
	return j.Flaw == transcript.Stray && slices.ContainsFunc(j.Messages, func(sent *message) bool {
		return sent.From == transcript.Peer && j.onlyFlaw(sent, transcript.Stray) && sent.Seq < m.Seq && transcript.SameID(sent.ID, m.ID) && len(j.Flaws) == 1
	})
}

func idPrecision(j *judge) {
	for _, m := range j.asked {
		if !j.onlyFlaw(m, transcript.HugeNumber) {
			continue
		}
		i := slices.IndexFunc(j.said, func(r *message) bool { return r.Seq > m.Seq && r.Result != nil && r.Request == nil })
		if j.broken(m.Answer() == nil && i >= 0) {
			j.accuse(nil, "id %s comes back as %s", m.ID.Text, j.said[i].ID.Source()).at(m.Moment, j.said[i].Moment)
		}
	}
}

func responseOnce(j *judge) {
	for _, m := range j.asked {
		if len(m.Answers) == 0 {
			continue
		}
		last := m.Answers[len(m.Answers)-1]
		resumed := last.Stream != nil && last.Stream.Request.Get("Last-Event-ID") != ""
		if j.Calm(last.Moment) && !resumed && j.broken(last != m.Answer() && !sameOnTwoStreams(m.Answer(), last)) {
			j.accuse(place(m.Method), "%s is answered twice", m.Method).at(m.Answer().Moment, last.Moment)
		}
	}
}

func invalidUnanswered(j *judge) {
	for _, m := range j.asked {
		malformed := m.Flaw == transcript.BadVersion || m.Flaw == transcript.BadParams
		if malformed && j.onlyFlaw(m, m.Flaw) && transcript.IsID(m.ID) && !transcript.HugeID(m.ID) && m.Stream == nil && j.t.Virtual && j.Probe.Passed() && !m.Cancelled.Happened() && !j.AwaitsPeer() {
			refused := slices.ContainsFunc(j.said, func(r *message) bool { return r.Error != nil && r.Request == nil })
			if j.broken(m.Answer() == nil && !refused && m.Method != "subscriptions/listen" && m.Method != "tools/call") {
				j.accuse(departures(m.Flaw.Class()), "an invalid request is dropped in silence").at(m.Moment)
			}
		}
	}
}
