package search

import (
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

func TestBatchFindsTheCaseWithTheNewEdge(t *testing.T) {
	const cases, rare = 1000, 700
	var b batch
	var pending []uint32
	var credited []int
	readings := 0
	for n := 0; n < cases; {
		job, again := b.repeat()
		if !again {
			job = trial.Job{Reuse: true, Crowd: n} // Crowd stands for the case
			job.DeferEdges, n = b.defers(job), n+1
		}
		if pending = append(pending, 1); job.Crowd == rare {
			pending = append(pending, 2)
		}
		result := trial.Result{Covered: true}
		if !job.DeferEdges {
			result.Edges, pending, readings = pending, nil, readings+1
		}
		if _, news := b.attribute(job, result); news {
			credited = append(credited, job.Crowd)
		}
	}
	if !slices.Equal(credited, []int{0, rare}) || readings > cases/5 {
		t.Errorf("the cases %v were credited, after %d readings", credited, readings)
	}
}

func TestSubstitutionsTryEachConstantInEachPlace(t *testing.T) {
	s := substitutions{profile: &profile.Profile{
		Catalog:   profile.Catalog{Tools: []*profile.Tool{{Name: "t", Input: []byte(`{"type":"object"}`)}}},
		Constants: profile.Constants{Words: []string{"x", "y"}, Numbers: []int64{7}},
	}}
	call := func(arguments string) string { return `{"name":"t","arguments":` + arguments + `}` }
	step := testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: call(`{"a":"","b":[1],"c":true}`)}
	s.add(&testcase.Case{Steps: []testcase.Step{step}})
	var got []string
	for step, ok := s.next(); ok; step, ok = s.next() {
		got = append(got, step.Data)
	}
	want := []string{call(`{"a":"x","b":[1],"c":true}`), call(`{"a":"","b":[7],"c":true}`), call(`{"a":"y","b":[1],"c":true}`)}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
