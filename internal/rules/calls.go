package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// callRules judge a client by what its calls return.
var callRules = []*Rule{
	{
		ID: "call-hang", Level: finding.Hang, Scope: client, symptom: true, Source: policy,
		Doc:     "Connecting and every call return once their deadline has passed, and Close returns.",
		clauses: owes(calls(every, always, callHang)),
	},
	{
		ID: "stops-short", Level: finding.Hang, Scope: client, symptom: true, Source: policy,
		Doc:     "A client that exits after an ordinary session also exits, by the deadline, once no answer can come any more.",
		clauses: owes(session(ledger.ValidInput|ledger.Unhindered, stopsShort)),
	},
	{
		ID: "own-result", Level: finding.Violation, Scope: client, symptom: true, Source: policy,
		Doc:     "A call returns the response that has its id, and no other.",
		clauses: owes(calls(succeeded, ledger.Certain, ownResult)),
	},
	{
		ID: "reply-delivered", Level: finding.Recovery, Scope: client, symptom: true, Source: policy,
		Doc: "After valid messages only, a call that is answered in time does not time out, and an ordinary result is not an error. " +
			"Refusing a long text is a warning.",
		clauses: owes(
			calls(gotLongText, ledger.Undisturbed|ledger.Uncancelled|ledger.Responsive|ledger.InGoodTime, longTextDelivered).
				with(transcript.Oversize),
			calls(gotFinalReply, replyDue, replyDelivered),
			calls(gotOrdinaryResult, replyDue|ledger.PlainReplies, resultAccepted),
		),
	},
	{
		ID: "id-spaces", Level: finding.Violation, Scope: client, Source: policy,
		Doc:     "Each side counts its own ids: a request that has the id of a pending call does not settle that call.",
		clauses: owes(calls(returned, ledger.Orderly|ledger.Uncancelled|ledger.Responsive|ledger.Certain, idSpaces)),
	},
	{
		ID: "call-waits", Level: finding.Warning, Scope: client,
		Doc:     "A call fails as soon as the stream that should carry its response is gone, and does not wait for its timeout.",
		clauses: owes(calls(returned, ledger.ValidInput|ledger.Open, callWaits)),
	},
	{
		ID: "error-as-success", Level: finding.Warning, Scope: client,
		Doc: "A call that is answered with an error, or an HTTP error, does not succeed.",
		clauses: owes(
			calls(gotHTTPError, ledger.OneRound, httpErrorAsSuccess),
			calls(gotError, ledger.OneRound|ledger.ValidInput, errorAsSuccess),
		),
	},
	{
		ID: "lax-client", Level: finding.Note, Scope: client,
		Doc:     "A call does not succeed on a malformed response. MCP asks this only of the sender.",
		clauses: owes(calls(every, always, laxClient)),
	},
}

// replyDue is a call whose reply the application has to get.
const replyDue = ledger.Orderly | ledger.Uncancelled | ledger.Open | ledger.InGoodTime | ledger.Certain | ledger.NoFollowUpOpen

// returned picks the calls that sent a request and came back. A subscription returns before its response.
func returned(c *call) bool {
	return c.Returned.Happened() && len(c.Requests) > 0 && c.Method != "subscriptions/listen"
}

func succeeded(c *call) bool {
	return c.Returned.Happened() && !c.Failed && c.Method != transcript.Connect && len(c.Requests) > 0
}

func gotFinalReply(c *call) bool {
	goesOn := c.LastRequest().Outcome().Get("resultType").Str() == "input_required" || c.LastRequest().Answer().CreatedTask() != ""
	return returned(c) && c.Step >= 0 && !goesOn
}

// gotOrdinaryResult leaves out the calls whose params may ask for another kind of result.
func gotOrdinaryResult(c *call) bool {
	ordinary := c.Params == "" || c.Method == "tools/call" && !strings.Contains(c.Params, `"task"`)
	return gotFinalReply(c) && c.LastRequest().Outcome() != nil && ordinary
}

// gotLongText picks a tool's result that is large only by its text, and no larger than a small image.
func gotLongText(c *call) bool {
	reply := c.LastRequest().Answer()
	if c.Method != "tools/call" || reply == nil || len(reply.Frame) <= 1000 || len(reply.Frame) >= 2<<20 {
		return false
	}
	content := reply.Result.Get("content").List()
	return len(content) == 1 && content[0].Get("type").Str() == "text" && len(content[0].Get("text").Str()) > len(reply.Frame)-500
}

func gotError(c *call) bool {
	return returned(c) && c.Method != transcript.Connect && c.LastRequest().Answer().Code() != ""
}

func gotHTTPError(c *call) bool {
	if !returned(c) || c.Method == transcript.Connect || transcript.TagPattern.MatchString(c.Result) {
		return false
	}
	m := c.LastRequest()
	return m.Stream != nil && m.Stream.Status >= 400 && (m.Answer() == nil || m.Answer().Stream == m.Stream)
}

func callHang(j *judge, c *call) {
	if !j.broken(c.Late.Happened() && (!c.Returned.Happened() || c.Returned.At-c.Started.At > 2*c.Timeout)) {
		return
	}
	kind := "call"
	if c.Method == transcript.Connect || c.Method == transcript.Close {
		kind = c.Method
	}
	j.accuse(place(kind, j.outstanding()), "%s does not return", c.Method).at(c.Started, c.Late).waiting(j)
}

func stopsShort(j *judge) {
	if j.t.Profile.Exits && j.broken(j.Lingers.Happened()) {
		j.accuse(j.cause(), "the client gets less far than in an ordinary session, and never exits").at(j.Lingers.Until)
	}
}

// outstanding names what the peer owes a client. A hang has a few such causes, and very many triggers.
func (j *judge) outstanding() string {
	if method := j.awaitedOAuth(); method != "" {
		return "awaiting-" + method
	}
	for _, st := range slices.Backward(j.Streams) {
		if st.Verb != "POST" && !st.Answered.Happened() {
			return "awaiting-" + st.Verb
		}
	}
	for _, m := range j.Said {
		reply := m.Answer()
		if m.Kind == transcript.Request && m.Method != "subscriptions/listen" && (reply == nil || reply.Flaw != transcript.Intact) {
			return "awaiting-reply"
		}
		if m.Stream != nil && !m.Stream.Answered.Happened() {
			return "awaiting-POST"
		}
	}
	return "owed-nothing"
}

func ownResult(j *judge, c *call) {
	for _, tag := range transcript.TagPattern.FindAllString(c.Result, 8) {
		i := slices.IndexFunc(j.Messages, func(m *message) bool {
			return m.From == transcript.Peer && m.Kind == transcript.Response && strings.Contains(m.Value.Text, tag)
		})
		if i < 0 || !transcript.IsID(j.Messages[i].ID) {
			continue
		}
		reply := j.Messages[i]
		own := slices.ContainsFunc(c.Requests, func(m *message) bool { return transcript.AlikeID(m.ID, reply.ID) })
		cached := reply.Request != nil && reply.Request.Method == c.Method && transcript.Cacheable(c.Method)
		ofOwnTask := reply.Task != nil && slices.Contains(c.Requests, reply.Task.Origin())
		if j.broken(!own && !cached && !ofOwnTask) {
			j.accuse(nil, "%s returns the response to id %s, and not to its own", c.Method, reply.ID.Text).at(reply.Moment, c.Returned)
		}
	}
}

func idSpaces(j *judge, c *call) {
	own := c.LastRequest()
	st := own.Stream
	streamEnded := st != nil && st.EndedBy == transcript.Peer && st.Ended.Before(c.Returned) && j.t.Profile.Transport == profile.HTTP
	explained := c.TimedOut() || c.Failed && streamEnded || answered(own) && own.Answer().Before(c.Returned)
	for _, m := range j.Requests(transcript.Peer, own.ID) {
		if own.Before(m.Moment) && m.Before(c.Returned) && !m.Batched && j.broken(!explained) {
			var where []word
			if m.Method == "" {
				where = place(emptyMethod)
			}
			j.accuse(where, "%s returns when the server sends a request with its id", c.Method).at(m.Moment, c.Returned)
		}
	}
}

func longTextDelivered(j *judge, c *call) {
	if reply := c.LastRequest().Answer(); j.broken(c.Failed) {
		j.accuse(place("long-text"), "%s fails on a result of %d bytes", c.Method, len(reply.Frame)).
			at(reply.Moment, c.Returned).got(c.Err).softly(true)
	}
}

func replyDelivered(j *judge, c *call) {
	if j.broken(c.TimedOut()) {
		j.undelivered(c)
	}
}

func resultAccepted(j *judge, c *call) {
	if j.broken(c.Failed) {
		j.undelivered(c)
	}
}

func (j *judge) undelivered(c *call) {
	j.accuse(j.cause(), "%s fails although it was answered", c.Method).at(c.LastRequest().Answer().Moment, c.Returned).got(c.Err)
}

func callWaits(j *judge, c *call) {
	m := c.LastRequest()
	gone := j.Hopeless(m)
	if answered(m) || c.Step < 0 || !gone.Before(c.Returned) {
		return
	}
	if !j.broken(c.TimedOut() && c.Returned.At-gone.At > max(c.Timeout/2, 200*time.Millisecond)) {
		return
	}
	where := place("ended")
	if m.Stream != nil && m.Stream.Status >= 300 {
		where = place("http-error")
	}
	j.accuse(where, "%s waits out its timeout after its stream has ended", c.Method).at(gone, c.Returned)
}

func httpErrorAsSuccess(j *judge, c *call) {
	if st := c.LastRequest().Stream; j.broken(!c.Failed) {
		j.accuse(place("http-error"), "%s succeeds on HTTP %d", c.Method, st.Status).at(st.Answered, c.Returned)
	}
}

func errorAsSuccess(j *judge, c *call) {
	if j.broken(!c.Failed) {
		j.accuse(nil, "%s succeeds on an error response", c.Method).at(c.LastRequest().Answer().Moment, c.Returned)
	}
}

func laxClient(j *judge, c *call) {
	reply := c.LastRequest().Answer()
	if reply != nil && (reply.Flaw == transcript.BadVersion || reply.Flaw == transcript.NotOneOutcome) && j.broken(succeeded(c)) {
		j.accuse(departures(string(reply.Flaw)), "%s succeeds although %s", c.Method, reply.Why).at(reply.Moment, c.Returned)
	}
}
