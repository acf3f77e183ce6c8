package rules

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A question is a server's request for sampling, elicitation or roots: a message of its own, or in 2026-07-28 part of a result.
type question struct {
	method string
	params *jsonValue
	// offered is the capabilities that the client had declared for it.
	offered *jsonValue
	// carrier holds the question, and key is its name among the carrier's inputRequests.
	carrier *message
	key     string
}

func asksForInput(m *message) bool {
	return m.Request != nil && m.Result.Get("resultType").Str() == "input_required"
}

func carriesQuestion(m *message) bool {
	return asksForInput(m) || requests(m) && slices.Contains(clientFeatures, m.Method)
}

// eachQuestion makes a check of questions into one of the messages that carry them.
func eachQuestion(check func(*judge, question)) func(*judge, *message) {
	return func(j *judge, m *message) {
		for _, q := range j.questionsIn(m) {
			check(j, q)
		}
	}
}

func (j *judge) questionsIn(m *message) (all []question) {
	switch {
	case !carriesQuestion(m) || requests(m) == j.Modern():
	case requests(m):
		all = append(all, question{method: m.Method, params: m.Params, offered: j.Capabilities(schema.Client), carrier: m})
	default:
		for key, ask := range m.Result.Get("inputRequests").Members() {
			all = append(all, question{ask.Get("method").Str(), ask.Get("params"), m.Request.Meta("clientCapabilities"), m, key})
		}
	}
	return all
}

// retryOf returns the request that takes up an input_required result, or nil. Without a state, nothing says which that is.
func (j *judge) retryOf(result *message) *message {
	state := result.Result.Get("requestState").Str()
	for _, m := range j.Messages {
		if m.Seq > result.Seq && m.Method == topic(result) && state != "" && m.Params.Get("requestState").Str() == state {
			return m
		}
	}
	return nil
}

// resultOf returns the client's result for a question and the message that holds it, or nil.
func (j *judge) resultOf(q question) (*jsonValue, *message) {
	if requests(q.carrier) {
		return q.carrier.Outcome(), q.carrier.Answer()
	}
	if retry := j.retryOf(q.carrier); retry != nil {
		return retry.Params.Get("inputResponses", q.key), retry
	}
	return nil, nil
}

func (q question) feature() string { return transcript.Capability(q.method) }

// declared reports whether the client had declared the feature at all.
func (q question) declared() bool { return q.offered.Get(q.feature()) != nil }

// undeclaredPart names the part of a declared feature that the question uses and the client lacks: tools, form or url. It is "" for none.
func (q question) undeclaredPart() string {
	has := func(part string) bool { return q.offered.Get(q.feature(), part) != nil }
	switch {
	case !q.declared():
	case q.feature() == "sampling" && (len(q.params.Get("tools").List()) > 0 || q.params.Get("toolChoice") != nil) && !has("tools"):
		return "tools"
	case q.byURL() && !has("url"):
		return "url"
	case q.feature() == "elicitation" && !q.byURL() && has("url") && !has("form"): // a client that names no mode has form
		return "form"
	}
	return ""
}

func (q question) byURL() bool {
	return q.feature() == "elicitation" && q.params.Get("mode").Str() == "url"
}

// blocks returns the content of a sampling message or result, which is one block or a list of them.
func blocks(holder *jsonValue) []*jsonValue {
	if content := holder.Get("content"); content.Is(jsontree.Object) {
		return []*jsonValue{content}
	}
	return holder.Get("content").List()
}

// blockIDs returns one member of each block of a type, sorted.
func blockIDs(holder *jsonValue, kind, member string) (ids []string) {
	for _, block := range blocks(holder) {
		if block.Get("type").Str() == kind {
			ids = append(ids, block.Get(member).Str())
		}
	}
	slices.Sort(ids)
	return ids
}
