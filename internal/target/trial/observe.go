package trial

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func (r *Result) observe(s *transcript.Session) {
	refused := len(s.Calls) > 0 && s.Calls[0].Failed
	if r.Problem = "the handshake did not complete"; s.Ready.Happened() && !refused {
		r.Revision, r.Problem, r.Startup = s.Revision, "", s.Ready.At
	}
	if len(s.Messages) > 0 && s.Messages[0].Stream != nil {
		r.Stateless, r.JSONReplies = s.ID == "", transcript.MediaType(s.Messages[0].Stream.Response) == "application/json"
	}
	kind := func(words ...string) { r.Kinds = append(r.Kinds, strings.Join(words, " ")) }
	var latencies []time.Duration
	for _, m := range s.Messages {
		reply := m.Answer()
		switch {
		case m.From == transcript.Target && m.Kind != transcript.Response:
			if kind("sends", known(s, m.From, m.Method)); m.Kind == transcript.Request && r.Asks == "" {
				r.Asks = m.Method
			}
		case m.From == transcript.Peer && m.Kind == transcript.Request && reply != nil:
			r.Longest = max(r.Longest, reply.At-m.At)
			kind(known(s, m.From, m.Method), m.Flaw.Class(), reply.Code(), shape(reply))
			if m.Method == "tools/call" && r.Takes == 0 && m.Final() != nil {
				r.Takes = max(m.Final().At-m.At, time.Nanosecond)
			} else if m.Plain && m.Task == nil {
				latencies = append(latencies, reply.At-m.At)
			}
		}
	}
	for _, st := range s.Streams {
		kind(st.Verb, strconv.Itoa(st.Status), strings.Join(st.Altered, ","))
	}
	for _, c := range s.Calls {
		kind(known(s, transcript.Target, c.Method), gist(c.Err))
		if c.Returned.Happened() && len(c.Requests) == 1 && c.Method != transcript.Connect {
			latencies = append(latencies, c.Returned.At-c.Started.At)
		}
	}
	// The lower median, since a first request also waits for the process to start.
	if slices.Sort(latencies); len(latencies) > 0 {
		r.Latency = latencies[(len(latencies)-1)/2]
	} else if s.Ready.Happened() && len(s.Messages) > 0 {
		r.Latency = (s.Ready.At - s.Messages[0].At) / 2 // a client that takes no orders shows only its handshake
	}
	if s.Probe != nil {
		flaws := append(s.FlawClasses(), "")
		kind("probe", string(s.Probe.Outcome), flaws[0])
	}
	r.observeOAuth(s)
	r.Exits = s.Closed.Before(s.Teardown)
	slices.Sort(r.Kinds)
	r.Kinds = slices.Compact(r.Kinds)
}

// known keeps made-up methods from counting as ever new kinds.
func known(s *transcript.Session, from transcript.Party, method string) string {
	if s.Method(from, method) == nil && method != transcript.Connect && method != transcript.Close {
		return "other"
	}
	return method
}

// shape tells responses apart by their members and the wording of their errors, not by their values.
func shape(reply *transcript.Message) string {
	if reply.Error != nil {
		return gist(reply.Error.Get("message").Str())
	}
	var words []string
	for name := range reply.Result.Members() {
		words = append(words, name)
	}
	slices.Sort(words)
	if name := reply.Request.Params.Get("name").Str(); len(name) < 64 {
		words = append(words, name)
	}
	if content := reply.Result.Get("content").List(); len(content) > 0 && reply.Result.Get("isError").Source() == "true" {
		words = append(words, gist(content[0].Get("text").Str()))
	}
	return strings.Join(words, ",")
}

// gist is the start of a message, up to where it begins to quote the input.
func gist(text string) string {
	if i := strings.IndexAny(text, "\"'`{[0123456789:"); i >= 0 {
		text = text[:i]
	}
	return text[:min(len(text), 24)]
}

// unauthorized goes by the last plain request, since a server may shut out one session for what it did.
func unauthorized(t *transcript.Transcript) bool {
	var last *transcript.Probe
	for _, s := range t.Sessions {
		for _, probe := range []*transcript.Probe{s.Greeting, s.Probe} {
			if probe != nil && (last == nil || last.Before(probe.Moment)) {
				last = probe
			}
		}
	}
	return last.Failed() && last.Exchange.Unauthorized()
}
