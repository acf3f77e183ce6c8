package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

type jsonValue = jsontree.Value

// outcomes reduces a run to what the target made of each step. A server's results
// may hold times and counters, so only their kind counts; a client hands back what it was sent.
func outcomes(t *transcript.Transcript) map[string]string {
	s := t.Main()
	if s == nil {
		return nil
	}
	out := map[string]string{"the case": symptom(t)}
	if t.Racy || !s.Calm(s.Teardown) {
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
	for _, m := range s.Messages {
		if m.From == transcript.Peer && m.Kind == transcript.Request && m.Step >= 0 {
			add(m.Step, m.Method, answerKind(m.Answer()))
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
	if s.Probe != nil {
		out["the probe"] = string(s.Probe.Outcome)
	}
	return out
}

const healthy = "no hang and no loss"

// symptom names the first hang, loss or leak in a run, its twins aside.
func symptom(t *transcript.Transcript) string {
	alone := *t
	alone.Twins = nil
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
	var leaves []string
	for _, p := range v.Places() {
		if item := p.Value(); item.Is(jsontree.String) {
			leaves = append(leaves, p.Path+"="+item.Str())
		} else if len(item.Items) == 0 {
			leaves = append(leaves, p.Path+"="+item.String())
		}
	}
	slices.Sort(leaves)
	return strings.Join(leaves, " ")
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
	return "a result"
}

// Differs names an outcome on which t departs from its twins while they agree, or returns "".
func Differs(t *transcript.Transcript) (name, got, want string) {
	if len(t.Twins) == 0 {
		return "", "", ""
	}
	mine, plain := outcomes(t), outcomes(t.Twins[0])
	other := plain
	if len(t.Twins) > 1 {
		other = outcomes(t.Twins[1])
	}
	for _, name := range append(slices.DeleteFunc(slices.Sorted(maps.Keys(plain)), func(name string) bool { return name == "the case" }), "the case") {
		if got, ok := mine[name]; ok && got != plain[name] && other[name] == plain[name] && (name != "the case" || got != healthy) && got != "ok" {
			return name, got, plain[name]
		}
	}
	return "", "", ""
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
	if streams != ofStreams || len(j.t.Twins) == 0 {
		return
	}
	if name, got, want := Differs(j.t); j.broken(name != "" && len(j.t.Twins) > 1) {
		a := j.accuse(departures(spellings...), "a legal re-encoding (%s) changes the outcome of %s", strings.Join(spellings, ", "), name)
		a.v.Detail = fmt.Sprintf("got:  %.300s\nwant: %.300s, as in two runs without the re-encoding", got, want)
	}
}
