package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const pagination = "server/utilities/pagination § Implementation Guidelines"

// deliveryRules see what should arrive and does not.
var deliveryRules = []*Rule{
	{
		ID: "resumed-stream-silent", Level: finding.Warning, Scope: withSessions, Source: resuming,
		Doc: "A GET stream that the server lets a client resume goes on carrying the notifications that it carried before.",
		clauses: owes(exchanges(func(st *stream) bool { return st.Resumes != nil },
			ledger.ValidInput|ledger.Live|ledger.Alone, func(j *judge, st *stream) {
				call, earlier := ledger.ExpectedAfterResuming(j.Session, st)
				if j.broken(call != nil && st.Wait.Happened()) {
					j.accuse(nil, "after the stream is resumed, the %s that this call brought before never arrives", earlier.Method).
						at(earlier.Moment, st.Opened, call.Moment, st.Wait.Until)
				}
			})),
	},
	{
		ID: "listen-acknowledged", Level: finding.Violation, Scope: modernServer, Source: subscriptions + " § Acknowledgment",
		Doc: "A subscriptions/listen that is not refused is acknowledged. To end it at once with a result and no acknowledgment is a warning.",
		clauses: owes(inputs(method("subscriptions/listen"),
			ledger.Orderly|ledger.Uncancelled|ledger.Live|ledger.Responsive, func(j *judge, m *message) {
				ended := m.Outcome() != nil
				if requests(m) && j.broken(j.Acknowledgment(m) == nil && (ended || m.AckWait.Happened() && !answered(m))) {
					j.accuse(nil, "subscriptions/listen is never acknowledged").at(m.Moment, m.AckWait.Until).softly(ended)
				}
			})),
	},
	{
		ID: "next-page", Level: finding.Warning, Scope: client, Source: pagination,
		Doc: "A client asks for the next page of a list, or hands its cursor to the application. " +
			"That holds for a page with no items, and in 2026-07-28 for an empty cursor.",
		clauses: owes(outputs(listRequests, ledger.Orderly|ledger.Uncancelled, nextPage)),
	},
	{
		ID: "cursor-unchanged", Level: finding.Violation, Scope: client, Source: pagination,
		Doc:     "A client sends a cursor back exactly as it got it.",
		clauses: owes(outputs(listRequests, ledger.ValidInput|ledger.NotRelayed, cursorUnchanged)),
	},
}

func listRequests(m *message) bool { return requests(m) && strings.HasSuffix(m.Method, "/list") }

func nextPage(j *judge, m *message) {
	cursor := m.Outcome().Get("nextCursor")
	// A client may stop a list that goes on for ever, so only its first page counts.
	if cursor == nil || cursor.Str() == "" && !j.Modern() || m.Params.Get("cursor") != nil || m.Answer().Flaw != transcript.Intact {
		return
	}
	followed := slices.ContainsFunc(j.Said, func(next *message) bool {
		return next.Method == m.Method && m.Before(next.Moment) && next.Params.Get("cursor") != nil
	})
	done, known := j.finishedWith(m)
	if !j.broken(known && !followed) {
		return
	}
	if cursor.Str() == "" {
		j.accuse(place("empty-cursor"), "the client takes an empty cursor for the end of %s", m.Method).at(m.Answer().Moment, done)
		return
	}
	j.accuse(nil, "the client takes the first page of %s for the whole list", m.Method).at(m.Answer().Moment, done)
}

// finishedWith returns when a client showed that it takes a page for all that there is. It reports false if that is not known.
func (j *judge) finishedWith(page *message) (moment, bool) {
	if i := slices.IndexFunc(j.Calls, func(c *call) bool { return c.Method == page.Method && c.LastRequest() == page }); i >= 0 {
		c := j.Calls[i]
		// A result with no list in it says nothing of what the application was given.
		listed, handedOn := strings.Contains(c.Result, "["), strings.Contains(strings.ToLower(c.Result), "cursor")
		if cursor := page.Outcome().Get("nextCursor").Str(); cursor != "" && strings.Contains(c.Result, cursor) {
			handedOn = true
		}
		return c.Returned, succeeded(c) && listed && !handedOn && !c.Guessed
	}
	// The client has asked by itself, and has gone on to something else.
	i := slices.IndexFunc(j.Said, func(next *message) bool { return next.Method == "tools/call" && page.Answer().Before(next.Moment) })
	if i < 0 || !j.t.Profile.Undriven || j.t.Profile.Relays {
		return moment{}, false
	}
	return j.Said[i].Moment, true
}

func cursorUnchanged(j *judge, m *message) {
	cursor := m.Params.Get("cursor")
	supplied := slices.ContainsFunc(j.Calls, func(c *call) bool { return c.Method == m.Method && strings.Contains(c.Params, `"cursor"`) })
	var given []*message
	for _, page := range j.Said {
		if page.Method == m.Method && page.Outcome().Get("nextCursor") != nil && page.Answer().Before(m.Moment) {
			given = append(given, page.Answer())
		}
	}
	same := func(page *message) bool { return page.Result.Get("nextCursor").Str() == cursor.Str() }
	// Some clients write an empty cursor for the first page.
	if cursor.Str() != "" && !supplied && len(given) > 0 && j.broken(!slices.ContainsFunc(given, same)) {
		j.accuse(nil, "the client sends the cursor %s, which it was never given", cursor.Source()).at(given[len(given)-1].Moment, m.Moment)
	}
}
