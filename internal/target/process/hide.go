package process

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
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
	r.Hide(s.Hide)
	for i, uri := range r.Catalog.Resources {
		r.Catalog.Resources[i] = scratch.Hide(uri)
	}
}
