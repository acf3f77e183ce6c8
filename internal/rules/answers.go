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

// answerRules see requests that get no response, and exchanges that do not end well.
var answerRules = []*Rule{
	{
		ID: "batch-received", Level: finding.Violation, Scope: both.in(rev20250326, rev20250326), symptom: true,
		Doc: "A valid batch is processed, and not refused for being an array.", Source: "basic/index § Batching",
		clauses: owes(
			inputs(func(m *message) bool { return requests(m) && m.Batched }, ledger.Orderly|ledger.Uncancelled, batchedRequest),
			calls(answeredInBatch, ledger.Orderly|ledger.InGoodTime|ledger.Certain, batchedResponse),
		),
	},
	{
		ID: "request-answered", Level: finding.Hang, symptom: true, Source: "JSON-RPC 2.0 § 5",
		Doc: "A valid request that is not cancelled gets a response by the deadline, while the session is live. " +
			"For one that is deeply nested this is a warning.",
		clauses: owes(
			inputs(requests, ledger.AnswerDue, requestAnswered),
			inputs(method("tools/call"), ledger.Legal|ledger.VirtualClock|ledger.Unblocked|ledger.HandlersDone, toolReturns).on(server),
			inputs(requests, ledger.AnswerDue&^ledger.ValidInput, deepRequestAnswered).with(transcript.Oversize),
		),
	},
	{
		ID: "exchange-hang", Level: finding.Hang, Scope: server.over(profile.HTTP), symptom: true, Source: policy,
		Doc: "A POST that will get no response is ended, and not left open for good. After a cancellation this is a warning.",
		clauses: owes(exchanges(func(st *stream) bool { return st.Verb == "POST" && len(st.Up) > 0 },
			ledger.Unblocked|ledger.WaitedOut, exchangeHang)),
	},
	{
		ID: "slow-reader", Level: finding.Warning, Scope: server,
		Doc:     "Replies that pile up while the client does not read arrive once it reads again, or the session ends.",
		clauses: owes(inputs(requests, ledger.WellPut|ledger.OnlyStalled|ledger.Responsive|ledger.Unblocked|ledger.WaitedOut, slowReader)),
	},
	{
		ID: "exchange-broken", Level: finding.Warning, Scope: server.over(profile.HTTP),
		Doc:     "A valid request gets a well-formed HTTP response, and not a dropped connection.",
		clauses: owes(inputs(requests, ledger.Orderly|ledger.Uncancelled|ledger.Live, exchangeBroken)),
	},
}

// neverAnswered reports whether the peer waited for a response in vain.
func neverAnswered(m *message) bool { return m.Wait.Happened() && !answered(m) }

func batchedRequest(j *judge, m *message) {
	// One answer shows that the array was opened; what is missing then is another fault.
	opened := slices.ContainsFunc(j.Asked, func(other *message) bool { return other.Frame == m.Frame && answered(other) })
	refused := slices.ContainsFunc(j.Messages, func(r *message) bool {
		return r.From == transcript.Target && r.Seq > m.Seq && !transcript.IsID(r.ID) && (r.Code() == "-32700" || r.Code() == "-32600")
	})
	if st := m.Stream; st != nil && j.IsServer() && st.Status == http.StatusBadRequest {
		refused = refused || m.Frame == "["+m.Value.Text+"]" && m.Method == "ping" && m.Params == nil
	}
	// A handler that hangs may hold back a whole batch, so silence proves something only without one.
	runsCode := slices.ContainsFunc(j.Asked, func(other *message) bool { return other.Frame == m.Frame && ledger.RunsHandler(other) })
	ignored := j.Overdue(m) && !runsCode && !strings.Contains(m.Frame, "notifications/") && !ledger.AwaitsPeer(j.Session)
	if j.broken(!opened && (refused || ignored)) {
		a := j.accuse(nil, "a valid batch is refused or ignored").at(m.Moment)
		if ignored && j.IsServer() {
			a.formerly("request-answered", j.cause())
		}
	}
}

func answeredInBatch(c *call) bool {
	reply := c.LastRequest().Answer()
	return reply != nil && reply.Batched
}

func batchedResponse(j *judge, c *call) {
	if j.broken(c.TimedOut()) {
		j.accuse(nil, "a valid batch is refused or ignored").at(c.LastRequest().Answer().Moment, c.Returned)
	}
}

func requestAnswered(j *judge, m *message) {
	if j.broken(neverAnswered(m)) {
		j.unanswered(m)
	}
}

// toolReturns sees a tool that keeps its session from closing, whatever else the case did.
func toolReturns(j *judge, m *message) {
	if j.toolOf(m) != askingTool && j.broken(j.Lingers.Happened() && !answered(m)) {
		j.unanswered(m)
	}
}

func (j *judge) unanswered(m *message) {
	tool := j.toolOf(m)
	where := j.cause(tool)
	switch {
	case tool != "" && tool != askingTool && !j.hasTrait("batch"):
		where = place(m.Method, tool)
	case m.Batched && tool != "": // the tool is innocent, or a case without the batch will name it
		where = j.cause()
	case m.Method == "":
		where = place(emptyMethod)
	}
	a := j.accuse(where, "%s is never answered", nameOf(m)).at(m.Moment, m.Wait.Until)
	if a.waiting(j); m.Batched {
		a.formerly(j.rule.ID, j.cause(tool))
	}
}

func deepRequestAnswered(j *judge, m *message) {
	if ledger.MerelyDeep(j.Session, m) && j.broken(neverAnswered(m)) {
		j.accuse(place("deep"), "%s, nested %d deep, is neither answered nor refused", nameOf(m), m.Depth()).at(m.Moment).softly(true)
	}
}

func exchangeHang(j *judge, st *stream) {
	// A subscription stays open, also for a server that takes one in a revision that has none.
	listens := slices.ContainsFunc(st.Up, func(m *message) bool { return m.Method == "subscriptions/listen" && !m.Cancelled.Happened() })
	if listens && (!j.Modern() || len(st.Up) > 1) {
		return
	}
	m := st.Up[0]
	responded := answered(m) && m.Answer().Stream == st.Last()
	if !j.broken(m.Wait.Happened() && !st.Last().Ended.Before(m.Wait.Until) && !responded) {
		return
	}
	where, cancelled := j.cause(j.toolOf(m)), !j.meets(ledger.Uncancelled)
	blamed := []moment{m.Moment, st.Last().Answered, m.Wait.Until}
	switch {
	case slices.ContainsFunc(j.Asked, func(r *message) bool { return r.Reuses != nil }):
		where = departures(string(transcript.ReusedID))
	case cancelled:
		where = place("cancelled")
	case j.Left.Before(j.Teardown):
		where = place("session-ended")
	case j.waitsInTool(m):
		where = place(m.Method, j.toolOf(m))
	case m.Flaw != transcript.Intact:
		where = departures(m.Flaw.Class())
	}
	j.accuse(where, "POST #%d stays open for good, with no response", st.Number).at(blamed...).softly(cancelled).waiting(j)
}

// waitsInTool reports whether m calls a tool that is known to wait, whatever else the case does.
func (j *judge) waitsInTool(m *message) bool {
	tool := j.t.Profile.Tool(m.Params.Get("name").Str())
	return m.Method == "tools/call" && tool != nil && (tool.Unfinished || tool.Asks != "")
}

func slowReader(j *judge, m *message) {
	if j.hasTrait("stall") && !m.Batched && (m.Stream == nil || m.Stream.Accepted()) && j.broken(neverAnswered(m)) {
		j.accuse(nil, "%s is never answered after the client was slow to read", m.Method).at(m.Moment)
	}
}

func exchangeBroken(j *judge, m *message) {
	if st := m.Stream; st.Done() && j.broken(st.Broken && st.EndedBy == transcript.Target && !answered(m) && st.LastEventID() == "") {
		j.accuse(nil, "the server breaks off POST #%d, or its reply is not HTTP", st.Number).at(m.Moment, st.Ended)
	}
}
