package trial_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestASequenceStopsOnlyAtTheSymptomThatIsSought(t *testing.T) {
	const rule = "handler-exception"
	calling := func(tool string) []testcase.Step { return []testcase.Step{{Verb: testcase.Send, Method: tool}} }
	c := &testcase.Case{Finds: rule, Steps: calling("last")}
	for _, tool := range []string{"first", "second"} {
		c.Before = append(c.Before, testcase.Earlier{Times: 1, Steps: calling(tool)})
	}
	for symptom, want := range map[finding.Key]string{"": "first", rule + " second": "second", rule + " other": "last"} {
		result, err := trial.PlayInOrder(trial.Job{Case: c, Symptom: symptom}, func(job trial.Job) (trial.Result, error) {
			fault := finding.Finding{Rule: rule, Key: finding.NewKey(rule, job.Case.Steps[0].Method)}
			return trial.Result{Case: job.Case, Findings: []finding.Finding{fault}}, nil
		})
		if got := result.Case.Steps[0].Method; err != nil || got != want {
			t.Errorf("seeking %q: stopped at %s with the error %v, want %s", symptom, got, err, want)
		}
	}
}
