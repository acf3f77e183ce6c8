package fuzz

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A Call is a legal request for a tool, a prompt or a resource, and its answer.
type Call struct {
	// Method is tools/call, prompts/get or resources/read. Name is that of the tool or prompt, or the URI.
	Method, Name string
	// Arguments need not fit the tool's schema. Result is nil after an error response.
	Arguments, Result json.RawMessage
	// Failed is set for an error response, and for a result with isError.
	Failed bool
	// Earlier are the calls of the same session that were answered before this one, oldest first.
	Earlier []Call
}

// Check calls your function with each call of a server and its answer, once the session is over.
// If it returns an error, that is a failing finding of the rule "expectation", which is confirmed and shrunk like any other.
func Check(check func(Call) error) Option {
	return always(func(t *Target) {
		t.code.Checks = append(t.code.Checks, func(answered []*transcript.Message) (errs []error) {
			var calls []Call
			for _, m := range answered {
				call := Call{Method: m.Method, Name: m.Handler(), Failed: !m.Succeeded(), Earlier: slices.Clip(calls)}
				if call.Arguments = json.RawMessage(cmp.Or(m.Params.Get("arguments").Source(), "{}")); m.FinalResult() != nil {
					call.Result = json.RawMessage(m.FinalResult().Text)
				}
				calls, errs = append(calls, call), append(errs, check(call))
			}
			return errs
		})
	})
}
