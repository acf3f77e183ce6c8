package rules

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	sessionManagement = "basic/transports § Session Management"
	versionHeader     = "basic/transports § Protocol Version Header"
)

// sessionRules judge how a server treats session ids and other request headers.
var sessionRules = []*Rule{
	{
		ID: "session-id-chars", Level: finding.Violation, Scope: withSessions,
		Doc: "A session id has only the bytes 0x21 to 0x7E.", Source: sessionManagement,
		clauses: owes(session(ledger.ValidInput, func(j *judge) {
			if j.ID != "" && j.broken(strings.ContainsFunc(j.ID, func(r rune) bool { return r < 0x21 || r > 0x7e })) {
				j.accuse(nil, "the session id %q has bytes that are not visible ASCII", j.ID).at(j.Streams[0].Answered)
			}
		})),
	},
	{
		ID: "session-missing-400", Level: finding.Warning, Scope: withSessions,
		Doc: "A POST that is refused for lack of a session id gets 400.", Source: sessionManagement,
		clauses: eachAltered(transcript.SessionHeader, ledger.Served, func(j *judge, st *stream, values []string) {
			if values == nil && st.Verb == "POST" && st.Status >= 400 && j.broken(st.Status != http.StatusBadRequest) {
				j.accuse(nil, "a POST without the session id gets HTTP %d", st.Status).at(st.Answered)
			}
		}),
	},
	{
		ID: "get-without-session", Level: finding.Warning, Scope: withSessions,
		clauses: owes(exchanges(verb("GET"), ledger.Available, getWithoutSession)),
		Doc: "A GET without a session gets a stream or 405. " +
			"The specification also suggests 400, but clients that probe this way abort on it.",
		Source: listening,
	},
	{
		ID: "session-ended-404", Level: finding.Violation, Scope: withSessions, clauses: owes(inputs(requests, ledger.Served, sessionEnded404)),
		Doc:    "Once a session is deleted, its id gets 404. A server that goes on serving it gets a warning, since it may not have ended it.",
		Source: sessionManagement,
	},
	{
		ID: "unknown-session", Level: finding.Warning, Scope: withSessions,
		Doc: "A server that issues session ids refuses one that it never issued.", Source: sessionManagement,
		clauses: eachAltered(transcript.SessionHeader, ledger.Served, func(j *judge, st *stream, values []string) {
			if len(values) == 1 && values[0] != "" && j.ID != "" && j.lender(values[0]) == nil && st.Verb != "DELETE" &&
				(st.Verb == "GET" || holdsRequest(st) && st.Up[0].Method != "initialize") && j.broken(st.Accepted()) {
				j.accuse(place(st.Verb), "%s with an invented session id gets HTTP %d", st.Verb, st.Status).at(st.Answered)
			}
		}),
	},
	{
		ID: "session-without-handshake", Level: finding.Warning, Scope: withSessions,
		Doc: "An initialize that fails starts no session: nobody will end it.", Source: sessionManagement,
		clauses: owes(inputs(answeredRequests("initialize"), always, func(j *judge, m *message) {
			id := m.Stream.Response.Get(transcript.SessionHeader)
			if m.Answer().Code() != "" && j.broken(id != "" && id != m.Stream.Request.Get(transcript.SessionHeader)) {
				j.accuse(nil, "a failed initialize is given a session id").at(m.Answer().Moment)
			}
		})),
	},
	{
		ID: "stream-outlives-session", Level: finding.Warning, Scope: withSessions,
		clauses: owes(session(ledger.Undisturbed|ledger.VirtualClock, streamOutlivesSession)),
		Doc:     "Deleting a session ends its GET stream.",
	},
	{
		ID: "version-header-400", Level: finding.Violation, Scope: httpServer.in(rev20250618, rev20251125),
		Doc: "After initialization, an invalid or unsupported MCP-Protocol-Version gets 400.", Source: versionHeader,
		clauses: eachAltered(transcript.VersionHeader, refusalDue, func(j *judge, st *stream, values []string) {
			invalid := len(values) == 1 && values[0] != "" && schema.For(schema.Revision(values[0])) == nil && !strings.HasPrefix(values[0], "202")
			if invalid && holdsRequest(st) && st.Up[0].Method != "initialize" &&
				(st.Accepted() || st.Up[0].Method == "ping") && j.broken(st.Status != http.StatusBadRequest) {
				j.accuse(nil, "MCP-Protocol-Version %q gets HTTP %d", values[0], st.Status).at(st.Answered)
			}
		}),
	},
	{
		ID: "wildcard-accept", Level: finding.Warning, Scope: httpServer,
		Doc: "Accept: */* is taken to accept both reply types, as plain HTTP has it.", Source: "RFC 9110 § 12.5.1",
		clauses: eachAltered("Accept", ledger.Served, func(j *judge, st *stream, values []string) {
			if slices.Equal(values, []string{"*/*"}) && j.broken(st.Status == http.StatusNotAcceptable) {
				j.accuse(nil, "Accept: */* gets HTTP 406").at(st.Answered)
			}
		}),
	},
	{
		ID: "origin-checked", Level: finding.Warning, Scope: server.over(profile.HTTP, profile.SSE),
		Doc:    "A request from a foreign Origin is refused. That is a MUST, but only the server knows which origins it allows.",
		Source: "basic/transports § Security Warning",
		clauses: eachAltered("Origin", ledger.Available, func(j *judge, st *stream, values []string) {
			if len(values) == 1 && strings.HasSuffix(values[0], ".invalid") && j.broken(st.Accepted()) {
				j.accuse(nil, "a request from the foreign origin %s is served", values[0]).at(st.Answered)
			}
		}),
	},
}

// eachAltered checks the exchange, if there is one, whose only defect and the session's first is that header.
func eachAltered(header string, needs ledger.Need, check func(j *judge, st *stream, values []string)) []clause {
	altered := func(st *stream) bool { return len(st.Altered) == 1 && strings.HasPrefix(st.Altered[0], header) }
	return owes(exchanges(altered, needs|ledger.Attended, func(j *judge, st *stream) {
		check(j, st, st.Request[st.Altered[0]])
	}).with(transcript.BadHTTP))
}

func getWithoutSession(j *judge, st *stream) {
	plain := len(st.Altered) == 0 && !j.Ready.Before(st.Opened) || slices.Equal(st.Altered, []string{transcript.SessionHeader})
	if plain && st.Request[transcript.SessionHeader] == nil && !resumes(st) && j.broken(st.Status == http.StatusBadRequest) {
		j.accuse(nil, "a GET without a session gets HTTP 400").at(st.Answered)
	}
}

func sessionEnded404(j *judge, m *message) {
	deletion, st := j.Deletion(), m.Stream
	if deletion == nil || m.Seq < deletion.Ended.Seq || !m.Plain || len(st.Altered) > 0 {
		return
	}
	id := st.Request.Get(transcript.SessionHeader)
	if id != "" && id == deletion.Request.Get(transcript.SessionHeader) && j.broken(st.Status != http.StatusNotFound) {
		j.accuse(place(strconv.Itoa(st.Status)), "the id of a deleted session gets HTTP %d", st.Status).at(deletion.Answered, st.Answered).
			softly(st.Accepted())
	}
}

func streamOutlivesSession(j *judge) {
	deletion := j.Deletion()
	if deletion == nil {
		return
	}
	for _, st := range j.Streams {
		open := st.Verb == "GET" && streams(st) && st.Answered.Before(deletion.Opened) && !st.Ended.Before(deletion.Opened)
		if open && st.Request.Get(transcript.SessionHeader) == j.ID && j.broken(!st.Ended.Before(j.Teardown)) {
			j.accuse(nil, "GET #%d stays open after its session is deleted", st.Number).at(deletion.Answered)
		}
	}
}
