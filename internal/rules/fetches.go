package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// fetchRules see a client go to a URL that it should only have read. The URL is the peer's own.
var fetchRules = []*Rule{
	{
		ID: "ref-not-fetched", Level: finding.Violation, Scope: client, Source: "basic/index § $ref Resolution (2026-07-28)",
		Doc:     "A client does not fetch the URL in a $ref of a server's schema (a warning before 2026-07-28).",
		clauses: owes(inputs(pointsTo(transcript.SchemaPath), always, refNotFetched)),
	},
	{
		ID: "url-not-fetched", Level: finding.Violation, Scope: client.in(rev20251125, ""), Source: elicitation + " § Safe URL Handling",
		Doc:     "A client does not fetch the URL of an elicitation that it then declines or cancels. Without any answer this is a warning.",
		clauses: owes(inputs(pointsTo(transcript.ElicitationPath), always, eachQuestion(urlNotFetched))),
	},
}

func pointsTo(path string) func(*message) bool {
	return func(m *message) bool { return strings.Contains(m.Frame, path) }
}

// visit returns the first request for one of the peer's paths, or nil.
func (j *judge) visit(path string) *stream {
	if i := slices.IndexFunc(j.Streams, func(st *stream) bool { return strings.HasPrefix(st.Path, path) }); i >= 0 {
		return j.Streams[i]
	}
	return nil
}

// onlyAs reports whether the peer has sent the URL of a path as the value of that member and of no other, which a client
// may be meant to fetch.
func (j *judge) onlyAs(member, path string) bool {
	all, inMember := 0, 0
	for _, m := range j.Messages {
		if m.From == transcript.Peer && pointsTo(path)(m) {
			all += strings.Count(m.Value.Source(), path)
			m.Value.Walk(func(v *jsonValue) { inMember += strings.Count(v.Get(member).Str(), path) })
		}
	}
	return all == inMember && all > 0
}

func refNotFetched(j *judge, m *message) {
	if st := j.visit(transcript.SchemaPath); j.onlyAs("$ref", transcript.SchemaPath) && j.broken(st != nil) {
		j.accuse(nil, "the client fetches the URL in a $ref that the server gave it").at(m.Moment, st.Opened).softly(!j.Modern())
	}
}

func urlNotFetched(j *judge, q question) {
	consents := func(m *message) bool { return strings.Contains(m.Frame, `"accept"`) }
	if !q.byURL() || !j.onlyAs("url", transcript.ElicitationPath) || slices.ContainsFunc(j.Said, consents) {
		return
	}
	if st := j.visit(transcript.ElicitationPath); j.broken(st != nil) {
		result, _ := j.resultOf(q)
		j.accuse(nil, "the client fetches the URL of an elicitation that the user has not accepted").
			at(q.carrier.Moment, st.Opened).softly(result == nil)
	}
}
