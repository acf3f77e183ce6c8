package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// outcomes reduces a run to what the target made of each step. respelled are the re-encodings under comparison.
func outcomes(t *transcript.Transcript, respelled []string) map[string]string {
	s := t.Main()
	if s == nil {
		return nil
	}
	out := map[string]string{wholeCase: symptom(t)}
	if t.Racy || !ledger.Of(t, s).Holds(ledger.Orderly) {
		return out
	}
	add := func(step int, method, outcome string) {
		name := fmt.Sprintf("%s of step %d", method, step+1)
		if step < 0 {
			name = method
		}
		if _, taken := out[name]; !taken {
			out[name] = outcome
		}
	}
	var asked []string
	for _, m := range s.Messages {
		if m.From == transcript.Target && m.Kind == transcript.Request && m.Method != "ping" {
			asked = append(asked, m.Method)
		}
		if m.From != transcript.Peer || m.Kind != transcript.Request || m.Step < 0 {
			continue
		}
		kind := answerKind(m.Answer())
		// A server may rightly show the order of members, in any form.
		if add(m.Step, m.Method, kind); kind == plainResult && !slices.Contains(respelled, "enc:reversed") {
			add(m.Step, m.Method+"'s result", content(m.Outcome(), respelled))
		}
	}
	for _, c := range s.Calls {
		switch {
		case c.Step < 0 && c.Method != transcript.Connect:
		case c.Failed || !c.Returned.Happened():
			add(c.Step, "the call "+c.Method, "a failure")
		default:
			add(c.Step, "the call "+c.Method, "the result "+transcript.TagPattern.ReplaceAllString(sorted(c.Result), ""))
		}
	}
	if t.Profile.Undriven { // what it goes on to ask is all that shows what it made of a reply
		slices.Sort(asked)
		out["the client's run"] = "it sends " + strings.Join(slices.Compact(asked), ", ")
	} else if s.Probe != nil {
		out["an ordinary request afterwards"] = string(s.Probe.Outcome)
	}
	return out
}

const wholeCase, plainResult = "the session", "a result"

// content is what a result says. Only the boundaries of writes are hidden from a handler, so under
// other re-encodings it leaves out text that may quote the request as it was spelled.
func content(result *jsonValue, respelled []string) string {
	visible := slices.ContainsFunc(respelled, func(trait string) bool { return !strings.HasPrefix(trait, "split") })
	return strings.Join(slices.DeleteFunc(leaves(result), func(leaf string) bool {
		_, text, _ := strings.Cut(leaf, "=")
		return visible && strings.ContainsAny(text, `{["\`)
	}), " ")
}

const healthy = "no hang, lost session or leak"

// symptom names the first hang, loss or leak in a run, its reference runs aside.
func symptom(t *transcript.Transcript) string {
	alone := *t
	alone.References, alone.Repeats = nil, nil
	for _, v := range Judge(&alone, nil) {
		if rule := ByID(v.Rule); rule.symptom {
			return v.Rule
		}
	}
	return healthy
}

// Healthy reports whether a run has no symptom.
func Healthy(t *transcript.Transcript) bool { return symptom(t) == healthy }

// sorted rewrites JSON so that member order and escapes, which a client may pass through, do not show.
func sorted(text string) string {
	v, err := jsontree.Parse(text)
	if err != nil {
		return text
	}
	return strings.Join(leaves(v), " ")
}

func leaves(v *jsonValue) (all []string) {
	for _, p := range v.Places() {
		if item := p.Value(); item.Is(jsontree.String) {
			all = append(all, p.Path+"="+item.Str())
		} else if len(item.Items) == 0 {
			all = append(all, p.Path+"="+item.String())
		}
	}
	slices.Sort(all)
	return all
}

func answerKind(a *message) string {
	switch {
	case a == nil:
		return "no answer"
	case a.Error != nil:
		return "an error"
	case strings.Contains(a.Frame, "\uFFFD") || strings.Contains(a.Frame, `\ufffd`):
		return "a result with damaged text"
	case a.Result.Get("isError").Source() == "true":
		return "a tool error"
	}
	return plainResult
}

// Differs names an outcome on which t and its repeats agree, and all its reference runs agree on another. It returns "" if there is none.
func Differs(t *transcript.Transcript) (name, got, want string) {
	if len(t.References) == 0 {
		return "", "", ""
	}
	respelled := t.Spellings()
	mine, plain := shared(append([]*transcript.Transcript{t}, t.Repeats...), respelled), shared(t.References, respelled)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(plain)), func(name string) bool { return name == wholeCase })
	for _, name := range append(names, wholeCase) {
		got, seen := mine[name]
		if want, steady := plain[name]; seen && steady && got != want && got != healthy && got != string(transcript.Answered) {
			return name, got, want
		}
	}
	return "", "", ""
}

// shared returns the outcomes on which some runs agree.
func shared(runs []*transcript.Transcript, respelled []string) map[string]string {
	agreed := outcomes(runs[0], respelled)
	for _, run := range runs[1:] {
		other := outcomes(run, respelled)
		maps.DeleteFunc(agreed, func(name, outcome string) bool { return other[name] != outcome })
	}
	return agreed
}

// AsReencoding returns the keys that a hang or loss would have if its re-encodings were to blame.
// Some cases cannot be compared with a plain run, and then report only the symptom.
func AsReencoding(key finding.Key) []finding.Key {
	if rule := ByID(key.Rule()); rule == nil || !rule.symptom {
		return nil
	}
	words := strings.Fields(string(key))[1:]
	return []finding.Key{finding.NewKey("both-reply-types", words...), finding.NewKey("same-meaning", words...)}
}

func reencoding(j *judge, ofStreams bool) {
	spellings := j.t.Spellings()
	streams := slices.ContainsFunc(spellings, func(trait string) bool { return strings.HasPrefix(trait, "sse:") || trait == "as:sse" })
	if streams != ofStreams || len(j.t.References) == 0 {
		return
	}
	if name, got, want := Differs(j.t); j.broken(name != "" && len(j.t.Repeats) > 0) {
		a := j.accuse(departures(spellings...), "sending the same message %s changes the outcome of %s", describeSpellings(spellings), name)
		a.v.Detail = fmt.Sprintf("got:  %.300s\nwant: %.300s, as when it is sent the usual way", describeOutcome(j.t, got), want)
	}
}

var spellingWords = map[string]string{
	"enc:spaces": "with spaces in its JSON", "enc:escapes": "with escaped characters", "enc:reversed": "with its members reversed",
	"enc:crlf": "with a CR LF line end", "enc:leading": "with a leading space", "enc:trailing": "with a trailing space",
	"respell:names": "with lower-case header names", "respell:media": "with parameters on its media types",
	"respell:chunked": "with a chunked body", "split": "in several writes", "linger": "with a pause in the middle",
	"as:sse": "as an event stream",
}

func describeSpellings(traits []string) string {
	var phrases []string
	for _, trait := range traits {
		phrases = append(phrases, cmp.Or(spellingWords[trait], "in another legal form ("+trait+")"))
	}
	return strings.Join(phrases, " and ")
}

// describeOutcome spells out an outcome that is only a rule's id, or that an HTTP error explains.
func describeOutcome(t *transcript.Transcript, outcome string) string {
	if rule := ByID(outcome); rule != nil {
		return "a breach of the rule " + rule.ID + ": " + rule.Doc
	}
	for _, m := range t.Main().Messages {
		unanswered := m.From == transcript.Peer && m.Kind == transcript.Request && m.Step >= 0 && m.Answer() == nil
		if outcome == answerKind(nil) && unanswered && m.Stream != nil && m.Stream.Status >= 400 {
			return fmt.Sprintf("HTTP %d in place of an answer", m.Stream.Status)
		}
	}
	return outcome
}
