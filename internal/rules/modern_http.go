package rules

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const streamable = "basic/transports/streamable-http"

// modernHTTPRules hold in 2026-07-28 over Streamable HTTP.
var modernHTTPRules = []*Rule{
	{
		ID: "unknown-method-404", Level: finding.Violation, Scope: httpServer.in(rev20260728, ""),
		Doc: "A method that is not implemented gets 404 with -32601.", Source: streamable + " § Protocol Version Header",
		clauses: eachPost(ledger.Established|ledger.Served|ledger.Uncancelled, func(j *judge, st *stream) {
			m := st.Up[0]
			unknown := m.Answer().Code() == "-32601" && j.Method(transcript.Peer, m.Method) == nil || m.Method == "unknown/method"
			if unknown && requests(m) && j.broken(st.Status != http.StatusNotFound || m.Answer().Code() != "-32601") {
				j.accuse(nil, "the unknown method %s gets HTTP %d %s", m.Method, st.Status, m.Answer().Code()).at(st.Answered)
			}
		}),
	},
	{
		ID: "header-mismatch", Level: finding.Violation, Scope: httpServer.in(rev20260728, ""),
		clauses: eachAltered("Mcp-", refusalDue, headerMismatch),
		Doc:     "A mirrored header that is missing, malformed or unlike the body gets 400 with -32020.",
		Source:  streamable + " § Server Validation",
	},
	{
		ID: "version-header-required", Level: finding.Warning, Scope: httpServer.in(rev20260728, ""),
		Source: streamable + " § Protocol Version Header",
		Doc: "A server that speaks nothing before 2025-06-18 refuses a request without MCP-Protocol-Version. " +
			"That is a MUST, but a run may have left out the older revisions.",
		clauses: eachAltered(transcript.VersionHeader, refusalDue, func(j *judge, st *stream, values []string) {
			hasOldClients := slices.ContainsFunc(j.t.Profile.Revisions, func(rev schema.Revision) bool { return rev < rev20250618 })
			if values == nil && !hasOldClients && holdsRequest(st) && st.Up[0].Method != "initialize" && j.broken(st.Up[0].Outcome() != nil) {
				j.accuse(nil, "%s is served without MCP-Protocol-Version", st.Up[0].Method).at(st.Answered)
			}
		}),
	},
	{
		ID: "origin-403", Level: finding.Warning, Scope: httpServer.in(rev20251125, ""), Source: "basic/transports § Security Warning",
		Doc: "A request that is refused for its Origin gets 403. That is a MUST, but any refusal keeps the server safe.",
		clauses: eachAltered("Origin", ledger.Available|ledger.Established|ledger.Live, func(j *judge, st *stream, _ []string) {
			// An error with the request's id shows that the server got as far as the body.
			refused := holdsRequest(st) && st.Status >= 400 && !st.Throttled() && st.Status != http.StatusUnauthorized
			if refused && (st.Status == http.StatusForbidden || !answered(st.Up[0])) && j.Probe.Passed() &&
				j.broken(st.Status != http.StatusForbidden) {
				j.accuse(nil, "a request from a foreign Origin gets HTTP %d", st.Status).at(st.Answered)
			}
		}),
	},
	{
		ID: "old-verbs-405", Level: finding.Warning, Scope: httpServer.in(rev20260728, ""),
		Doc:    "A server that speaks only 2026-07-28 answers GET and DELETE with 405.",
		Source: streamable + " § Earlier Streamable HTTP Revisions",
		clauses: owes(exchanges(verb("GET", "DELETE"), ledger.Served, func(j *judge, st *stream) {
			onlyModern := slices.Equal(j.t.Profile.Revisions, []schema.Revision{rev20260728})
			if onlyModern && len(st.Altered) == 0 && j.broken(st.Status != http.StatusMethodNotAllowed) {
				j.accuse(place(st.Verb), "%s gets HTTP %d", st.Verb, st.Status).at(st.Answered)
			}
		})),
	},
	{
		ID: "headers-mirror-body", Level: finding.Violation, Scope: httpClient.in(rev20260728, ""),
		clauses: owes(outputs(requests, ledger.Orderly|ledger.OwnMeta, headersMirrorBody)),
		Doc:     "The version, Mcp-Method and Mcp-Name headers match the body, with unsafe values in base64.",
		Source:  streamable + " § Request Metadata",
	},
}

func headerMismatch(j *judge, st *stream, values []string) {
	if !holdsRequest(st) || len(values) > 1 || j.Method(transcript.Peer, st.Up[0].Method) == nil {
		return
	}
	m, name := st.Up[0], st.Altered[0]
	var input *jsonValue
	if tool := j.catalog().Tool(m.Params.Get("name").Str()); tool != nil {
		input, _ = jsontree.Parse(string(tool.Input))
	}
	want, due := transcript.Mirrored(m.Value, input)[name]
	got := transcript.DecodeHeader(strings.Join(values, ""))
	wantNumber, notNumber := strconv.ParseFloat(want, 64)
	gotNumber, _ := strconv.ParseFloat(got, 64)
	matches := got == want || notNumber == nil && gotNumber == wantNumber
	// Without the version a server may take the request for an older one.
	versionMissing := name == transcript.VersionHeader && got == ""
	if !due || matches || versionMissing || m.Meta("protocolVersion").Str() != string(rev20260728) {
		return
	}
	code := m.Answer().Code()
	if code == "" && len(st.Down) > 0 {
		code = st.Down[0].Code()
	}
	excused := code == "-32601" ||
		name == transcript.VersionHeader && (code == "-32022" || schema.For(schema.Revision(got)) == nil && st.Status == http.StatusBadRequest)
	if j.broken(!excused && (st.Status != http.StatusBadRequest || code != "-32020")) {
		kind := strings.Join(strings.SplitN(name, "-", 3)[:2], "-")
		j.accuse(place(strings.ToLower(kind)), "the header %s: %q, where the body has %q, gets HTTP %d %s", name, got, want, st.Status, code).
			at(st.Answered)
	}
}

func headersMirrorBody(j *judge, m *message) {
	if m.Meta("protocolVersion") == nil || strings.HasPrefix(m.Method, "tasks/") && !j.TasksExtension {
		return
	}
	for name, want := range transcript.Mirrored(m.Value, nil) {
		got := m.Stream.Request.Get(name)
		plain := !strings.ContainsFunc(got, func(r rune) bool { return r > '~' })
		if want != "" && j.broken(transcript.DecodeHeader(got) != want || !plain) {
			j.accuse(place(strings.ToLower(name)), "the header %s is %q, but the body has %q", name, got, want).at(m.Moment)
		}
	}
}
