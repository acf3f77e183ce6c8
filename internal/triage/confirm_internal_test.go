package triage

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestAKnownFaultOfAnotherHandlerDoesNotExplainASuspect(t *testing.T) {
	in := func(tool string) finding.Finding {
		return finding.Finding{Rule: "handler-exception", Level: finding.Violation, Key: finding.NewKey("handler-exception", "tool:"+tool)}
	}
	x := &examination{Triager: &Triager{explained: []finding.Finding{in("move")}}, suspect: Suspect{Finding: in("stats")}}
	for tool, want := range map[string]bool{"move": false, "stats": true, "unheard-of": true} {
		if got := x.recognize(trial.Result{Findings: []finding.Finding{in(tool)}}) != nil; got != want {
			t.Errorf("a fault in %s: recognized is %v", tool, got)
		}
	}
}
