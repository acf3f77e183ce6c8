package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	meta          = "basic/index § _meta"
	rounds        = "basic/patterns/mrtr"
	subscriptions = "basic/patterns/subscriptions"
)

var modernServer, modernClient = server.in(rev20260728, ""), client.in(rev20260728, "")

// modernRules hold in 2026-07-28 only, on every transport.
var modernRules = []*Rule{
	modernRule("no-server-request", modernServer, "A server sends no request.", "basic/transports/streamable-http § Receiving Messages",
		func(j *judge, m *message) {
			if j.broken(m.Kind == transcript.Request) {
				j.accuse(place(m.Method), "the server sends the request %s", m.Method).at(m.Moment)
			}
		}),
	modernRule("no-client-response", modernClient, "A client sends no response.", "basic/transports/streamable-http § Sending Messages",
		func(j *judge, m *message) {
			if j.broken(m.Kind == transcript.Response) {
				j.accuse(nil, "the client sends a response").at(m.Moment)
			}
		}),
	{
		ID: "request-meta", Level: finding.Violation, Scope: modernClient,
		Doc: "Each request's _meta has the protocol version and the client's capabilities.", Source: meta,
		clauses: owes(outputs(requests, eraKnown|ledger.OwnMeta, func(j *judge, m *message) {
			if j.Method(transcript.Target, m.Method) != nil && j.broken(lacksMeta(m)) {
				j.accuse(place(m.Method), "the _meta of %s lacks the protocol version or the client's capabilities", m.Method).at(m.Moment)
			}
		})),
	},
	modernRule("result-type", modernServer, "resultType is complete, input_required or that of an extension.",
		"basic/index § Result Responses",
		func(j *judge, m *message) {
			if m.Result != nil && m.Request != nil && j.Method(transcript.Peer, topic(m)) != nil && j.broken(!knownResultType(m) && !j.extended(m)) {
				j.accuse(place(topic(m)), "the result of %s has the resultType %q", topic(m), m.Result.Get("resultType").Source()).at(m.Moment)
			}
		}),
	modernRule("cache-hints", modernServer, "Complete discover, list and read results have ttlMs and cacheScope.",
		"server/utilities/caching § Cacheable Results",
		func(j *judge, m *message) {
			if m.Result != nil && transcript.Cacheable(topic(m)) && j.broken(lacksCacheHints(m)) {
				j.accuse(place(topic(m)), "the result of %s lacks ttlMs or cacheScope", topic(m)).at(m.Moment)
			}
		}),
	modernRule("error-code-reserved", modernServer, "No error has the code -32002, or one from -32023 to -32099.",
		"basic/index § Error Codes",
		func(j *judge, m *message) {
			if code, err := strconv.Atoi(m.Code()); err == nil && j.broken(code == -32002 || code <= -32023 && code >= -32099) {
				j.accuse(place(m.Code()), "%s fails with the reserved code %d", topic(m), code).at(m.Moment)
			}
		}),
	modernRule("log-opt-in", modernServer, "Nothing is logged for a request without logLevel, or on a listen stream.",
		"server/utilities/logging § Per-request log level", logOptIn),
	modernRule("server-cancel-listen", modernServer, "A server's cancellation names a subscriptions/listen request.",
		"basic/patterns/cancellation § Behavior Requirements",
		func(j *judge, m *message) {
			if m.Method == "notifications/cancelled" && j.broken(j.Subscription(m.Params.Get("requestId")) == nil) {
				j.accuse(nil, "the server cancels something that is not a subscription").at(m.Moment)
			}
		}),
	modernRule("listen-tagged", modernServer, "A notification of a subscription carries the id of its listen request.", meta,
		func(j *judge, m *message) {
			if m.Filter() != "" && j.broken(j.Subscription(m.Meta("subscriptionId")) == nil) {
				j.accuse(nil, "%s names no subscription", m.Method).at(m.Moment)
			}
		}),
	modernRule("listen-ack-first", modernServer, "The acknowledgment comes before any other notification of a subscription.",
		subscriptions+" § Acknowledgment", listenAckFirst),
	modernRule("listen-filter", modernServer, "No kind of notification is delivered that was not asked for.",
		subscriptions+" § Opening a Stream",
		func(j *judge, m *message) {
			listen, filter := j.Subscription(m.Meta("subscriptionId")), m.Filter()
			if listen != nil && filter != "" && filter != transcript.Acknowledgment && j.broken(!listen.Wants(filter)) {
				j.accuse(nil, "%s is delivered without %s", m.Method, filter).at(m.Moment)
			}
		}),
	inputRule("input-required-where", "Only tools/call, prompts/get and resources/read get input_required.", " § Supported Requests",
		func(j *judge, m *message) {
			if j.Method(transcript.Peer, topic(m)) != nil && j.broken(!transcript.MayNeedInput(topic(m))) {
				j.accuse(place(topic(m)), "%s gets input_required", topic(m)).at(m.Moment)
			}
		}),
	inputRule("input-required-content", "An input_required result has inputRequests or requestState.",
		" § Server Requirements (Basic Workflow)",
		func(j *judge, m *message) {
			if j.broken(m.Result.Get("inputRequests") == nil && m.Result.Get("requestState") == nil) {
				j.accuse(place(j.toolOf(m.Request)), "input_required asks for nothing").at(m.Moment)
			}
		}),
	inputRule("input-required-declared", "An input_required result asks for nothing that the client did not declare.",
		" § Server Requirements (Basic Workflow)",
		func(j *judge, m *message) {
			for _, ask := range m.Result.Get("inputRequests").Members() {
				name := ask.Get("method").Str()
				need := transcript.Capability(name)
				if slices.Contains(clientFeatures, name) && j.broken(m.Request.Meta("clientCapabilities").Get(need) == nil) {
					j.accuse(place(need), "input_required asks for %s, which the client did not declare", need).at(m.Moment)
				}
			}
		}),
	{
		ID: "input-retry", Level: finding.Violation, Scope: modernClient,
		Doc:     "A retry has a new id, and the exact requestState of the result, or none if none came.",
		Source:  rounds + " § Client Requirements (Basic Workflow)",
		clauses: owes(calls(retriesByItself, ledger.Orderly|ledger.Certain, inputRetry)),
	},
	{
		ID: "discover-reply", Level: finding.Violation, Scope: modernServer,
		Doc: "server/discover at a supported version gets a result.", Source: "server/discover",
		clauses: owes(inputs(answeredRequests("server/discover"),
			ledger.WellPut|ledger.Undisturbed|ledger.Established, func(j *judge, m *message) {
				if m.Step >= 0 && !m.Answer().InErrorBody() && len(m.Params.Items) == 1 && j.broken(m.Outcome() == nil) {
					j.accuse(nil, "server/discover fails with %s", m.Answer().Code()).at(m.Answer().Moment)
				}
			})),
	},
	{
		ID: "meta-missing-rejected", Level: finding.Violation, Scope: modernServer,
		Doc: "A request whose _meta lacks the client's capabilities gets -32602, over HTTP with 400.", Source: meta,
		clauses: owes(inputs(answered, refusalDue, metaMissingRejected).with(transcript.BadParams)),
	},
	{
		ID: "version-unsupported", Level: finding.Violation, Scope: modernServer,
		Doc:     "An unsupported version gets -32022 with data.supported, over HTTP with 400.",
		Source:  "basic/versioning § Protocol Version Negotiation",
		clauses: owes(inputs(answered, refusalDue, versionUnsupported).with(transcript.OtherVersion)),
	},
	{
		ID: "error-code-meaning", Level: finding.Warning, Scope: modernServer, Source: "basic/index § Error Codes",
		Doc: "-32020 is about headers, -32021 about a capability that the request lacks, and -32022 about a version. " +
			"That is a MUST, but a server may be passing on the error of another.",
		clauses: owes(inputs(func(m *message) bool { return m.Answer().Code() != "" }, ledger.WellPut|ledger.Established|ledger.NoProxy,
			errorCodeMeaning)),
	},
	{
		ID: "unknown-result-type", Level: finding.Warning, Scope: modernClient, Source: "basic/index § ResultType",
		Doc: "A call fails on a resultType that no advertised extension has. " +
			"That is a MUST, but a client may leave it to the application.",
		clauses: owes(calls(gotFinalReply, ledger.Orderly|ledger.Certain|ledger.OneRound|ledger.InGoodTime|ledger.NoProxy, unknownResultType)),
	},
	{
		ID: "missing-result-type", Level: finding.Note, Scope: modernClient, Source: "basic/index § ResultType",
		Doc:     "A result without resultType is taken as complete. That is a MUST, which can be read as being only about older servers.",
		clauses: owes(calls(gotUntypedText, replyDue&^ledger.ValidInput, missingResultType).with(transcript.BadResult)),
	},
	{
		ID: "capability-error", Level: finding.Violation, Scope: modernServer,
		Doc: "-32021 has data.requiredCapabilities, and over HTTP comes with 400, never inside a 200 stream.", Source: meta,
		clauses: owes(inputs(func(m *message) bool { return m.Answer().Code() == "-32021" }, ledger.WellPut|ledger.Served, capabilityError)),
	},
}

const (
	// eraKnown: a server cannot know the era before the first request, nor a client before the answer to it.
	eraKnown = ledger.ValidInput | ledger.Established
	// refusalDue is a request with one defect, for which the specification names the refusal.
	refusalDue = ledger.Attended | ledger.Established | ledger.Served
)

// modernRule checks each message that the target sent in a well-behaved 2026-07-28 session.
func modernRule(id string, scope Scope, doc, source string, check func(*judge, *message)) *Rule {
	return &Rule{ID: id, Level: finding.Violation, Scope: scope, Doc: doc, Source: source, clauses: owes(outputs(every, eraKnown, check))}
}

func inputRule(id, doc, section string, check func(*judge, *message)) *Rule {
	return modernRule(id, modernServer, doc, rounds+section, func(j *judge, m *message) {
		if m.Request != nil && m.Result.Get("resultType").Str() == "input_required" {
			check(j, m)
		}
	})
}

func lacksMeta(m *message) bool {
	return m.Meta("protocolVersion") == nil || m.Meta("clientCapabilities") == nil
}

func knownResultType(m *message) bool {
	kind := m.Result.Get("resultType").Str()
	return kind == "complete" || kind == "input_required"
}

// extended reports whether a resultType may be that of an extension.
func (j *judge) extended(m *message) bool {
	shake := j.Agreement()
	return m.Result.Get("resultType").Str() != "" && (shake == nil || shake.Outcome().Get("capabilities", "extensions") != nil)
}

func lacksCacheHints(m *message) bool {
	ttl := m.Result.Get("ttlMs")
	return transcript.Cacheable(topic(m)) && m.Result.Get("resultType").Str() == "complete" &&
		(!ttl.Is(jsontree.Number) || ttl.Text[0] == '-' || m.Result.Get("cacheScope") == nil)
}

func logOptIn(j *judge, m *message) {
	if m.Method != "notifications/message" {
		return
	}
	candidates := j.Asked
	if m.Stream != nil && j.t.Profile.Transport == "http" {
		candidates = m.Stream.Up
	}
	optedIn := func(r *message) bool { return r.Meta("logLevel") != nil && r.Method != "subscriptions/listen" }
	if j.broken(!slices.ContainsFunc(candidates, optedIn)) {
		j.accuse(nil, "the server logs without being asked to").at(m.Moment)
	}
}

func listenAckFirst(j *judge, m *message) {
	id := m.Meta("subscriptionId")
	if j.Subscription(id) == nil || m.Filter() == transcript.Acknowledgment || m.Method == "notifications/cancelled" {
		return
	}
	acknowledges := func(a *message) bool {
		return a.Seq < m.Seq && a.Filter() == transcript.Acknowledgment && transcript.SameID(a.Meta("subscriptionId"), id)
	}
	if j.broken(!slices.ContainsFunc(j.Said, acknowledges)) {
		j.accuse(nil, "%s comes before the acknowledgment", m.Method).at(m.Moment)
	}
}

func retriesByItself(c *call) bool {
	return len(c.Requests) > 1 && !strings.Contains(c.Params, "requestState")
}

func inputRetry(j *judge, c *call) {
	for i, retry := range c.Requests[1:] {
		result := c.Requests[i].Outcome()
		if result.Get("resultType").Str() != "input_required" {
			continue
		}
		want, got := result.Get("requestState"), retry.Params.Get("requestState")
		if j.broken(want.Str() != got.Str() || want == nil && got != nil) {
			j.accuse(nil, "the retry has the requestState %q, and not %q", got.Str(), want.Str()).at(retry.Moment)
		} else if transcript.SameID(c.Requests[i].ID, retry.ID) {
			j.accuse(place("id"), "the retry has the id of the first request").at(retry.Moment)
		}
	}
}

// refusedAs returns what is wrong with the refusal of a request, or "".
func (j *judge) refusedAs(m *message, code string) string {
	reply := m.Answer()
	onHTTP := m.Stream != nil && j.t.Profile.Transport == "http"
	switch {
	case reply.Code() == "-32601":
		return ""
	case reply.Error == nil:
		return "a result"
	case reply.Code() != code:
		return "the error " + reply.Code()
	case onHTTP && m.Stream.Status != 400:
		return "HTTP " + strconv.Itoa(m.Stream.Status)
	}
	return ""
}

func metaMissingRejected(j *judge, m *message) {
	if m.Meta("protocolVersion").Str() != string(rev20260728) ||
		strings.Contains(strings.ToLower(m.Params.String()), "clientcapabilities") ||
		!j.lacksOnlyCapabilities(m) {
		return
	}
	if wrong := j.refusedAs(m, "-32602"); j.broken(wrong != "") {
		j.accuse(nil, "a request without capabilities gets %s", wrong).at(m.Answer().Moment)
	}
}

// lacksOnlyCapabilities reports whether a request has no second defect, which a server may name instead.
func (j *judge) lacksOnlyCapabilities(m *message) bool {
	def := j.Method(transcript.Peer, m.Method)
	if def == nil {
		return false
	}
	mended := jsontree.MustParse(m.Params.String())
	mended.Get("_meta").Add(transcript.MetaPrefix+"clientCapabilities", jsontree.MustParse("{}"))
	return def.CheckParams([]byte(mended.String())) == nil
}

func versionUnsupported(j *judge, m *message) {
	version := m.Meta("protocolVersion").Str()
	if len(version) != len(rev20260728) || schema.For(schema.Revision(version)) != nil || j.Method(transcript.Peer, m.Method) == nil {
		return
	}
	wrong := j.refusedAs(m, "-32022")
	if reply := m.Answer(); wrong == "" && reply.Code() == "-32022" && len(reply.Error.Get("data", "supported").List()) == 0 {
		wrong = "no list of supported versions"
	}
	if j.broken(wrong != "") {
		j.accuse(nil, "the version %s gets %s", version, wrong).at(m.Answer().Moment)
	}
}

func capabilityError(j *judge, m *message) {
	if reply := m.Answer(); j.broken(reply.Error.Get("data", "requiredCapabilities") == nil) {
		j.accuse(place("data"), "-32021 does not say which capabilities are required").at(reply.Moment)
	} else if wrong := j.refusedAs(m, "-32021"); wrong != "" {
		j.accuse(place("status"), "-32021 comes with %s", wrong).at(reply.Moment)
	}
}

func errorCodeMeaning(j *judge, m *message) {
	reply, misused := m.Answer(), false
	switch reply.Code() {
	case "-32020": // over HTTP, right-headers-accepted sees to it
		misused = m.Stream == nil
	case "-32021":
		required := reply.Error.Get("data", "requiredCapabilities")
		misused = required != nil && includes(m.Meta("clientCapabilities"), required)
	case "-32022":
		misused = m.Meta("protocolVersion").Str() == string(j.Revision)
	default:
		return
	}
	if j.broken(misused) {
		j.accuse(place(reply.Code()), "%s gets the error %s, whose meaning does not apply to it", m.Method, reply.Code()).at(reply.Moment)
	}
}

// includes reports whether declared capabilities have every part of the required ones.
func includes(declared, required *jsonValue) bool {
	for name, part := range required.Members() {
		if !includes(declared.Get(name), part) {
			return false
		}
	}
	return declared != nil && (required.Is(jsontree.Object) || declared.Source() == required.Source())
}

func unknownResultType(j *judge, c *call) {
	reply := c.LastRequest().Answer()
	kind := reply.Result.Get("resultType").Str()
	// The peer knows one extension with a type of its own, that for tasks.
	if kind != "" && kind != "task" && !knownResultType(reply) && j.broken(!c.Failed) {
		j.accuse(nil, "%s succeeds on the resultType %.40q", c.Method, kind).at(reply.Moment, c.Returned)
	}
}

// gotUntypedText picks a call whose result is the peer's plain text and nothing else, so that no client has another objection.
func gotUntypedText(c *call) bool {
	result := c.LastRequest().Outcome()
	content := result.Get("content").List()
	return gotOrdinaryResult(c) && len(result.Keys) == 1 && len(content) == 1 && len(content[0].Keys) == 2 &&
		content[0].Get("type").Str() == "text" && transcript.TagPattern.MatchString(content[0].Get("text").Str())
}

func missingResultType(j *judge, c *call) {
	if j.outputSchemaOf(c) == nil && j.broken(c.Failed) {
		j.accuse(nil, "%s fails on a result without resultType", c.Method).at(c.LastRequest().Answer().Moment, c.Returned).got(c.Err)
	}
}
