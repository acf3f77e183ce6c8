package triage_test

import (
	"context"
	"errors"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A soundControl has no fault. With an error, it cannot be run.
type soundControl struct{ err error }

func (c soundControl) Shows(context.Context, *profile.Profile, *testcase.Case, finding.Finding) (bool, error) {
	return false, c.err
}

func TestOnlyAnExperimentClearsTheSDK(t *testing.T) {
	c, err := testcase.Parse("case", []byte(head+"send ping\n"))
	if err != nil {
		t.Fatal(err)
	}
	for want, control := range map[string]soundControl{"sdk@1": {}, "": {errors.New("it does not build")}} {
		triager, _ := examine(t, func(string, trial.Job) trial.Result { return findsIf(true, hang()) })
		triager.UseControl("sdk@1", control)
		if _, err := triager.Try(t.Context(), trial.Job{Case: c}); err != nil {
			t.Fatal(err)
		}
		found, err := triager.Next(t.Context(), 0)
		if err != nil || found == nil || found.Owner != finding.OwnerTarget || found.ClearedSDK != want {
			t.Errorf("got %+v and the error %v, want the target's fault, and %q cleared", found, err, want)
		}
	}
}
