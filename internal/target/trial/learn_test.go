package trial_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A listing is a server that speaks some revisions, and whose tools do as their names say.
type listing struct {
	speaks []schema.Revision
	tools  []string
	called []string
}

func (l *listing) Run(_ context.Context, p *profile.Profile, job trial.Job) (trial.Result, error) {
	result := trial.Result{Case: job.Case}
	if !slices.Contains(l.speaks, job.Case.Revision) {
		result.Problem, result.Dialogue = "no answer", []finding.Line{{From: "target", Text: "usage: server"}}
		return result, nil
	}
	result.Revision = job.Case.Revision
	for _, name := range l.tools {
		result.Catalog.Tools = append(result.Catalog.Tools, &profile.Tool{Name: name, ReadOnly: name != "writes"})
	}
	if job.Calls { // no call succeeds, so no tool gets a recipe
		return result, nil
	}
	for _, step := range job.Case.Steps {
		name := jsontree.MustParse(step.Data).Get("name").Str()
		l.called, result.Takes = append(l.called, name), time.Millisecond
		switch {
		case name == "slow":
			result.Takes = time.Second
		case name == "warms-up":
			if result.Findings = []finding.Finding{{Level: finding.Warning}}; slices.Index(l.called, name) == len(l.called)-1 {
				result.Takes = 4 * profile.SlowFrom
			}
		case name == "asks":
			result.Asks = "roots/list"
		case name == "hangs":
			result.Takes, result.Findings = 0, []finding.Finding{{Level: finding.Hang}}
		case name == "dials" && p.RealClock == "":
			result.Frozen = "real I/O"
		}
	}
	return result, nil
}

var two = []schema.Revision{schema.Rev20250326, schema.Rev20260728}

func learn(t *testing.T, target *listing, wanted ...schema.Revision) (*profile.Profile, []*testcase.Case) {
	t.Helper()
	p, suspects, err := trial.Learn(t.Context(), target, &profile.Profile{Side: schema.Server, Revisions: wanted})
	if err != nil {
		t.Fatal(err)
	}
	return p, suspects
}

func TestLearnRevisions(t *testing.T) {
	if p, _ := learn(t, &listing{speaks: two}); !slices.Equal(p.Revisions, two) {
		t.Errorf("got %v", p.Revisions)
	}
	if p, _ := learn(t, &listing{speaks: two}, two[1], schema.Rev20241105); !slices.Equal(p.Revisions, two[1:]) {
		t.Errorf("limited by the user, got %v", p.Revisions)
	}
}

func TestLearnTools(t *testing.T) {
	target := &listing{speaks: two, tools: []string{"quick", "writes", "slow", "asks", "hangs"}}
	p, suspects := learn(t, target)
	if !slices.Equal(target.called, []string{"quick", "slow", "asks", "hangs"}) {
		t.Errorf("called %v", target.called)
	}
	if p.Tool("quick").Slow() || !p.Tool("slow").Slow() || p.Tool("asks").Asks != "roots/list" || !p.Tool("hangs").Unfinished || p.MayCall("writes") {
		t.Error("a tool is misjudged")
	}
	if len(suspects) != 1 || !strings.Contains(string(suspects[0].Text()), `"hangs"`) {
		t.Errorf("the suspects are %v", suspects)
	}
}

func TestASlowFirstCallDoesNotMakeAToolSlow(t *testing.T) {
	base := &profile.Profile{Side: schema.Server, RealClock: "a process"}
	p, suspects, err := trial.Learn(t.Context(), &listing{speaks: two, tools: []string{"warms-up", "slow"}}, base)
	if err != nil {
		t.Fatal(err)
	}
	if p.Tool("warms-up").Slow() || !p.Tool("slow").Slow() || len(suspects) != 1 {
		t.Errorf("they take %v and %v, with %d suspects", p.Tool("warms-up").Takes, p.Tool("slow").Takes, len(suspects))
	}
}

func TestLearnStartsOverOnTheRealClock(t *testing.T) {
	target := &listing{speaks: two, tools: []string{"quick", "dials"}}
	p, _ := learn(t, target)
	if p.RealClock != "real I/O" || !slices.Contains(target.called[1:], "quick") {
		t.Errorf("the reason is %q, after calls of %v", p.RealClock, target.called)
	}
}

func TestNoHandshakeIsAnError(t *testing.T) {
	_, _, err := trial.Learn(t.Context(), &listing{}, &profile.Profile{Side: schema.Server})
	for _, want := range []string{"no handshake", "no answer", "usage: server"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
