package minimize_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/minimize"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A fake has a kind of response for each method, and lets a test add to a result.
type fake func(methods string, r *trial.Result)

func methodsOf(c *testcase.Case) (methods string) {
	for _, s := range c.Steps {
		methods += s.Method
	}
	return methods
}

func (fake) Close() {}

func (f fake) Run(_ context.Context, _ *profile.Profile, job trial.Job) (trial.Result, error) {
	methods := methodsOf(job.Case)
	r := trial.Result{Case: job.Case, Revision: job.Case.Revision, Kinds: strings.Split(strings.ReplaceAll(methods, "_", ""), "")}
	if f != nil {
		f(methods, &r)
	}
	return r, nil
}

// minimized takes cases of one-letter methods, which a run kept for the first target.
func minimized(t *testing.T, toShare bool, cases string, targets ...fake) (string, minimize.Result) {
	t.Helper()
	var subjects []*campaign.Subject
	for i, target := range targets {
		subjects = append(subjects, &campaign.Subject{Name: string(rune('A' + i)), Runner: target, Base: &profile.Profile{Side: schema.Server}, Close: func() {}})
	}
	s, err := measure.Open(t.Context(), subjects)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var entries []store.Entry
	for methods := range strings.FieldsSeq(cases) {
		c := &testcase.Case{Target: schema.Server, Revision: schema.Rev20251125}
		for _, method := range methods {
			c.Steps = append(c.Steps, testcase.Step{Method: string(method)})
		}
		entries = append(entries, store.Entry{Path: "corpus/A/case.txt", Case: c})
	}
	r, err := minimize.Minimize(t.Context(), s, s.Plan(entries), toShare)
	if err != nil {
		t.Fatal(err)
	}
	var kept []string
	for _, c := range r.Cases {
		kept = append(kept, methodsOf(c))
	}
	slices.Sort(kept)
	return strings.Join(kept, " "), r
}

func finds(level finding.Level, key finding.Key, when string) fake {
	return func(methods string, r *trial.Result) {
		if strings.Contains(methods, when) {
			r.Findings = []finding.Finding{{Level: level, Key: key}}
		}
	}
}

func TestFewestAndSmallest(t *testing.T) {
	if got, r := minimized(t, false, "a b ab c a_b_c d__ d___ a", nil); got != "abc d" || r.Read != 7 || r.Reached != 4 {
		t.Errorf("got %q, %+v", got, r)
	}
}

func TestFindingIsKeptThoughItReachesNothingNew(t *testing.T) {
	if got, r := minimized(t, false, "abc bba", finds(finding.Hang, "spin", "bb")); got != "abc bb" || r.Findings != 1 {
		t.Errorf("got %q, %+v", got, r)
	}
}

func TestCrasherOfAnotherTargetIsLeftOut(t *testing.T) {
	crash := finds(finding.Crash, "crash", "ab")
	if got, _ := minimized(t, false, "ab a b", nil, crash); got != "ab" {
		t.Errorf("with crashers: got %q", got)
	}
	if got, r := minimized(t, true, "ab a b", nil, crash); got != "a b" || r.Unfit != 1 {
		t.Errorf("without: got %q, %+v", got, r)
	}
}

func TestSpinIsNotShared(t *testing.T) {
	for key, want := range map[finding.Key]string{"spin app": "a b", "call-hang": "ab"} {
		if got, _ := minimized(t, true, "ab a b", finds(finding.Hang, key, "ab")); got != want {
			t.Errorf("with %s: got %q, want %q", key, got, want)
		}
	}
}

// byLuck adds a kind to the first play of one case, and to every play of another.
func byLuck(lucky, steady string) fake {
	played := false
	return func(methods string, r *trial.Result) {
		if methods == lucky && !played || methods == steady {
			r.Kinds = append(r.Kinds, "rare")
		}
		played = played || methods == lucky
	}
}

func TestReplayFindsASteadyStandIn(t *testing.T) {
	if got, r := minimized(t, false, "a aaa", byLuck("a", "aaa")); got != "aaa" || r.Unsteady != 0 {
		t.Errorf("got %q, %+v", got, r)
	}
	if got, r := minimized(t, false, "a", byLuck("a", "none")); got != "a" || r.Unsteady != 1 {
		t.Errorf("without one: got %q, %+v", got, r)
	}
}
