package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

const cancellation, progress = "basic/utilities/cancellation", "basic/utilities/progress"

var featureRules = []*Rule{
	{
		ID: "cancel-known-id", Level: finding.Violation, Scope: both.over(profile.Stdio), check: cancelKnownID,
		Doc: "A cancellation names a request that its sender issued.", Source: cancellation + " § Behavior Requirements",
	},
	{
		ID: "cancel-not-initialize", Level: finding.Violation, Scope: client.in("", revD),
		Doc: "initialize is never cancelled.", Source: cancellation + " § Behavior Requirements",
		check: func(j *judge) {
			for _, m := range j.said {
				if m.Method == "initialize" && j.broken(m.Cancelled.Happened()) {
					j.accuse(nil, "the client cancels initialize").at(m.Cancelled)
				}
			}
		},
	},
	{
		ID: "cancel-invalid-ignored", Level: finding.Warning, Scope: server, check: cancelInvalidIgnored,
		Doc: "A cancellation of an unknown id leaves other requests alone.", Source: cancellation + " § Error Handling",
	},
	{
		ID: "progress-token", Level: finding.Violation, check: progressToken,
		Doc: "No two requests of one sender that are in flight have the same progress token.", Source: progress + " § Progress Flow",
	},
	{
		ID: "progress-known-token", Level: finding.Violation,
		Doc: "Progress names a token that the other side supplied.", Source: progress + " § Behavior Requirements",
		check: eachProgress(func(j *judge, m *message, requests []*message) {
			if j.broken(len(requests) == 0 && !transcript.HugeID(m.Params.Get("progressToken"))) {
				j.accuse(nil, "progress names the token %s, which no request had", m.Params.Get("progressToken").Source()).at(m.Moment)
			}
		}),
	},
	{
		ID: "progress-increases", Level: finding.Violation, check: progressIncreases,
		Doc: "Within one request, each progress value exceeds the one before.", Source: progress + " § Progress Flow",
	},
	{
		ID: "progress-stops", Level: finding.Violation,
		Doc: "No progress follows the response.", Source: progress + " § Implementation Notes",
		check: eachProgress(func(j *judge, m *message, requests []*message) {
			if len(requests) != 1 || requests[0].Cancelled.Happened() || requests[0].Params.Get("task") != nil {
				return
			}
			if reply := requests[0].Answer(); reply != nil && reply.Stream == m.Stream && j.broken(reply.Seq < m.Seq) {
				j.accuse(nil, "progress follows the response").at(reply.Moment, m.Moment)
			}
		}),
	},
	{
		ID: "tool-output-schema", Level: finding.Violation, Scope: server.in(revC, ""), check: toolOutputSchema,
		Doc: "A tool's successful result has structuredContent that fits its outputSchema.", Source: "server/tools § Output Schema",
	},
	{
		ID: "invalid-params-code", Level: finding.Warning, Scope: server, check: invalidParamsCode,
		Doc: "A bad cursor, log level or prompt name is refused with -32602.", Source: "server/utilities/pagination, server/utilities/logging, server/prompts § Error Handling",
	},
	{
		ID: "resource-missing-code", Level: finding.Warning, Scope: server, check: resourceMissingCode,
		Doc:    "Reading a resource that does not exist gives -32002, or -32602 in 2026-07-28. That is a MUST there, but only the server knows what exists.",
		Source: "server/resources § Error Handling",
	},
}

// On HTTP the request may have been lost with its stream, or be behind its cancellation.
func cancelKnownID(j *judge) {
	for _, m := range j.said {
		if m.Method != "notifications/cancelled" || !j.Calm(m.Moment) || j.fromApplication(m) || j.Modern() && j.isServer() {
			continue
		}
		if id := m.Params.Get("requestId"); id != nil && !j.sawCancelledCall() && j.broken(len(j.Requests(transcript.Target, id)) == 0 && !j.cancelledEarly(m)) {
			j.accuse(nil, "a cancellation names the id %s, which its sender never used", id.Text).at(m.Moment)
		}
	}
}

// sawCancelledCall reports whether a call ended before its request could be written.
func (j *judge) sawCancelledCall() bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool { return c.Failed && !c.Unsupported && len(c.Requests) == 0 })
}

// cancelledEarly reports whether the peer had cancelled the work on whose behalf a request might have been begun.
func (j *judge) cancelledEarly(m *message) bool {
	return slices.ContainsFunc(j.asked, func(r *message) bool { return r.Cancelled.Before(m.Moment) })
}

func cancelInvalidIgnored(j *judge) {
	for _, c := range j.Messages {
		if c.From != transcript.Peer || c.Method != "notifications/cancelled" || !j.Calm(j.Teardown) || len(j.Requests(transcript.Peer, c.Params.Get("requestId"))) > 0 {
			continue
		}
		for _, m := range j.asked {
			reply := m.Answer()
			if m.Seq < c.Seq && reply != nil && c.Seq < reply.Seq && !m.Cancelled.Happened() && j.broken(strings.Contains(strings.ToLower(reply.Error.Source()), "cancel")) {
				j.accuse(nil, "a cancellation of another id ends %s", m.Method).at(c.Moment, reply.Moment)
			}
		}
	}
}

func progressToken(j *judge) {
	active := map[string]*message{}
	for _, m := range j.said {
		if m.Kind != transcript.Request || m.Token() == nil || !j.Calm(m.Moment) || j.tokenFromApplication(m) {
			continue
		}
		key := transcript.IDKey(m.Token())
		first := active[key]
		if j.broken(first != nil && first.Answer() != nil && m.Seq < first.Answer().Seq && !first.Cancelled.Happened() && !j.anyCallFailed()) {
			j.accuse(nil, "two requests in flight have the progress token %s", m.Token().Text).at(first.Moment, m.Moment)
		}
		active[key] = m
	}
}

func (j *judge) tokenFromApplication(m *message) bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool {
		return c.Method == m.Method && strings.Contains(c.Params, "progressToken")
	})
}

func (j *judge) anyCallFailed() bool {
	return slices.ContainsFunc(j.Calls, func(c *transcript.Call) bool { return c.Failed })
}

// eachProgress calls check for each progress notification, with the requests that offered its token.
func eachProgress(check func(j *judge, m *message, requests []*message)) func(*judge) {
	return func(j *judge) {
		var byToken map[string][]*message
		for _, m := range j.said {
			if m.Method != "notifications/progress" || m.Flaw != transcript.Intact || !j.unspoiled(m.Moment) || j.fromApplication(m) {
				continue
			}
			if byToken == nil {
				byToken = map[string][]*message{}
				for _, r := range j.asked {
					key := transcript.IDKey(r.Token())
					if transcript.HugeID(r.Token()) {
						return // it may come back rounded
					}
					byToken[key] = append(byToken[key], r)
				}
			}
			check(j, m, byToken[transcript.IDKey(m.Params.Get("progressToken"))])
		}
	}
}

func progressIncreases(j *judge) {
	previous := map[*message]*message{}
	value := func(m *message) float64 {
		n, _ := strconv.ParseFloat(m.Params.Get("progress").Source(), 64)
		return n
	}
	eachProgress(func(j *judge, m *message, requests []*message) {
		if len(requests) != 1 {
			return
		}
		resumed := m.Stream != nil && m.Stream.Request.Get("Last-Event-ID") != ""
		if before := previous[requests[0]]; before != nil && before.Stream == m.Stream && !resumed && j.broken(value(m) <= value(before)) {
			j.accuse(place(j.toolOf(requests[0])), "progress goes from %v to %v", value(before), value(m)).at(before.Moment, m.Moment)
		}
		previous[requests[0]] = m
	})(j)
}

func toolOutputSchema(j *judge) {
	for _, m := range j.asked {
		result := m.Outcome()
		if m.Method != "tools/call" || result == nil || !j.inGoodOrder(m) || !j.unspoiled(m.Answer().Moment) || j.catalogChanged() {
			continue
		}
		tool := j.t.Profile.Tool(m.Params.Get("name").Str())
		if tool == nil || result.Get("isError").Source() == "true" || result.Get("task") != nil || result.Get("resultType").Str() == "input_required" {
			continue
		}
		_, output := tool.Schemas()
		if output == nil || !j.Modern() && !strings.Contains(string(tool.Output), `"object"`) {
			continue
		}
		if content := result.Get("structuredContent"); j.broken(content == nil) {
			j.accuse(place(j.toolOf(m), "missing"), "%s has an outputSchema, but gives no structuredContent", tool.Name).at(m.Answer().Moment)
		} else if err := output.Validate([]byte(content.Text)); err != nil {
			j.accuse(place(j.toolOf(m)), "the output of %s does not fit its schema: %v", tool.Name, err).at(m.Answer().Moment)
		}
	}
}

func invalidParamsCode(j *judge) {
	for _, m := range j.asked {
		name, code := m.Params.Get("name").Str(), m.Answer().Code()
		listed := slices.ContainsFunc(j.t.Profile.Prompts, func(p profile.Prompt) bool { return p.Name == name })
		bad := m.Method == "prompts/get" && j.inGoodOrder(m) && !listed && !j.catalogChanged() ||
			transcript.Cacheable(m.Method) && strings.HasSuffix(m.Method, "/list") && j.inGoodOrder(m) && m.Params.Get("cursor") != nil ||
			m.Method == "logging/setLevel" && j.onlyFlaw(m, transcript.BadParams) && m.Path == "level" && m.Params.Get("level").Str() != ""
		if bad && code != "" && code != "-32601" && j.broken(code != "-32602") {
			j.accuse(place(m.Method), "%s with bad params gives %s", m.Method, code).at(m.Answer().Moment)
		}
	}
}

func resourceMissingCode(j *judge) {
	known, want := j.t.Profile, "-32002"
	if j.Modern() {
		want = "-32602"
	}
	for _, m := range j.asked {
		uri, code := m.Params.Get("uri").Str(), m.Answer().Code()
		if m.Method != "resources/read" || !j.inGoodOrder(m) || code == "" || code == "-32601" || !strings.Contains(uri, "://") || slices.Contains(known.Resources, uri) {
			continue
		}
		mayMatch := slices.ContainsFunc(known.Templates, func(template string) bool {
			prefix, _, _ := strings.Cut(template, "{")
			return strings.HasPrefix(uri, prefix)
		})
		if !mayMatch && j.broken(code != want) {
			j.accuse(place(code), "a resource that does not exist gives %s, and not %s", code, want).at(m.Answer().Moment)
		}
	}
}
