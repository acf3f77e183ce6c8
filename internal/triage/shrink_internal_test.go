package triage

import (
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestShrinkingDropsDeparturesAndSwapsNone(t *testing.T) {
	from := finding.Finding{Departures: []string{"cut:stall", "batch"}}
	for to, want := range map[string]bool{"cut:stall": false, "batch": false, "junk": false, "": false, "cut:close batch": true} {
		if got := swapsDeparture(from, finding.Finding{Departures: strings.Fields(to)}); got != want {
			t.Errorf("to %q: got %v", to, got)
		}
	}
}
