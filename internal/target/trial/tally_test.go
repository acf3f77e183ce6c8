package trial_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
)

func TestARunThatCalledNoToolEarnsNoPass(t *testing.T) {
	offering := func(readOnly bool) *profile.Profile {
		return &profile.Profile{Catalog: profile.Catalog{Tools: []*profile.Tool{{Name: "search", ReadOnly: readOnly}}}}
	}
	tally := trial.NewTally()
	tally.Cases, tally.Served = 50, 50
	if tally.Insufficient(offering(true), "--time") == nil {
		t.Error("a run passes without a call of the tool")
	}
	if err := tally.Insufficient(offering(false), "--time"); err != nil {
		t.Errorf("with no tool that may be called: %v", err)
	}
	tally.Tools["search"]++
	if err := tally.Insufficient(offering(true), "--time"); err != nil {
		t.Errorf("after a call: %v", err)
	}
}
