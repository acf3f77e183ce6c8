package trial

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// AddTwins plays a case that has re-encodings again without them: once, and once
// more if that differs, to show that the plain outcome is a steady one.
func AddTwins(run *peer.Run, play func(*script.Case) *peer.Run) {
	steps, reencoded := slices.Clone(run.Case.Steps), false
	for i, s := range steps {
		// A pause or a longer stream may decide a race the other way.
		if s.Verb == script.Cancel || s.Verb == script.Cut || s.Has(script.Hold, script.Repeat, script.Never, script.Delay, script.Timeout, script.Forever) {
			run.Racy = true
		}
		if s.Verb == script.Handshake && i > 0 {
			run.Racy = true // an earlier request may be served before it or after
		}
		if s.Verb == script.Reply && s.Has(script.ID, script.Repeat) && s.Has(script.As) {
			return // only a stream has room for a second response
		}
		if s.Has(script.Batch) && s.Has(script.SSE) {
			return // a client without batches fails either way, and an event id only changes how
		}
		if s.Has(script.CutAt) && slices.ContainsFunc(s.Options, script.Option.Reencodes) {
			return // the cut would fall elsewhere
		}
		steps[i] = s.Without(script.Option.Reencodes)
		reencoded = reencoded || len(steps[i].Options) < len(s.Options)
	}
	main := run.Main()
	if !reencoded || main == nil || len(run.Crashes) > 0 || run.Flood.Happened() {
		return
	}
	if len(run.Spellings()) == 0 {
		return // the re-encoded step was never played
	}
	if main.Spoiled.Happened() {
		return // after invalid input no outcome is owed, and stray bytes join each encoding differently
	}
	if slices.ContainsFunc(main.Messages, func(m *transcript.Message) bool { return leftToResume(m, main) }) {
		return // there an event id is no mere spelling
	}
	if slices.ContainsFunc(main.Messages, (*transcript.Message).OrderMatters) {
		return // a re-encoding may change which of the two is last
	}
	if (run.Racy || !main.Calm(main.Teardown)) && rules.Healthy(run.Transcript) {
		return // only a symptom could differ; asked last, because it judges the whole run
	}
	for range 2 {
		plain := run.Case.With(steps)
		plain.Tamed = true // taming the values that were generated would change them
		twin := play(plain)
		if twin == nil || twin.Flood.Happened() {
			return
		}
		run.Twins = append(run.Twins, twin.Transcript)
		if name, _, _ := rules.Differs(run.Transcript); name == "" {
			return
		}
	}
}

// leftToResume reports whether a client's request got an event id, and then the end of its stream in place of an answer.
func leftToResume(m *transcript.Message, s *transcript.Session) bool {
	if m.From != transcript.Target || m.Kind != transcript.Request || m.Stream == nil || !slices.Contains(m.Stream.Up, m) {
		return false
	}
	answer := m.Answer()
	return m.Stream.LastEventID() != "" && m.Stream.Ended.Before(s.Teardown) && (answer == nil || answer.Flaw != transcript.Intact)
}
