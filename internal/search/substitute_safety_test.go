package search

import (
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

func TestConstantsGoOnlyWhereTheyAreSafe(t *testing.T) {
	const input = `{"type":"object","properties":{"host":{"type":"string"},"mode":{"type":"string"}}}`
	s := substitutions{profile: &profile.Profile{
		Catalog:   profile.Catalog{Tools: []*profile.Tool{{Name: "look", Input: []byte(input)}}},
		Constants: profile.Constants{Words: []string{"production", "curl"}},
	}}
	call := testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON}
	call.Data = `{"name":"look","arguments":{"host":"a.invalid"}}`
	s.add(&testcase.Case{Steps: []testcase.Step{call}})
	var got []string
	for step, ok := s.next(); ok; step, ok = s.next() {
		got = append(got, step.Data)
	}
	if want := []string{`{"name":"look","arguments":{"host":"a.invalid","mode":"production"}}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
