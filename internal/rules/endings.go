package rules

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const modernCancellation = "basic/patterns/cancellation"

// endingRules judge how a request is given up in 2026-07-28.
var endingRules = []*Rule{
	{
		ID: "cancel-sent", Level: finding.Warning, Scope: modernClient.over(profile.Stdio), Source: "basic/transports/stdio § Cancellation",
		Doc: "A call that the application cancels is cancelled by a notification. " +
			"That is a MUST, but a client may also just stop waiting.",
		clauses: owes(calls(givenUp, ledger.Orderly|ledger.Certain|ledger.OneRound|ledger.Responsive, cancelSent)),
	},
	{
		ID: "silent-after-cancel", Level: finding.Warning, Scope: modernServer.over(profile.Stdio),
		Source: "basic/transports/stdio § Cancellation",
		Doc: "No progress or response comes well after a cancellation. " +
			"That is a MUST, but a server may ignore one for work that it cannot stop.",
		clauses: owes(inputs(func(m *message) bool { return requests(m) && m.Cancelled.Happened() }, ledger.Orderly, silentAfterCancel)),
	},
	{
		ID: "listen-end-announced", Level: finding.Warning, Scope: httpServer.in(rev20260728, ""), Source: modernCancellation,
		Doc: "A server that ends a subscription says so, by a cancellation or a result. " +
			"That is a MUST, but a gateway may have closed the stream.",
		clauses: owes(inputs(method("subscriptions/listen"), ledger.Orderly|ledger.Uncancelled|ledger.Served, listenEndAnnounced)),
	},
}

// givenUp picks the calls that failed after a cancellation, while their request had no response.
func givenUp(c *call) bool {
	if !returned(c) || !c.Failed || !c.LastRequest().Before(c.Cancelled) || !c.Cancelled.Happened() {
		return false
	}
	return !answered(c.LastRequest()) || c.Returned.Before(c.LastRequest().Answer().Moment)
}

func cancelSent(j *judge, c *call) {
	if j.broken(!c.LastRequest().Cancelled.Happened()) {
		j.accuse(nil, "the application cancels %s, and the server is not told", c.Method).at(c.Cancelled, c.Returned)
	}
}

func silentAfterCancel(j *judge, m *message) {
	// What comes sooner may have been on its way. Virtual time passes only once the server has read all.
	inFlight := time.Second
	if j.t.Virtual {
		inFlight = 0
	}
	late := func(sent *message) bool { return sent.At-m.Cancelled.At > inFlight }
	sent := slices.Concat(m.Progress, m.Answers)
	if i := slices.IndexFunc(sent, late); m.Method != "subscriptions/listen" && j.broken(i >= 0) {
		j.accuse(nil, "the server goes on sending for %s after its cancellation", m.Method).at(m.Cancelled, sent[i].Moment)
	}
}

func listenEndAnnounced(j *judge, m *message) {
	st := m.Stream
	if !streams(st) || len(st.Down) == 0 || st.EndedBy != transcript.Target || st.Broken || !st.Ended.Before(j.Teardown) {
		return
	}
	if j.broken(!answered(m) && !slices.ContainsFunc(st.Down, method("notifications/cancelled"))) {
		j.accuse(nil, "the server ends a subscription's stream without a cancellation or a result").at(st.Ended)
	}
}
