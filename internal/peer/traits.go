package peer

import (
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// traits puts a step in the coarse words that keys are made of. The probe's
// method has none, so a fault that any request shows has one key.
func traits(step script.Step, probe string) []string {
	var words []string
	switch {
	case step.Verb == script.Send && step.Method != probe && step.Method != script.PlainNotification:
		words = append(words, step.Method)
	case step.Verb == script.Reply && (step.Method == "initialize" || step.Method == "GET" || step.Method == "DELETE"):
		words = append(words, "reply:"+step.Method)
	case step.Verb == script.Cut:
		words = append(words, "cut:"+how(step))
	case step.Verb == script.Cancel || step.Verb == script.Stall || step.Verb == script.Listen:
		words = append(words, step.Verb.String())
	}
	for _, o := range step.Options {
		switch o.Key {
		case script.Batch, script.Repeat, script.Forever, script.Never, script.Error, script.Resume, script.Split, script.NoCaps, script.Ask:
			words = append(words, string(o.Key))
		case script.Encoding, script.SSE, script.Respell, script.Skip:
			words = append(words, string(o.Key)+":"+alike.Replace(o.Value))
		case script.ID, script.Set, script.Drop, script.Nullify, script.Retype:
			words = append(words, transcript.Edited)
		case script.As:
			if o.Reencodes() {
				words = append(words, "as:sse")
			}
		case script.CutAt:
			words = append(words, "cut:"+how(step))
		case script.Status:
			word := "status:" + o.Value[:1] + "xx"
			if step.Has(script.Error) {
				word += "+error"
			}
			words = append(words, word)
		case script.Grow:
			shape, _, _ := strings.Cut(o.Value, ":")
			words = append(words, "grow:"+shape)
		}
	}
	return words
}

// alike folds the values that test the same thing.
var alike = strings.NewReplacer("mixed", "cr", "poll-retry", "poll")

func how(step script.Step) string {
	if how, ok := step.Lookup(script.How); ok {
		return how
	}
	return "close"
}

// Signature names the kind of a resolved step, closely enough to steer a campaign
// away from a crash and loosely enough to catch the crash's variants.
func Signature(step script.Step) string {
	signature := step.Verb.String() + " " + step.Method
	if step.Form == script.JSON && (step.Method == "tools/call" || step.Method == "prompts/get") {
		signature += " " + jsontree.MustParse(step.Data).Get("name").Str()
	}
	for _, o := range step.Options {
		if o.Key == script.Grow || o.Key == script.Size {
			return string(o.Key)
		}
	}
	return signature
}
