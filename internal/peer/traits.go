package peer

import (
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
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
		switch o.Key {
		case testcase.Batch, testcase.Repeat, testcase.Forever, testcase.Never, testcase.Error, testcase.Resume, testcase.Split, testcase.NoCaps, testcase.Ask:
			words = append(words, string(o.Key))
		case testcase.Encoding, testcase.SSE, testcase.Respell, testcase.Skip:
			words = append(words, string(o.Key)+":"+alike.Replace(o.Value))
		case testcase.ID, testcase.Set, testcase.Drop, testcase.Nullify, testcase.Retype:
			words = append(words, transcript.Edited)
		case testcase.As:
			if o.Reencodes() {
				words = append(words, "as:sse")
			}
		case testcase.CutAt:
			words = append(words, "cut:"+how(step))
		case testcase.Status:
			word := "status:" + o.Value[:1] + "xx"
			if step.Has(testcase.Error) {
				word += "+error"
			}
			words = append(words, word)
		case testcase.Grow:
			shape, _, _ := strings.Cut(o.Value, ":")
			words = append(words, "grow:"+shape)
		}
	}
	return words
}

// alike folds the values that test the same thing.
var alike = strings.NewReplacer("mixed", "cr", "poll-retry", "poll")

func how(step testcase.Step) string {
	if how, ok := step.Lookup(testcase.How); ok {
		return how
	}
	return "close"
}

// Signature names the kind of a resolved step, closely enough to steer a campaign
// away from a crash and loosely enough to catch the crash's variants.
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
