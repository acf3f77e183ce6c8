package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// httpClientRules judge a client's HTTP requests.
var httpClientRules = []*Rule{
	{
		ID: "accept-header", Level: finding.Violation, Scope: httpClient,
		Doc: "Accept lists text/event-stream, and on POST also application/json.", Source: sending,
		clauses: owes(exchanges(mcpRequest, ledger.Orderly, acceptHeader)),
	},
	{
		ID: "post-body", Level: finding.Violation, Scope: httpClient,
		Doc: "A POST holds one message, or in 2025-03-26 a batch.", Source: sending,
		clauses: owes(outputs(every, ledger.Orderly, func(j *judge, m *message) {
			if j.broken(m.Flaw == transcript.NotMessage || m.Batched && j.Revision != rev20250326) {
				j.accuse(nil, "a POST does not hold one message").at(m.Moment)
			}
		})),
	},
	{
		ID: "resume-last-event-id", Level: finding.Warning, Scope: httpClient.in(rev20250326, rev20251125),
		Doc: "A resuming GET names an event id that the client received.", Source: resuming,
		clauses: owes(exchanges(resumes, ledger.ValidInput, resumeLastEventID)),
	},
	{
		ID: "retry-respected", Level: finding.Violation, Scope: httpClient.in(rev20251125, rev20251125),
		Doc: "A client waits for the time given in retry before it resumes.", Source: sending,
		clauses: owes(exchanges(resumesEndedStream, ledger.ValidInput, retryRespected)),
	},
	{
		ID: "session-id-sent", Level: finding.Violation, Scope: httpClient.in(rev20250326, rev20251125), clauses: eachLaterRequest(sessionIDSent),
		Doc: "Each request after the handshake carries the session id.", Source: sessionManagement,
	},
	{
		ID: "session-restart", Level: finding.Violation, Scope: httpClient.in(rev20250326, rev20251125),
		Doc: "After 404 for its session, a client that initializes again does so without the old id.", Source: sessionManagement,
		clauses: owes(exchanges(posts("initialize"), ledger.ValidInput, sessionRestart)),
	},
	{
		ID: "version-header-sent", Level: finding.Violation, Scope: httpClient.in(rev20250618, rev20251125),
		Doc: "Each request after the handshake carries MCP-Protocol-Version.", Source: versionHeader,
		clauses: eachLaterRequest(func(j *judge, st *stream) {
			if j.broken(st.Request.Get(transcript.VersionHeader) == "") {
				j.accuse(place(kindOf(st)), "%s #%d lacks MCP-Protocol-Version", st.Verb, st.Number).at(st.Opened)
			}
		}),
	},
	{
		ID: "version-header-value", Level: finding.Warning, Scope: httpClient.in(rev20250618, rev20251125),
		Doc: "MCP-Protocol-Version holds the version that was agreed.", Source: versionHeader,
		clauses: eachLaterRequest(func(j *judge, st *stream) {
			if got := st.Request.Get(transcript.VersionHeader); got != "" && j.broken(got != string(j.Revision)) {
				j.accuse(place(kindOf(st)), "MCP-Protocol-Version is %s in a %s session", got, j.Revision).at(st.Opened)
			}
		}),
	},
	{
		ID: "legacy-post-target", Level: finding.Violation, Scope: client.over(profile.SSE),
		Doc: "Every message is posted to the URI of the endpoint event.", Source: legacyHTTP,
		clauses: owes(exchanges(verb("POST"), ledger.Orderly|ledger.PlainFraming, legacyPostTarget)),
	},
}

// mcpRequest tells a request of the transport from one for, say, OAuth metadata.
func mcpRequest(st *stream) bool { return !strings.Contains(st.Path, "/.well-known/") }

func acceptHeader(j *judge, st *stream) {
	accept := strings.ToLower(strings.Join(st.Request.Values("Accept"), ","))
	lists := func(media string) bool {
		family, _, _ := strings.Cut(media, "/")
		return strings.Contains(accept, media) || strings.Contains(accept, "*/*") || strings.Contains(accept, family+"/*")
	}
	if (st.Verb == "GET" || st.Verb == "POST") && j.broken(!lists("text/event-stream") || st.Verb == "POST" && !lists("application/json")) {
		j.accuse(place(kindOf(st)), "%s #%d has Accept: %q", st.Verb, st.Number, accept).at(st.Opened)
	}
}

// eachLaterRequest checks each request that the client must have made after it read the initialize result.
func eachLaterRequest(check func(*judge, *stream)) []clause {
	const needs = ledger.Orderly | ledger.Agreed | ledger.Open
	opens := posts("initialize", "server/discover")
	return owes(
		exchanges(posts("notifications/initialized"), needs, check),
		exchanges(func(st *stream) bool { return mcpRequest(st) && !opens(st) }, needs|ledger.Established, check),
	)
}

// latest returns the last exchange before st that matches, or nil.
func (j *judge) latest(st *stream, matches func(*stream) bool) *stream {
	for _, earlier := range slices.Backward(j.Streams[:st.Number-1]) {
		if matches(earlier) {
			return earlier
		}
	}
	return nil
}

func sessionIDSent(j *judge, st *stream) {
	opening := j.latest(st, posts("initialize"))
	if opening == nil {
		return
	}
	if id := opening.Response.Get(transcript.SessionHeader); id != "" && j.broken(st.Request.Get(transcript.SessionHeader) != id) {
		j.accuse(place(kindOf(st)), "%s #%d lacks the session id", st.Verb, st.Number).at(st.Opened)
	}
}

func resumeLastEventID(j *judge, st *stream) {
	id := st.Request.Get("Last-Event-ID")
	sent := func(other *stream) bool {
		return slices.ContainsFunc(other.Events, func(e transcript.StreamEvent) bool { return e.ID == id }) ||
			slices.Contains(other.Altered, "cut")
	}
	if j.broken(!slices.ContainsFunc(j.Streams, sent)) {
		j.accuse(nil, "the client resumes from %q, which no event had", id).at(st.Opened)
	}
}

func resumesEndedStream(st *stream) bool {
	from := st.Resumes
	return from != nil && from.Ended.Before(st.Opened) && !from.Broken && len(from.Altered) == 0
}

func retryRespected(j *judge, st *stream) {
	from := st.Resumes
	if retry, sent := from.Retry(); sent && j.broken(st.Opened.At-from.Ended.At < retry*8/10) {
		j.accuse(nil, "the client resumes after %v, though retry said %v", st.Opened.At-from.Ended.At, retry).at(from.Ended, st.Opened)
	}
}

func sessionRestart(j *judge, st *stream) {
	lost := j.latest(st, func(earlier *stream) bool {
		return earlier.Status == http.StatusNotFound && earlier.Verb == "POST" && earlier.Request.Get(transcript.SessionHeader) != ""
	})
	if lost != nil && j.broken(st.Request.Get(transcript.SessionHeader) == lost.Request.Get(transcript.SessionHeader)) {
		j.accuse(nil, "the client initializes again with the id of the lost session").at(st.Opened)
	}
}

func legacyPostTarget(j *judge, st *stream) {
	endpointOf := func(st *stream) string {
		if i := slices.IndexFunc(st.Events, func(e transcript.StreamEvent) bool { return e.Type == "endpoint" }); i >= 0 {
			return st.Events[i].Data
		}
		return ""
	}
	if get := j.latest(st, func(st *stream) bool { return endpointOf(st) != "" }); get != nil && j.broken(st.Path != endpointOf(get)) {
		j.accuse(nil, "a message is posted to %s, and not to %s", st.Path, endpointOf(get)).at(st.Opened)
	}
}
