package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// httpClientRules judge a client's HTTP requests.
var httpClientRules = []*Rule{
	{
		ID: "accept-header", Level: finding.Violation, Scope: httpClient, check: acceptHeader,
		Doc: "Accept lists text/event-stream, and on POST also application/json.", Source: sending,
	},
	{
		ID: "post-body", Level: finding.Violation, Scope: httpClient,
		Doc: "A POST holds one message, or in 2025-03-26 a batch.", Source: sending,
		check: func(j *judge) {
			for _, m := range j.said {
				if j.Calm(m.Moment) && j.broken(m.Flaw == transcript.NotMessage || m.Batched && j.Revision != revB) {
					j.accuse(nil, "a POST does not hold one message").at(m.Moment)
				}
			}
		},
	},
	{
		ID: "resume-last-event-id", Level: finding.Warning, Scope: httpClient.in(revB, revD), check: resumeLastEventID,
		Doc: "A resuming GET names an event id that the client received.", Source: resuming,
	},
	{
		ID: "retry-respected", Level: finding.Violation, Scope: httpClient.in(revD, revD), check: retryRespected,
		Doc: "A client waits for the time given in retry before it resumes.", Source: sending,
	},
	{
		ID: "session-id-sent", Level: finding.Violation, Scope: httpClient.in(revB, revD),
		Doc: "Each request after the handshake carries the session id.", Source: sessionManagement,
		check: eachLaterRequest(func(j *judge, st *stream) {
			id := ""
			for _, earlier := range j.Streams[:st.Number-1] {
				if len(earlier.Up) > 0 && earlier.Up[0].Method == "initialize" {
					id = earlier.Response.Get(transcript.SessionHeader)
				}
			}
			if id != "" && j.broken(st.Request.Get(transcript.SessionHeader) != id) {
				j.accuse(place(kindOf(st)), "%s #%d lacks the session id", st.Verb, st.Number).at(st.Opened)
			}
		}),
	},
	{
		ID: "session-restart", Level: finding.Violation, Scope: httpClient.in(revB, revD), check: sessionRestart,
		Doc: "After 404 for its session, a client that initializes again does so without the old id.", Source: sessionManagement,
	},
	{
		ID: "version-header-sent", Level: finding.Violation, Scope: httpClient.in(revC, revD),
		Doc: "Each request after the handshake carries MCP-Protocol-Version.", Source: versionHeader,
		check: eachLaterRequest(func(j *judge, st *stream) {
			if j.broken(st.Request.Get(transcript.VersionHeader) == "") {
				j.accuse(place(kindOf(st)), "%s #%d lacks MCP-Protocol-Version", st.Verb, st.Number).at(st.Opened)
			}
		}),
	},
	{
		ID: "version-header-value", Level: finding.Warning, Scope: httpClient.in(revC, revD),
		Doc: "MCP-Protocol-Version holds the version that was agreed.", Source: versionHeader,
		check: eachLaterRequest(func(j *judge, st *stream) {
			if got := st.Request.Get(transcript.VersionHeader); got != "" && j.broken(got != string(j.Revision)) {
				j.accuse(place(kindOf(st)), "MCP-Protocol-Version is %s in a %s session", got, j.Revision).at(st.Opened)
			}
		}),
	},
	{
		ID: "legacy-post-target", Level: finding.Violation, Scope: client.over(profile.SSE), check: legacyPostTarget,
		Doc: "Every message is posted to the URI of the endpoint event.", Source: legacyHTTP,
	},
}

// mcpRequest tells a request of the transport from one for, say, OAuth metadata.
func mcpRequest(st *stream) bool { return !strings.Contains(st.Path, "/.well-known/") }

func acceptHeader(j *judge) {
	for _, st := range j.Streams {
		accept := strings.ToLower(strings.Join(st.Request.Values("Accept"), ","))
		lists := func(media string) bool {
			family, _, _ := strings.Cut(media, "/")
			return strings.Contains(accept, media) || strings.Contains(accept, "*/*") || strings.Contains(accept, family+"/*")
		}
		if (st.Verb == "GET" || st.Verb == "POST") && mcpRequest(st) && j.Calm(st.Opened) &&
			j.broken(!lists("text/event-stream") || st.Verb == "POST" && !lists("application/json")) {
			j.accuse(place(kindOf(st)), "%s #%d has Accept: %q", st.Verb, st.Number, accept).at(st.Opened)
		}
	}
}

// eachLaterRequest calls check for each request that the client must have made after it read the initialize result.
func eachLaterRequest(check func(*judge, *stream)) func(*judge) {
	return func(j *judge) {
		shaken := j.handshake() != nil
		for _, st := range j.Streams {
			confirms := len(st.Up) > 0 && st.Up[0].Method == "notifications/initialized"
			starts := len(st.Up) > 0 && (st.Up[0].Method == "initialize" || st.Up[0].Method == "server/discover")
			// A reply may be on its way while Close forgets the session.
			late := st.Verb != "DELETE" && j.closing(st.Opened)
			if (confirms || j.Ready.Before(st.Opened)) && !starts && !late && mcpRequest(st) && j.Calm(st.Opened) && shaken {
				check(j, st)
			}
		}
	}
}

func resumeLastEventID(j *judge) {
	for _, st := range j.Streams {
		id := st.Request.Get("Last-Event-ID")
		sent := func(other *stream) bool {
			return slices.ContainsFunc(other.Events, func(e transcript.StreamEvent) bool { return e.ID == id }) || slices.Contains(other.Altered, "cut")
		}
		if id != "" && j.unspoiled(st.Opened) && j.broken(!slices.ContainsFunc(j.Streams, sent)) {
			j.accuse(nil, "the client resumes from %q, which no event had", id).at(st.Opened)
		}
	}
}

func retryRespected(j *judge) {
	for _, st := range j.Streams {
		from := st.Resumes
		if from == nil || !from.Ended.Before(st.Opened) || from.Broken || len(from.Altered) > 0 || !j.unspoiled(st.Opened) {
			continue
		}
		if retry, sent := from.Retry(); sent && j.broken(st.Opened.At-from.Ended.At < retry*8/10) {
			j.accuse(nil, "the client resumes after %v, though retry said %v", st.Opened.At-from.Ended.At, retry).at(from.Ended, st.Opened)
		}
	}
}

func sessionRestart(j *judge) {
	gone := ""
	for _, st := range j.Streams {
		id := st.Request.Get(transcript.SessionHeader)
		if len(st.Up) > 0 && st.Up[0].Method == "initialize" && gone != "" && j.unspoiled(st.Opened) && j.broken(id == gone) {
			j.accuse(nil, "the client initializes again with the id of the lost session").at(st.Opened)
		}
		if st.Status == http.StatusNotFound && st.Verb == "POST" && id != "" {
			gone = id
		}
	}
}

func legacyPostTarget(j *judge) {
	if slices.ContainsFunc(j.t.Traits, func(trait string) bool { return strings.HasPrefix(trait, "sse:") }) {
		return // a misread framing is both-reply-types' to report
	}
	endpoint := ""
	for _, st := range j.Streams {
		if i := slices.IndexFunc(st.Events, func(e transcript.StreamEvent) bool { return e.Type == "endpoint" }); i >= 0 {
			endpoint = st.Events[i].Data
		}
		if st.Verb == "POST" && endpoint != "" && j.Calm(st.Opened) && j.broken(st.Path != endpoint) {
			j.accuse(nil, "a message is posted to %s, and not to %s", st.Path, endpoint).at(st.Opened)
		}
	}
}
