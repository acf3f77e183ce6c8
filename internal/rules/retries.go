package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const clientRounds, serverRounds = rounds + " § Client Requirements (Basic Workflow)", rounds + " § Server Requirements (Basic Workflow)"

// retryRules judge what follows an input_required result.
var retryRules = []*Rule{
	{
		ID: "retry-has-inputs", Level: finding.Violation, Scope: modernClient,
		Doc: "A retry has a response to each of the inputRequests.", Source: clientRounds,
		clauses: owes(calls(retriesByItself, ledger.Orderly|ledger.Certain|ledger.NoProxy, retryHasInputs)),
	},
	{
		ID: "inputs-stay-in-retry", Level: finding.Violation, Scope: modernClient,
		Doc: "requestState and inputResponses go into the retry of their own request, and into no other call.", Source: clientRounds,
		clauses: owes(calls(startsAfresh, ledger.Orderly|ledger.Certain|ledger.NoProxy, inputsStayInRetry)),
	},
	{
		ID: "state-integrity", Level: finding.Warning, Scope: modernServer, Own: true, Source: serverRounds,
		Doc: "A retry whose requestState was altered does not succeed. " +
			"That is a MUST where the state bears on anything, which only its author knows.",
		clauses: owes(inputs(answeredHandlers, ledger.Attended|ledger.Uncancelled, stateIntegrity)),
	},
	{
		ID: "missing-input-asked-again", Level: finding.Warning, Scope: modernServer, Source: rounds + " § Error Handling",
		Doc:     "A retry that lacks the inputs gets input_required again, or a result, and no error.",
		clauses: owes(inputs(answeredHandlers, ledger.Attended|ledger.Uncancelled|ledger.Served, missingInputAskedAgain)),
	},
}

func retryHasInputs(j *judge, c *call) {
	for i, retry := range c.Requests[1:] {
		result := c.Requests[i].Answer()
		if result == nil || retry.Method != c.Requests[i].Method {
			continue
		}
		for _, q := range j.questionsIn(result) {
			if j.broken(retry.Params.Get("inputResponses", q.key) == nil) {
				j.accuse(nil, "the retry has no response to the input request %.40q (%s)", q.key, q.method).at(result.Moment, retry.Moment)
			}
		}
	}
}

// startsAfresh picks the calls into which the application put nothing of an earlier round.
func startsAfresh(c *call) bool {
	params := strings.ToLower(c.Params) // Go's decoder ignores letter case
	return len(c.Requests) > 0 && !strings.Contains(params, "requeststate") && !strings.Contains(params, "inputresponses")
}

func inputsStayInRetry(j *judge, c *call) {
	m := c.Requests[0]
	var asked []*message
	for _, earlier := range j.Said {
		if result := earlier.Answer(); result != nil && result.Seq < m.Seq && asksForInput(result) {
			asked = append(asked, earlier)
		}
	}
	// An application may take up its own request again in a new call, if that has not been retried yet.
	resumed := func(earlier *message) bool {
		retry := j.retryOf(earlier.Answer())
		return earlier.Method == m.Method && earlier.Handler() == m.Handler() && (retry == nil || retry == m)
	}
	carries := m.Params.Get("requestState").Str() != "" || m.Params.Get("inputResponses").Source() != "" &&
		len(m.Params.Get("inputResponses").Keys) > 0
	if len(asked) > 0 && j.broken(carries && !slices.ContainsFunc(asked, resumed)) {
		j.accuse(nil, "a new %s has the state or the inputs of an earlier request", m.Method).at(asked[len(asked)-1].Answer().Moment, m.Moment)
	}
}

// retriedResult returns the input_required result that the peer sent a retry for, or nil. It retries at once.
func (j *judge) retriedResult(m *message) *message {
	if !m.Plain || !isRetry(m) {
		return nil
	}
	for _, result := range slices.Backward(j.Messages) {
		if result.From == transcript.Target && result.Seq < m.Seq && asksForInput(result) && result.Request.Handler() == m.Handler() {
			return result
		}
	}
	return nil
}

func stateIntegrity(j *judge, m *message) {
	result := j.retriedResult(m)
	if result != nil && result.Result.Get("requestState").Str() != m.Params.Get("requestState").Str() && j.broken(m.Succeeded()) {
		j.accuse(place(j.handlerOf(m)), "%s succeeds with a requestState that was altered", m.Handler()).
			at(result.Moment, m.Moment, m.Answer().Moment)
	}
}

func missingInputAskedAgain(j *judge, m *message) {
	result := j.retriedResult(m)
	if result == nil || len(j.questionsIn(result)) == 0 || m.Params.Get("inputResponses").Source() != "{}" {
		return
	}
	if text, failed := m.ErrorText(); j.broken(failed) {
		j.accuse(place(j.toolOf(m)), "%s fails when a retry lacks its inputs, and does not ask again", m.Handler()).
			at(m.Answer().Moment).got(text)
	}
}
