package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// metadataRules judge names and values in _meta and in capabilities. Each is a MUST whose breach few receivers notice.
var metadataRules = []*Rule{
	{
		ID: "meta-key", Level: finding.Warning, Scope: both.in(rev20250618, ""), Source: meta,
		Doc: "A key of _meta starts and ends with a letter or digit, after an optional prefix such as com.example/.",
		clauses: eachMetaMember(func(j *judge, m *message, key string, _ *jsonValue) {
			if j.broken(!metaKey.MatchString(key)) && !j.given(key) {
				j.accuse(nil, "%s has the _meta key %.60q, which is not well formed", topic(m), key).at(m.Moment)
			}
		}),
	},
	{
		ID: "trace-context", Level: finding.Warning, Scope: both.in(rev20260728, ""), Source: meta + "; W3C Trace Context; W3C Baggage",
		Doc: "traceparent, tracestate and baggage in _meta have the forms of the W3C.",
		clauses: eachMetaMember(func(j *judge, m *message, key string, value *jsonValue) {
			if form := traceForms[key]; form != nil && !j.given(key) && j.broken(!value.Is(jsontree.String) || !form.MatchString(value.Str())) {
				j.accuse(place(key), "%s has the %s %.70s, which is not well formed", topic(m), key, value.Source()).at(m.Moment)
			}
		}),
	},
	{
		ID: "extension-id", Level: finding.Warning, Scope: both.in(rev20260728, ""), Source: "basic/versioning § Extension Negotiation",
		Doc:     "The id of an extension is a _meta key with a prefix, such as com.example/name.",
		clauses: owes(outputs(every, ledger.ValidInput|ledger.OwnMeta|ledger.NoProxy, extensionID)),
	},
}

const metaLabel = `[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z0-9])?`

var metaKey = regexp.MustCompile(`^(` + metaLabel + `(\.` + metaLabel + `)*/)?([a-zA-Z0-9]([a-zA-Z0-9._-]*[a-zA-Z0-9])?)?$`)

// pairList is what tracestate and baggage have in common: a list of KEY=VALUE, whose members may be empty.
var pairList = regexp.MustCompile(`^[ \t]*([!-+\--<>-~]+[ \t]*=[\t -+\--~]*)?(,[ \t]*([!-+\--<>-~]+[ \t]*=[\t -+\--~]*)?)*$`)

var traceForms = map[string]*regexp.Regexp{
	"traceparent": regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?$`),
	"tracestate":  pairList,
	"baggage":     pairList,
}

// eachMetaMember checks the _meta of the params or the result, and that of the items in their lists, such as tools and content.
func eachMetaMember(check func(j *judge, m *message, key string, value *jsonValue)) []clause {
	hasMeta := func(m *message) bool { return strings.Contains(m.Value.Source(), `"_meta"`) }
	return owes(outputs(hasMeta, ledger.ValidInput|ledger.NoProxy, func(j *judge, m *message) {
		body := cmp.Or(m.Params, m.Result)
		holders := []*jsonValue{body}
		for name, member := range body.Members() {
			if name != "structuredContent" {
				holders = append(holders, member.List()...)
			}
		}
		for _, holder := range holders {
			for key, value := range holder.Get("_meta").Members() {
				check(j, m, key, value)
			}
		}
	}))
}

// given reports whether the target had some text from the peer, or a client from its application.
func (j *judge) given(text string) bool {
	inParams := func(c *call) (found bool) {
		paramsOf(c).Walk(func(v *jsonValue) { found = found || slices.Contains(v.Keys, text) })
		return found
	}
	fromPeer := func(m *message) (found bool) {
		if m.From == transcript.Peer {
			m.Value.Walk(func(v *jsonValue) { found = found || slices.Contains(v.Keys, text) || v.Str() == text })
		}
		return found
	}
	return slices.ContainsFunc(j.Calls, inParams) || slices.ContainsFunc(j.Messages, fromPeer)
}

func extensionID(j *judge, m *message) {
	capabilities := m.Meta("clientCapabilities")
	if topic(m) == "server/discover" && responses(m) {
		capabilities = m.Result.Get("capabilities")
	}
	for id := range capabilities.Get("extensions").Members() {
		if j.broken(!metaKey.MatchString(id) || !strings.Contains(id, "/")) {
			j.accuse(nil, "the extension id %.60q lacks a prefix, or is not well formed", id).at(m.Moment)
		}
	}
}
