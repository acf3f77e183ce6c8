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
)

const (
	sending    = "basic/transports § Sending Messages to the Server"
	listening  = "basic/transports § Listening for Messages from the Server"
	resuming   = "basic/transports § Resumability and Redelivery"
	legacyHTTP = "2024-11-05 basic/transports § HTTP with SSE"
)

var withSessions = httpServer.in(rev20250326, rev20251125)

// streamRules judge a server's HTTP responses and event streams.
var streamRules = []*Rule{
	{
		ID: "non-request-status", Level: finding.Violation, Scope: httpServer,
		Doc: "A POST that holds no request gets 202 with no body, or an HTTP error.", Source: sending,
		clauses: eachPost(always, func(j *judge, st *stream) {
			if !holdsRequest(st) && st.Accepted() && j.broken(st.Status != http.StatusAccepted || st.Body != "") {
				j.accuse(place(kindOf(st)), "a POST without a request gets HTTP %d, with %d bytes of body", st.Status, len(st.Body)).at(st.Answered)
			}
		}),
	},
	{
		ID: "reply-content-type", Level: finding.Violation, Scope: httpServer, clauses: eachPost(ledger.Uncancelled, replyContentType),
		Doc: "An accepted request gets an event stream of messages, or JSON that holds its response. " +
			"A batch that gets no array is a warning.",
		Source: sending,
	},
	{
		ID: "stream-has-response", Level: finding.Warning, Scope: withSessions,
		Doc: "A POST stream, with its resumptions, delivers the response.", Source: sending,
		clauses: owes(inputs(requests, ledger.WellPut|ledger.Undisturbed, func(j *judge, m *message) {
			last := m.Stream.Last()
			if streams(m.Stream) && last.Done() && last.EndedBy == transcript.Target && last.LastEventID() == "" && j.broken(!answered(m)) {
				j.accuse(j.cause(), "the stream of %s ends without a response", m.Method).at(last.Ended)
			}
		})),
	},
	{
		ID: "stream-ends", Level: finding.Warning, Scope: httpServer,
		Doc: "A POST stream ends after its last response.", Source: sending,
		clauses: eachPost(ledger.WaitedOut, func(j *judge, st *stream) {
			if reply := st.Up[0].Answer(); reply != nil && reply.Stream == st && len(st.Up) == 1 &&
				j.broken(st.Up[0].Wait.Happened() && !st.Ended.Before(j.Teardown)) {
				j.accuse(nil, "the stream of %s stays open after its response", st.Up[0].Method).at(reply.Moment)
			}
		}),
	},
	{
		ID: "stream-primed", Level: finding.Warning, Scope: httpServer.in(rev20251125, rev20251125),
		Doc: "A POST stream opens with an event that has an id and empty data.", Source: sending,
		clauses: eachPost(always, func(j *judge, st *stream) {
			if len(st.Events) > 0 && st.Up[0].Method != "initialize" && j.broken(st.Events[0].ID == "" || st.Events[0].Data != "") {
				j.accuse(nil, "a POST stream does not open with an event id from which to resume").at(st.Answered)
			}
		}),
	},
	{
		ID: "retry-before-close", Level: finding.Warning, Scope: httpServer.in(rev20251125, rev20251125),
		Doc: "A server sends retry before it closes the connection of an unfinished stream.", Source: sending,
		clauses: owes(inputs(answered, ledger.WellPut|ledger.Undisturbed, func(j *judge, m *message) {
			st := m.Stream
			if _, sent := st.Retry(); st.ResumedBy != nil && st.EndedBy == transcript.Target && m.Answer().Stream != st && j.broken(!sent) {
				j.accuse(nil, "an unfinished stream is closed without a retry field").at(st.Ended)
			}
		})),
	},
	{
		ID: "stream-related", Level: finding.Violation, Scope: httpServer,
		clauses: owes(outputs(onResponseStream, ledger.ValidInput|ledger.Attended, streamRelated)),
		Doc:     "A response stream carries no progress or subscription message of another request (a warning before 2026-07-28).",
		Source:  sending,
	},
	{
		ID: "get-sse-or-405", Level: finding.Violation, Scope: withSessions,
		clauses: owes(exchanges(verb("GET"), ledger.Orderly|ledger.Established|ledger.Served, getSSEOr405)),
		Doc:     "A session's first GET gets an event stream or 405.", Source: listening,
	},
	{
		ID: "get-no-response", Level: finding.Violation, Scope: withSessions,
		Doc: "A GET stream that resumes nothing carries no response.", Source: listening,
		clauses: owes(outputs(func(m *message) bool { return m.Stream.Verb == "GET" && !resumed(m) }, ledger.ValidInput,
			func(j *judge, m *message) {
				if j.broken(responses(m)) {
					j.accuse(nil, "a response arrives on the GET stream").at(m.Moment)
				}
			})),
	},
	{
		ID: "one-stream-only", Level: finding.Violation, Scope: withSessions,
		clauses: owes(outputs(func(m *message) bool { return m.ID != nil && !resumed(m) }, ledger.Orderly, oneStreamOnly)),
		Doc:     "No message with an id appears on two streams, replay aside.", Source: "basic/transports § Multiple Connections",
	},
	{
		ID: "event-id-unique", Level: finding.Violation, Scope: withSessions,
		clauses: owes(outputs(func(m *message) bool { return m.EventID != "" }, ledger.ValidInput|ledger.Attended, eventIDUnique)),
		Doc:     "Different messages in a session never have the same event id.", Source: resuming,
	},
	{
		ID: "replay-same-stream", Level: finding.Violation, Scope: withSessions,
		Doc: "A resumed stream replays nothing from another stream.", Source: resuming,
		clauses: owes(exchanges(func(st *stream) bool { return st.Resumes != nil }, ledger.ValidInput, replaySameStream)),
	},
	{
		ID: "server-error", Level: finding.Warning, Scope: server.over(profile.HTTP, profile.SSE),
		Doc: "What a client sends is refused with a 4xx status, and causes no 5xx.", Source: "RFC 9110 § 15.6",
		clauses: owes(exchanges(every, ledger.Available, func(j *judge, st *stream) {
			if st.Answered.Before(j.Teardown) && j.broken(st.Status >= 500 && st.Status != http.StatusNotImplemented) {
				j.accuse(place(strconv.Itoa(st.Status), kindOf(st)), "%s #%d gets HTTP %d", st.Verb, st.Number, st.Status).at(st.Answered).got(st.Body)
			}
		})),
	},
	{
		ID: "legacy-endpoint-event", Level: finding.Violation, Scope: server.over(profile.SSE),
		Doc: "A new stream gets an endpoint event.", Source: legacyHTTP,
		clauses: owes(exchanges(func(st *stream) bool { return st.Number == 1 && streams(st) }, always, func(j *judge, st *stream) {
			if j.broken(st.Wait.Happened()) {
				j.accuse(nil, "the stream sends no endpoint event").at(st.Answered)
			}
		})),
	},
	{
		ID: "legacy-message-event", Level: finding.Violation, Scope: server.over(profile.SSE),
		Doc: "Each message event holds one JSON-RPC message.", Source: policy + "; " + legacyHTTP,
		clauses: owes(outputs(every, ledger.NotRelayed, func(j *judge, m *message) {
			if j.broken(m.Flaw == transcript.NotMessage) {
				j.accuse(nil, "a message event holds no JSON-RPC message").at(m.Moment)
			}
		})),
	},
}

// eachPost checks each legal POST that was answered.
func eachPost(needs ledger.Need, check func(*judge, *stream)) []clause {
	picks := func(st *stream) bool { return st.Verb == "POST" && st.Answered.Happened() && len(st.Up) > 0 }
	return owes(exchanges(picks, needs|ledger.ValidInput|ledger.Attended, check))
}

func verb(verbs ...string) func(*stream) bool {
	return func(st *stream) bool { return slices.Contains(verbs, st.Verb) }
}

func posts(methods ...string) func(*stream) bool {
	return func(st *stream) bool { return len(st.Up) > 0 && slices.Contains(methods, st.Up[0].Method) }
}

func resumes(st *stream) bool { return st.Request.Get("Last-Event-ID") != "" }

// resumed reports whether a message came on a resumed stream, and so may be a replay.
func resumed(m *message) bool { return m.Stream != nil && resumes(m.Stream) }

func streams(st *stream) bool {
	return st.Accepted() && transcript.MediaType(st.Response) == "text/event-stream"
}

func holdsRequest(st *stream) bool {
	return slices.ContainsFunc(st.Up, func(m *message) bool { return m.Kind == transcript.Request })
}

// kindOf names an exchange by its verb, or by what it posts.
func kindOf(st *stream) string {
	if len(st.Up) == 0 {
		return st.Verb
	}
	return [...]string{"junk", "request", "notification", "response"}[st.Up[0].Kind]
}

// sameOrigin reports whether two exchanges may be parts of one stream. All plain GETs may be.
func sameOrigin(a, b *stream) bool {
	a, b = a.First(), b.First()
	return a == b || a.Verb == "GET" && b.Verb == "GET"
}

func replyContentType(j *judge, st *stream) {
	if !holdsRequest(st) || !st.Accepted() || st.Broken {
		return
	}
	media := transcript.MediaType(st.Response)
	junk := slices.IndexFunc(st.Down, func(m *message) bool { return m.Flaw == transcript.NotMessage })
	switch j.exercised = true; {
	case junk >= 0:
		j.accuse(place("junk"), "the reply holds something that is not a JSON-RPC message").at(st.Down[junk].Moment)
	case !streams(st) && (media != "application/json" || len(st.Down) == 0):
		where := place("type", strconv.Itoa(st.Status))
		if st.Up[0].Method == "" {
			where = place(emptyMethod)
		}
		j.accuse(where, "%s gets HTTP %d with type %q and %d bytes", nameOf(st.Up[0]), st.Status, media, len(st.Body)).at(st.Answered)
	case !streams(st) && st.Down[0].Batched && !st.Up[0].Batched:
		j.accuse(place("array"), "one request is answered with an array").at(st.Down[0].Moment)
	case !streams(st) && st.Up[0].Batched && !st.Down[0].Batched && st.Down[0].Request != nil:
		j.accuse(place("bare"), "a batch is answered with a bare object").at(st.Down[0].Moment).softly(true)
	}
}

func onResponseStream(m *message) bool {
	return m.Kind == transcript.Notification && m.Stream.Verb == "POST" && len(m.Stream.Up) > 0
}

func streamRelated(j *judge, m *message) {
	token, subscription := m.Params.Get("progressToken"), m.Meta("subscriptionId")
	owns := func(r *message) bool {
		return transcript.SameID(token, r.Token()) || transcript.SameID(subscription, r.ID)
	}
	if up := m.Stream.Up; (token != nil || subscription != nil) &&
		j.broken(!slices.ContainsFunc(up, owns) && slices.ContainsFunc(j.Asked, owns)) {
		j.accuse(place(m.Method), "the stream of %s carries %s of another request", up[0].Method, m.Method).at(m.Moment).softly(!j.Modern())
	}
}

func getSSEOr405(j *judge, st *stream) {
	if j.latest(st, verb("GET")) == nil && st.Resumes == nil && j.broken(!streams(st) && st.Status != http.StatusMethodNotAllowed) {
		j.accuse(place(strconv.Itoa(st.Status)), "GET gets HTTP %d %s", st.Status, transcript.MediaType(st.Response)).at(st.Answered)
	}
}

func oneStreamOnly(j *judge, m *message) {
	first := m.Reuses
	if m.Request != nil && m.Request.Answer() != m {
		first = m.Request.Answer()
	}
	if j.broken(first != nil && sameOnTwoStreams(first, m)) {
		j.accuse(nil, "the same message arrives on streams #%d and #%d", first.Stream.Number, m.Stream.Number).at(first.Moment, m.Moment)
	}
}

func eventIDUnique(j *judge, m *message) {
	if first := m.SameEventID; j.ID != "" && j.broken(first != nil && strings.TrimSpace(first.Frame) != strings.TrimSpace(m.Frame)) {
		j.accuse(nil, "two messages have the event id %q", m.EventID).at(first.Moment, m.Moment)
	}
}

func replaySameStream(j *judge, st *stream) {
	for _, m := range st.Down {
		if m.Replays != nil && j.broken(!sameOrigin(st, m.Replays.Stream)) {
			j.accuse(nil, "stream #%d replays an event of stream #%d", st.Number, m.Replays.Stream.Number).at(m.Replays.Moment, m.Moment)
		}
	}
}
