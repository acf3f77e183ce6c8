package trial

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// AddReferences plays a case that has re-encodings again without them: once, and once more if that differs,
// to show that the plain outcome is a steady one. A last run with them shows that the target's state is not the cause.
func AddReferences(run *peer.Run, play func(*testcase.Case) *peer.Run) {
	steps, reencoded := slices.Clone(run.Case.Steps), false
	for i, s := range steps {
		// A pause or a longer stream may decide a race the other way.
		if s.Verb == testcase.Cancel || s.Verb == testcase.Cut || s.Any(testcase.Racy) {
			run.Racy = true
		}
		if s.Verb == testcase.Handshake && i > 0 {
			run.Racy = true // an earlier request may be served before it or after
		}
		if s.Verb == testcase.Reply && s.Has(testcase.ID, testcase.Repeat) && s.Has(testcase.As) {
			return // only a stream has room for a second response
		}
		if s.Has(testcase.Batch) && s.Has(testcase.SSE) {
			return // a client without batches fails either way, and an event id only changes how
		}
		if s.Has(testcase.CutAt) && slices.ContainsFunc(s.Options, testcase.Option.Reencodes) {
			return // the cut would fall elsewhere
		}
		steps[i] = s.Without(testcase.Option.Reencodes)
		reencoded = reencoded || len(steps[i].Options) < len(s.Options)
	}
	main := run.Main()
	if !reencoded || main == nil || len(run.Crashes) > 0 || run.Flood.Happened() {
		return
	}
	if len(run.Spellings()) == 0 {
		return // the re-encoded step was never played
	}
	book := ledger.Of(run.Transcript, main)
	if !book.Holds(ledger.Comparable) {
		return
	}
	if (run.Racy || !book.Holds(ledger.Orderly)) && rules.Healthy(run.Transcript) {
		return // only a symptom could differ; asked last, because it judges the whole run
	}
	stillDiffers := func(steps []testcase.Step, runs *[]*transcript.Transcript) bool {
		c := run.Case.With(steps)
		c.Tamed = true // taming the values that were generated would change them
		again := play(c)
		if again == nil || again.Flood.Happened() {
			return false
		}
		*runs = append(*runs, again.Transcript)
		name, _, _ := rules.Differs(run.Transcript)
		return name != ""
	}
	for range 2 {
		if !stillDiffers(steps, &run.References) {
			return
		}
	}
	stillDiffers(run.Case.Steps, &run.Repeats)
}
