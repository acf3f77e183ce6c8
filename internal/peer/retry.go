package peer

import (
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// departInRetry plays the option retry: it spoils the params of the first retry of a step's request.
func (s *session) departInRetry(request *message, params *jsontree.Value) {
	if request.Plain || request.Step < 0 || request.Step >= len(s.p.steps) { // a plain request is itself a retry
		return
	}
	switch step, state := s.p.steps[request.Step], params.Get("requestState").Str(); {
	case step.Is(testcase.Retry, "altered") && state != "":
		params.Set("requestState", jsontree.NewString(altered(state)))
	case step.Is(testcase.Retry, "unanswered") && len(params.Get("inputResponses").Items) > 0:
		params.Set("inputResponses", &jsontree.Value{Kind: jsontree.Object})
	default:
		return
	}
	s.Spoil(transcript.BadParams)
}

// altered changes one letter or digit near the middle to another, so that the text keeps its form.
// The end would not do: base64 has bits there that mean nothing.
func altered(state string) string {
	const alphabet, changed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
		"1234567891bcdefahijklmnopqrstuvwxyzgBCDEFAHIJKLMNOPQRSTUVWXYZG"
	i := strings.LastIndexAny(state[:len(state)/2+1], alphabet)
	if i < 0 {
		return state + "0"
	}
	return state[:i] + string(changed[strings.IndexByte(alphabet, state[i])]) + state[i+1:]
}
