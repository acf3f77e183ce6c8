package trial

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// Outcomes counts how the calls of one tool, prompt or resource went.
type Outcomes struct {
	OK, Rejected, Failed, Unanswered int64 `json:",omitempty"`
	// Errors counts the error messages by their gist.
	Errors map[string]ErrorCount `json:",omitempty"`
}

// An ErrorCount is how often messages like one came.
type ErrorCount struct {
	Sample string
	Count  int64
}

// Limits for a server that never repeats itself.
const maxErrors, maxErrorText = 40, 600

func (o *Outcomes) count(m *transcript.Message) {
	ending, text := m.Ending()
	switch ending {
	case transcript.Succeeded:
		o.OK++
	case transcript.Rejected:
		o.Rejected++
	case transcript.FailedInside:
		o.Failed++
	case transcript.Unanswered:
		o.Unanswered++
	}
	if text != "" && m.Flaw == transcript.Intact {
		o.addError(errorGist(text), ErrorCount{textsafe.Clip(text, maxErrorText), 1})
	}
}

// errorGist keeps the first plain words of a message, without those that may quote the input.
func errorGist(text string) string {
	const most = 7
	var kept []string
	for word := range strings.FieldsSeq(text[:min(len(text), maxErrorText)]) {
		plain := !strings.ContainsFunc(strings.TrimRight(word, ":,."), func(r rune) bool { return r < 'A' || r > 'z' })
		if plain && len(kept) < most && !strings.HasPrefix(word, "mf") {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}

func (o *Outcomes) addError(gist string, e ErrorCount) {
	have, known := o.Errors[gist]
	if !known && len(o.Errors) >= maxErrors {
		return
	}
	if o.Errors == nil {
		o.Errors = map[string]ErrorCount{}
	}
	o.Errors[gist] = ErrorCount{cmp.Or(have.Sample, e.Sample), have.Count + e.Count}
}

func (o *Outcomes) add(other *Outcomes) {
	o.OK, o.Rejected, o.Failed, o.Unanswered = o.OK+other.OK, o.Rejected+other.Rejected, o.Failed+other.Failed, o.Unanswered+other.Unanswered
	for gist, e := range other.Errors {
		o.addError(gist, e)
	}
}

// Calls returns how many calls there were.
func (o *Outcomes) Calls() int64 { return o.OK + o.Rejected + o.Failed + o.Unanswered }

// CommonestError returns a sample of the error that came most often, or "".
func (o *Outcomes) CommonestError() string {
	var commonest ErrorCount
	for _, gist := range slices.Sorted(maps.Keys(o.Errors)) {
		if o.Errors[gist].Count > commonest.Count {
			commonest = o.Errors[gist]
		}
	}
	return commonest.Sample
}

// A Handler is a tool, a prompt, a resource or a resource template, as its kind, a space and its name.
type Handler string

// The kinds of handler.
const Tool, Prompt, Resource = "tool", "prompt", "resource"

func handler(kind, name string) Handler { return Handler(kind + " " + name) }

// Split returns the kind and the name.
func (h Handler) Split() (kind, name string) {
	kind, name, _ = strings.Cut(string(h), " ")
	return kind, name
}

// Handlers lists what a server offers and may be asked for.
func Handlers(p *profile.Profile) (all []Handler) {
	for _, tool := range p.Callable() {
		all = append(all, handler(Tool, tool.Name))
	}
	for _, prompt := range p.Prompts {
		all = append(all, handler(Prompt, prompt.Name))
	}
	for _, uri := range slices.Concat(p.Resources[:min(len(p.Resources), MostResources)], p.Templates) {
		all = append(all, handler(Resource, uri))
	}
	return all
}

// MostResources is how many of the listed resources a run reads one by one.
const MostResources = 100

// handlerOf returns the listed handler that a request is for, or "".
func handlerOf(p *profile.Profile, m *transcript.Message) Handler {
	name := scratch.Hide(m.Handler())
	switch {
	case !m.RunsHandler():
	case m.Method == "tools/call" && p.Tool(name) != nil:
		return handler(Tool, name)
	case m.Method == "prompts/get" && slices.ContainsFunc(p.Prompts, func(prompt profile.Prompt) bool { return prompt.Name == name }):
		return handler(Prompt, name)
	case m.Method == "resources/read" && !strings.HasSuffix(p.ResourceName(name), ":"):
		return handler(Resource, p.ResourceName(name))
	}
	return ""
}

// Of returns the outcomes of a handler, which are zero if it was never called.
func (t *Tally) Of(h Handler) *Outcomes {
	if t.Outcomes[h] == nil {
		if t.Outcomes == nil {
			t.Outcomes = map[Handler]*Outcomes{}
		}
		t.Outcomes[h] = &Outcomes{}
	}
	return t.Outcomes[h]
}

// Hide passes each text that came from the target through hide.
func (t *Tally) Hide(hide func(string) string) {
	for _, o := range t.Outcomes {
		for gist, e := range o.Errors {
			o.Errors[gist] = ErrorCount{hide(e.Sample), e.Count}
		}
	}
}

// NeverSucceeded returns the callable tools of which no call has succeeded.
func (t *Tally) NeverSucceeded(p *profile.Profile) (names []string) {
	for _, tool := range p.Callable() {
		if t.Of(handler(Tool, tool.Name)).OK == 0 {
			names = append(names, tool.Name)
		}
	}
	return names
}
