package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// callRules judge a client by what its calls return.
var callRules = []*Rule{
	{
		ID: "call-hang", Level: finding.Hang, Scope: client, symptom: true, check: callHang,
		Doc: "Connecting and every call return once their deadline has passed, and Close returns.",
	},
	{
		ID: "own-result", Level: finding.Violation, Scope: client, symptom: true, check: ownResult,
		Doc: "A call returns the response that has its id, and no other.", Source: "JSON-RPC 2.0 § 5",
	},
	{
		ID: "reply-delivered", Level: finding.Recovery, Scope: client, symptom: true, check: replyDelivered,
		Doc: "After legal traffic, a call that is answered in time does not time out, and an ordinary result is not an error. Refusing a long text is a warning.",
	},
	{
		ID: "id-spaces", Level: finding.Violation, Scope: client, check: idSpaces,
		Doc: "Each side counts its own ids: a request that has the id of a pending call does not settle that call.", Source: "JSON-RPC 2.0 § 4",
	},
	{
		ID: "call-waits", Level: finding.Warning, Scope: client, check: callWaits,
		Doc: "A call fails as soon as the stream that should carry its response is gone, and does not wait for its timeout.",
	},
	{
		ID: "error-as-success", Level: finding.Warning, Scope: client, check: errorAsSuccess,
		Doc: "A call that is answered with an error, or an HTTP error, does not succeed.",
	},
	{
		ID: "lax-client", Level: finding.Note, Scope: client, check: laxClient,
		Doc: "A call does not succeed on a malformed response. MCP binds only the sender.",
	},
}

func lastRequest(c *transcript.Call) *message {
	if len(c.Requests) == 0 {
		return nil
	}
	return c.Requests[len(c.Requests)-1]
}

func succeeded(c *transcript.Call) bool {
	return c.Returned.Happened() && !c.Failed && c.Method != transcript.Connect && len(c.Requests) > 0
}

func callHang(j *judge) {
	for _, c := range j.Calls {
		if !j.broken(c.Overdue && (!c.Returned.Happened() || c.Returned.At-c.Started.At > 2*c.Timeout)) {
			continue
		}
		kind := "call"
		if c.Method == transcript.Connect || c.Method == transcript.Close {
			kind = c.Method
		}
		j.accuse(place(kind, j.outstanding()), "%s does not return", c.Method).at(c.Started, c.Late).waiting(j)
		return
	}
}

// outstanding names what the peer owes a client. A hang has a few such causes, and very many triggers.
func (j *judge) outstanding() string {
	for _, st := range slices.Backward(j.Streams) {
		if st.Verb != "POST" && !st.Answered.Happened() {
			return "awaiting-" + st.Verb
		}
	}
	for _, m := range j.said {
		if reply := m.Answer(); m.Kind == transcript.Request && m.Method != "subscriptions/listen" && (reply == nil || reply.Flaw != transcript.Intact) {
			return "awaiting-reply"
		}
		if m.Stream != nil && !m.Stream.Answered.Happened() {
			return "awaiting-POST"
		}
	}
	return "owed-nothing"
}

func ownResult(j *judge) {
	for _, c := range j.Calls {
		if !succeeded(c) {
			continue
		}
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
			// Nothing tells which of two like calls has tried again.
			retried := !own && reply.Request != nil && reply.Request.Method == c.Method && j.mayHaveRetried(c.Method)
			if j.broken(!own && !cached && !retried) {
				j.accuse(nil, "%s returns the response to id %s, and not to its own", c.Method, reply.ID.Text).at(reply.Moment, c.Returned)
			}
		}
	}
}

// mayHaveRetried reports whether a request of the method was not the first of a call, or got a reason to be sent again.
func (j *judge) mayHaveRetried(method string) bool {
	return slices.ContainsFunc(j.said, func(m *message) bool {
		if m.Kind != transcript.Request || m.Method != method {
			return false
		}
		first := slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool { return slices.Index(c.Requests, m) == 0 })
		return !first || m.Outcome().Get("inputRequests") != nil || m.Outcome().Get("requestState") != nil || m.Answer().Code() != ""
	})
}

func idSpaces(j *judge) {
	for _, c := range j.Calls {
		own := lastRequest(c)
		if own == nil || !c.Returned.Happened() || c.Cancelled.Happened() || !j.Calm(c.Returned) || c.Method == "subscriptions/listen" || !j.Probe.Passed() {
			continue
		}
		if st := own.Stream; c.Failed && st != nil && st.EndedBy == transcript.Peer && st.Ended.Before(c.Returned) && j.t.Profile.Transport == profile.HTTP {
			continue // it failed because its stream ended
		}
		for _, m := range j.asked {
			if transcript.SameID(m.ID, own.ID) && own.Before(m.Moment) && m.Before(c.Returned) && !m.Batched &&
				j.broken(!c.TimedOut() && (own.Answer() == nil || c.Returned.Before(own.Answer().Moment))) {
				var where []word
				if m.Method == "" {
					where = place(emptyMethod)
				}
				j.accuse(where, "%s returns when the server sends a request with its id", c.Method).at(m.Moment, c.Returned)
			}
		}
	}
}

func replyDelivered(j *judge) {
	ordinary := true
	for _, m := range j.Messages {
		ordinary = ordinary && (m.From == transcript.Target || m.Kind != transcript.Response || m.Plain)
	}
	for _, c := range j.Calls {
		reply := lastRequest(c).Answer()
		if reply != nil && c.Failed && c.Method == "tools/call" && j.onlyFlaw(reply, transcript.Oversize) && j.Probe.Passed() && isLongText(reply) &&
			inGoodTime(c, reply) && !j.Disrupted.Happened() && !c.Cancelled.Happened() {
			j.accuse(place("long-text"), "%s fails on a result of %d bytes", c.Method, len(reply.Frame)).at(reply.Moment, c.Returned).got(c.Err).softly(true)
		}
		if reply == nil || c.Step < 0 || c.Cancelled.Happened() || !c.Returned.Happened() || c.Returned.Before(reply.Moment) || !j.Calm(c.Returned) || j.closing(c.Returned) {
			continue
		}
		if !inGoodTime(c, reply) || reply.Result.Get("resultType").Str() == "input_required" || c.Method == "subscriptions/listen" {
			continue
		}
		rejected := c.Failed && ordinary && reply.Result != nil && (c.Params == "" || c.Method == "tools/call" && !strings.Contains(c.Params, `"task"`))
		if j.broken(c.TimedOut() && reply.Result.Get("task") == nil || rejected) {
			j.accuse(j.cause(), "%s fails although it was answered", c.Method).at(reply.Moment, c.Returned).got(c.Err)
			return
		}
	}
}

// isLongText reports whether a tool's result is large only by its text, and no larger than a small image.
func isLongText(reply *message) bool {
	content := reply.Result.Get("content").List()
	return len(reply.Frame) > 1000 && len(reply.Frame) < 2<<20 && len(content) == 1 && content[0].Get("type").Str() == "text" && len(content[0].Get("text").Str()) > len(reply.Frame)-500
}

// inGoodTime reports whether a reply was so far ahead of a call's deadline that it cannot have lost a race with it.
func inGoodTime(c *transcript.Call, reply *message) bool {
	return c.Timeout >= 50*time.Millisecond && reply.At-c.Started.At < c.Timeout/2
}

// closing reports whether the application had closed the client by the moment.
func (j *judge) closing(at moment) bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool { return c.Method == transcript.Close && c.Started.Before(at) })
}

func callWaits(j *judge) {
	for _, c := range j.Calls {
		m := lastRequest(c)
		if m == nil || m.Answer() != nil || c.Step < 0 || !c.Returned.Happened() || j.closing(c.Returned) {
			continue
		}
		gone := j.Left
		if st := m.Stream; st != nil && j.t.Profile.Transport == "http" {
			// After an event id the client may resume; after a body it may take the stream for open.
			if gone = st.Ended; st.EndedBy != transcript.Peer || st.LastEventID() != "" || len(st.Down) > 0 && st.Accepted() {
				continue
			}
		} else if slices.Contains(j.t.Traits, "cut:reset") || slices.Contains(j.t.Traits, "cut:stall") {
			continue
		}
		if gone.Before(c.Returned) && !j.Spoiled.Happened() && j.broken(c.TimedOut() && c.Returned.At-gone.At > max(c.Timeout/2, 200*time.Millisecond)) {
			where := place("ended")
			if m.Stream != nil && m.Stream.Status >= 300 {
				where = place("http-error")
			}
			j.accuse(where, "%s waits out its timeout after its stream has ended", c.Method).at(gone, c.Returned)
		}
	}
}

func errorAsSuccess(j *judge) {
	for _, c := range j.Calls {
		m := lastRequest(c)
		if m == nil || len(c.Requests) > 1 || len(j.Requests(transcript.Target, m.ID)) > 1 || len(m.Answers) > 1 || c.Method == transcript.Connect || c.Method == "subscriptions/listen" || !c.Returned.Happened() {
			continue
		}
		switch reply := m.Answer(); {
		case m.Stream != nil && m.Stream.Status >= 400 && (reply == nil || reply.Stream == m.Stream) && !transcript.TagPattern.MatchString(c.Result):
			if j.broken(!c.Failed) {
				j.accuse(place("http-error"), "%s succeeds on HTTP %d", c.Method, m.Stream.Status).at(m.Stream.Answered, c.Returned)
			}
		case reply != nil && j.unspoiled(c.Returned) && reply.Error != nil:
			if j.broken(!c.Failed) {
				j.accuse(nil, "%s succeeds on an error response", c.Method).at(reply.Moment, c.Returned)
			}
		}
	}
}

func laxClient(j *judge) {
	for _, c := range j.Calls {
		reply := lastRequest(c).Answer()
		if reply != nil && (reply.Flaw == transcript.BadVersion || reply.Flaw == transcript.NotOneOutcome) && j.broken(succeeded(c)) {
			j.accuse(departures(string(reply.Flaw)), "%s succeeds although %s", c.Method, reply.Why).at(reply.Moment, c.Returned)
		}
	}
}
