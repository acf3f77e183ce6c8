package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

var survivalRules = []*Rule{
	{
		ID: "crash", Level: finding.Crash, whole: true, check: crashes,
		Doc: "No input causes a panic (recovered or not), a fatal error, a data race or the death of the process.",
	},
	{
		ID: "stops-serving", Level: finding.Recovery, Scope: server, symptom: true, check: stopsServing,
		Doc: "A server that has got through a plain handshake does so again, at the latest on a second try after a quiet wait.",
	},
	{
		ID: "spin", Level: finding.Hang, whole: true, symptom: true,
		Doc: "No input keeps the target computing for seconds on end.",
		check: func(j *judge) {
			if stack := j.t.Spinning; j.broken(stack != nil) {
				j.accuse(place(packageOf(stack)), "the target computes without end in %s", topFunc(stack)).v.Stack = stack
			}
		},
	},
	{
		ID: "deadlock", Level: finding.Hang, whole: true, symptom: true,
		Doc: "No goroutine waits for a lock that is never released.",
		check: func(j *judge) {
			if stack := j.t.Deadlocked; j.broken(stack != nil) {
				j.accuse(place(topFunc(stack)), "%s waits for a lock for ever", topFunc(stack)).v.Stack = stack
			}
		},
	},
	{
		ID: endlessTrafficID, Level: finding.Hang, symptom: true, check: endlessTraffic,
		Doc: "Retries, reconnections, paging and output come to an end, or slow down. To follow cursors that are empty, or always new, is a warning.",
	},
	{
		ID: "both-reply-types", Level: finding.Violation, Scope: client.over(profile.HTTP, profile.SSE), Steady: true, whole: true, symptom: true,
		Doc:    "A client gets the same outcome from a JSON reply and from every legal framing of an event stream.",
		Source: "basic/transports § Sending Messages to the Server; WHATWG HTML § 9.2.6",
		check:  func(j *judge) { reencoding(j, true) },
	},
	{
		ID: "same-meaning", Level: finding.Violation, Steady: true, whole: true, symptom: true,
		Doc:    "Whitespace, escapes, member order, line ends, write boundaries and the spelling of headers do not change an outcome.",
		Source: "RFC 8259 § 2, § 7; RFC 9110 § 5.1, § 8.3",
		check:  func(j *judge) { reencoding(j, false) },
	},
	{
		ID: "batch-received", Level: finding.Violation, Scope: both.in(revB, revB), symptom: true, check: batchReceived,
		Doc: "A valid batch is processed, and not refused for being an array.", Source: "basic/index § Batching",
	},
	{
		ID: "request-answered", Level: finding.Hang, symptom: true, check: requestAnswered,
		Doc: "A valid request that is not cancelled gets a response while the session is live.", Source: "JSON-RPC 2.0 § 5",
	},
	{
		ID: "exchange-hang", Level: finding.Hang, Scope: server.over(profile.HTTP), symptom: true, check: exchangeHang,
		Doc: "A POST that will get no response is ended, and not left open for good.",
	},
}

// lossRules see replies that go missing in ways that the specification does not speak of.
var lossRules = []*Rule{
	{
		ID: "slow-reader", Level: finding.Warning, Scope: server, check: slowReader,
		Doc: "Replies that pile up while the client does not read arrive once it reads again, or the session ends.",
	},
	{
		ID: "exchange-broken", Level: finding.Warning, Scope: server.over(profile.HTTP), check: exchangeBroken,
		Doc: "A valid request gets a well-formed HTTP response, and not a dropped connection.",
	},
}

func slowReader(j *judge) {
	rough := slices.ContainsFunc(j.t.Traits, func(trait string) bool { return strings.HasPrefix(trait, "cut:") || trait == "never" })
	if !slices.Contains(j.t.Traits, "stall") || rough || !j.Probe.Passed() || j.Spoiled.Happened() || j.AwaitsPeer() {
		return
	}
	for _, m := range j.asked {
		if j.inGoodOrder(m) && !m.Batched && (m.Stream == nil || m.Stream.Accepted()) && j.broken(m.Overdue && m.Answer() == nil) {
			j.accuse(nil, "%s is never answered after the client was slow to read", m.Method).at(m.Moment)
		}
	}
}

func exchangeBroken(j *judge) {
	for _, m := range j.asked {
		if st := m.Stream; j.inGoodOrder(m) && st.Done() && j.Calm(st.Ended) && !j.Closed.Before(j.Teardown) &&
			j.broken(st.Broken && st.EndedBy == transcript.Target && m.Answer() == nil && st.LastEventID() == "") {
			j.accuse(nil, "the server breaks off POST #%d, or its reply is not HTTP", st.Number).at(m.Moment, st.Ended)
		}
	}
}

func (j *judge) isServer() bool { return j.t.Profile.Side.String() == "server" }

func topFunc(stack []finding.Frame) string {
	if len(stack) == 0 {
		return ""
	}
	name := stack[0].Func
	return name[strings.LastIndex(name, "/")+1:]
}

// packageOf stands for the place of a loop, whose top frame differs from one look to the next.
func packageOf(stack []finding.Frame) string {
	name, _, _ := strings.Cut(topFunc(stack), ".")
	return name
}

func crashes(j *judge) {
	j.exercised = true
	if len(j.t.Crashes) > 0 {
		crashed(j, j.t.Crashes[0])
		return
	}
	for _, s := range j.t.Sessions {
		for _, m := range s.Messages {
			if text := recoveredPanic(s, m); text != "" {
				v := j.accuse(place(transcript.CrashKind(text), subject(m), j.toolOf(m.Request)), "the target recovered from a panic: %s", text).at(m.Moment).v
				v.Detail = "The SDK turned the panic into an error, and kept no stack."
				return
			}
		}
	}
}

// recoveredPanic returns the text of an error that reports a panic, unless the peer supplied those words.
func recoveredPanic(s *transcript.Session, m *message) string {
	text := m.Error.Get("message").Str()
	if m.From != transcript.Target || text == "" {
		return ""
	}
	for _, sign := range []string{"internal panic", "panic recovered", "runtime error: "} {
		echoed := func(sent *message) bool { return sent.From == transcript.Peer && mentions(sent, sign) }
		if strings.Contains(text, sign) && !slices.ContainsFunc(s.Messages, echoed) {
			return text
		}
	}
	return ""
}

func mentions(m *message, text string) bool {
	found := strings.Contains(m.Frame, text)
	m.Value.Walk(func(v *jsonValue) { found = found || strings.Contains(v.Str(), text) })
	return found
}

func batchReceived(j *judge) {
	if !j.Calm(j.Teardown) {
		return
	}
	for _, m := range j.asked {
		if !m.Batched || !j.inGoodOrder(m) {
			continue
		}
		// One answer shows that the array was opened; what is missing then is another fault.
		opened := slices.ContainsFunc(j.asked, func(other *message) bool { return other.Frame == m.Frame && other.Answer() != nil })
		refused := slices.ContainsFunc(j.Messages, func(r *message) bool {
			return r.From == transcript.Target && r.Seq > m.Seq && !transcript.IsID(r.ID) && (r.Code() == "-32700" || r.Code() == "-32600")
		})
		if st := m.Stream; st != nil && j.isServer() && st.Status == http.StatusBadRequest {
			refused = refused || m.Frame == "["+m.Value.Text+"]" && m.Method == "ping" && m.Params == nil
		}
		ignored := m.Overdue && !strings.Contains(m.Frame, "notifications/") && !j.AwaitsPeer() && !j.isServer()
		if j.broken(!opened && (refused || ignored)) {
			j.accuse(nil, "a valid batch is refused or ignored").at(m.Moment)
		}
	}
	for _, c := range j.Calls {
		if reply := lastRequest(c).Answer(); reply != nil && reply.Batched && inGoodTime(c, reply) && j.broken(c.TimedOut()) {
			j.accuse(nil, "a valid batch is refused or ignored").at(reply.Moment, c.Returned)
		}
	}
}

func requestAnswered(j *judge) {
	for _, m := range j.asked {
		if j.isServer() && j.AwaitsPeer() {
			return
		}
		owed := j.inGoodOrder(m) && j.Calm(j.Teardown) && !j.Closed.Before(j.Teardown) && !j.crossedHangUp(m)
		// A tool that never returns also keeps a session from closing, whatever else the case did.
		tool := j.toolOf(m)
		ownFault := tool != "" && tool != askingTool && m.Flaw == transcript.Intact
		stuck := ownFault && j.t.Virtual && j.Lingers.Happened()
		if !owed && !stuck || !j.broken((m.Overdue || stuck) && m.Answer() == nil) {
			continue
		}
		where := j.cause(tool)
		if ownFault && !slices.Contains(j.t.Traits, "batch") {
			where = place(m.Method, tool)
		} else if m.Method == "" {
			where = place(emptyMethod)
		}
		j.accuse(where, "%s is never answered", nameOf(m)).at(m.Moment).waiting(j)
		return
	}
}

// crossedHangUp reports whether a request went to a client on the stream of a call that it was just giving up.
func (j *judge) crossedHangUp(m *message) bool {
	st := m.Stream
	return !j.isServer() && st != nil && len(st.Up) > 0 && st.Up[0].Answer() == nil &&
		st.Ended.Happened() && st.EndedBy == transcript.Target && st.Ended.At-m.At < time.Second
}

const emptyMethod = "empty-method"

func nameOf(request *message) string { return cmp.Or(request.Method, "a request with an empty method") }

func exchangeHang(j *judge) {
	for _, st := range j.Streams {
		// A subscription stays open, also for a server that takes one in a revision that has none.
		listens := slices.ContainsFunc(st.Up, func(m *message) bool { return m.Method == "subscriptions/listen" && !m.Cancelled.Happened() })
		if st.Verb != "POST" || len(st.Up) == 0 || j.AwaitsPeer() || listens && (!j.Modern() || len(st.Up) > 1) {
			continue
		}
		m := st.Up[0]
		answered := m.Answer() != nil && m.Answer().Stream == st.Last()
		if !j.broken(st.Last().Overdue && !answered) {
			continue
		}
		where := j.cause(j.toolOf(m))
		switch {
		case slices.ContainsFunc(j.asked, func(r *message) bool { return r.Reuses != nil }):
			where = departures(string(transcript.ReusedID))
		case m.Cancelled.Happened():
			where = place("cancelled")
		case j.Left.Before(j.Teardown):
			where = place("session-ended")
		case j.waitsInTool(m):
			where = place(m.Method, j.toolOf(m))
		case m.Flaw != transcript.Intact:
			where = departures(m.Flaw.Class())
		}
		j.accuse(where, "POST #%d stays open for good, with no response", st.Number).at(m.Moment, st.Last().Answered).waiting(j)
		return
	}
}

// waitsInTool reports whether m calls a tool that is known to wait, whatever else the case does.
func (j *judge) waitsInTool(m *message) bool {
	tool := j.t.Profile.Tool(m.Params.Get("name").Str())
	return m.Method == "tools/call" && tool != nil && (tool.Unfinished || tool.Asks != "")
}

func crashed(j *judge, c transcript.Crash) {
	var a accusation
	switch {
	case c.Stack == nil:
		where := append(j.cause(c.Kind, c.Status), departures(calledTools(j.t)...)...)
		a = j.accuse(where, "%s", c.Title).formerly(j.rule.ID, j.cause(c.Kind))
	case c.Kind == "stack-overflow":
		a = j.accuse(place(c.Kind, packageOf(c.Stack)), "%s", c.Title)
	default:
		a = j.accuse(place(c.Kind, topFunc(c.Stack)), "%s", c.Title)
	}
	a.v.Detail, a.v.Stack = c.Text, c.Stack
}

// calledTools names the listed tools that the case called. Without a stack, only they tell one crash from another.
func calledTools(t *transcript.Transcript) (tools []string) {
	if s := t.Main(); s != nil {
		for _, m := range s.Messages {
			if name := m.Params.Get("name").Str(); m.From == transcript.Peer && m.Method == "tools/call" && t.Profile.Tool(name) != nil {
				tools = append(tools, "tool:"+name)
			}
		}
	}
	return tools
}
