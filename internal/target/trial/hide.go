package trial

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/capture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A mask takes the secrets out of a text.
type mask func(string) string

// Hide applies a mask to all that the target may have put into the result.
func (r *Result) Hide(hide func(string) string) {
	m := mask(hide)
	m.lines(r.Dialogue)
	for i := range r.Findings {
		m.finding(&r.Findings[i])
	}
	for i := range r.Capture {
		m.event(&r.Capture[i])
	}
	for i := range r.Calls {
		r.Calls[i].Error = hide(r.Calls[i].Error)
	}
	for method, why := range r.Catalog.ListErrors {
		r.Catalog.ListErrors[method] = hide(why)
	}
	if r.Tally != nil {
		r.Tally.Hide(hide)
	}
	r.Case = m.steps(r.Case)
}

// hideCredentials also takes them out of the catalog. A URI that holds one is left out, since its masked form names nothing.
func (r *Result) hideCredentials(hide mask) {
	r.Hide(hide)
	revealing := func(uri string) bool { return hide(uri) != uri }
	r.Catalog.Resources = slices.DeleteFunc(r.Catalog.Resources, revealing)
	r.Catalog.Templates = slices.DeleteFunc(r.Catalog.Templates, revealing)
	for _, tool := range r.Catalog.Tools {
		tool.Description = hide(tool.Description)
	}
}

func (hide mask) lines(lines []finding.Line) {
	for i := range lines {
		lines[i].Text = hide(lines[i].Text)
	}
}

func (hide mask) finding(f *finding.Finding) {
	f.Title, f.Detail, f.Key = hide(f.Title), hide(f.Detail), finding.Key(hide(string(f.Key)))
	hide.lines(f.Dialogue)
	for i, frame := range f.Stack {
		f.Stack[i].File = hide(frame.File)
	}
}

func (hide mask) event(e *capture.Event) {
	if e.Text, e.Path = hide(e.Text), hide(e.Path); e.Bytes != nil {
		e.Bytes = []byte(hide(string(e.Bytes)))
	}
	for name, values := range e.Headers {
		e.Headers[name] = nil // the values are the transcript's
		for _, value := range values {
			e.Headers[name] = append(e.Headers[name], hide(value))
		}
	}
}

// steps is for what a case takes from the target, such as a URI that it lists.
func (hide mask) steps(c *testcase.Case) *testcase.Case {
	for i, step := range c.Steps {
		hidden := hide(step.Data)
		if hidden == step.Data || step.Form.Generated() {
			continue
		}
		c = c.With(slices.Clone(c.Steps))
		if _, err := jsontree.Parse(hidden); err != nil && step.Form == testcase.JSON {
			c.Steps[i].Form, hidden = testcase.Plain, ""
		}
		c.Steps[i].Data = hidden
	}
	return c
}
