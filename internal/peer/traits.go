package peer

import (
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// traits puts a step in the coarse words that keys are made of. The probe's
// method has none, so a fault that any request shows has one key.
func traits(step testcase.Step, probe string) []string {
	var words []string
	switch {
	case step.Verb == testcase.Send && step.Method != probe && step.Method != testcase.PlainNotification:
		words = append(words, step.Method)
	case step.Verb == testcase.Reply && (step.Method == "initialize" || step.Method == "GET" || step.Method == "DELETE"):
		words = append(words, "reply:"+step.Method)
	case step.Verb == testcase.Cut:
		words = append(words, "cut:"+how(step))
	case step.Verb == testcase.Cancel || step.Verb == testcase.Stall || step.Verb == testcase.Listen:
		words = append(words, step.Verb.String())
	}
	for _, o := range step.Options {
		switch {
		case o.Key == testcase.CutAt:
			words = append(words, "cut:"+how(step))
		case o.Key == testcase.Status && step.Has(testcase.Error):
			words = append(words, "status:"+o.Value[:1]+"xx+error")
		case o.Key == testcase.Status:
			words = append(words, "status:"+o.Value[:1]+"xx")
		default:
			words = append(words, o.Trait())
		}
	}
	return words
}

func how(step testcase.Step) string {
	if how, ok := step.Lookup(testcase.How); ok {
		return how
	}
	return "close"
}

// Signature names the kind of a resolved step, so that a campaign can avoid steps that repeat a known crash.
// It leaves out most details of the step, so that variants of the crash are avoided too.
func Signature(step testcase.Step) string {
	signature := step.Verb.String() + " " + step.Method
	if step.Form == testcase.JSON && (step.Method == "tools/call" || step.Method == "prompts/get") {
		signature += " " + jsontree.MustParse(step.Data).Get("name").Str()
	}
	for _, o := range step.Options {
		if o.Key == testcase.Grow || o.Key == testcase.Size {
			return string(o.Key)
		}
	}
	return signature
}
