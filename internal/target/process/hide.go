package process

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/capture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// Hide masks the target's secrets in text, and the paths of scratch folders.
func (s *Site) Hide(text string) string { return s.secrets.Hide(scratch.Hide(text)) }

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

func (s *Site) hideError(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{s.Hide(err.Error()), err}
}

func (s *Site) hideResult(r *trial.Result) {
	hideLines := func(lines []finding.Line) {
		for i := range lines {
			lines[i].Text = s.Hide(lines[i].Text)
		}
	}
	hideLines(r.Dialogue)
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Title, f.Detail, f.Key = s.Hide(f.Title), s.Hide(f.Detail), finding.Key(s.Hide(string(f.Key)))
		hideLines(f.Dialogue)
		for i, frame := range f.Stack {
			f.Stack[i].File = s.Hide(frame.File)
		}
	}
	for i := range r.Capture {
		s.hideEvent(&r.Capture[i])
	}
	for i := range r.Calls {
		r.Calls[i].Error = s.Hide(r.Calls[i].Error)
	}
	for i, uri := range r.Catalog.Resources {
		r.Catalog.Resources[i] = scratch.Hide(uri)
	}
	if r.Tally != nil {
		r.Tally.Hide(s.Hide)
	}
	r.Case = s.hideCase(r.Case)
}

func (s *Site) hideEvent(e *capture.Event) {
	if e.Text, e.Path = s.Hide(e.Text), s.Hide(e.Path); e.Bytes != nil {
		e.Bytes = []byte(s.Hide(string(e.Bytes)))
	}
	for name, values := range e.Headers {
		e.Headers[name] = nil // the values are the transcript's
		for _, value := range values {
			e.Headers[name] = append(e.Headers[name], s.Hide(value))
		}
	}
}

// hideCase is for what steps take from the target, such as a URI that it lists.
func (s *Site) hideCase(c *testcase.Case) *testcase.Case {
	for i, step := range c.Steps {
		hidden := s.Hide(step.Data)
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
