package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/coverage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestAHitHasTheEarliestTimeAndTheWorstLevelThatPassTheControl(t *testing.T) {
	b := bug{targets: stdioServer, cause: rule("ours")}
	at := func(seconds float64, rule string, level finding.Level) evidence {
		return evidence{Finding: finding.Finding{Rule: rule, Level: level, Target: b.targets[0], Seconds: seconds}}
	}
	candidates := []evidence{
		at(5, "ours", finding.Hang), at(3, "ours", finding.Warning), at(1, "other", finding.Crash),
		at(2, "ours", finding.Crash), at(4, "ours", finding.Warning), at(6, "ours", finding.Violation),
	}
	var replayed []float64
	h, found, err := findHit(b, candidates, func(e evidence) (bool, error) {
		replayed = append(replayed, e.Seconds)
		return e.Level != finding.Crash, nil
	})
	must(t, err)
	if !found || h.Seconds != 3 || h.Level != finding.Hang {
		t.Errorf("got %+v, want a hang at 3 s", h)
	}
	if want := []float64{2, 3, 5}; !slices.Equal(replayed, want) {
		t.Errorf("replayed the findings at %v, want %v", replayed, want)
	}
}

func TestABugFailsIfMostTrialsFindItAtAFailingLevel(t *testing.T) {
	b := bugByID("G03")
	for _, test := range []struct {
		levels         []finding.Level
		cell, headline string
	}{
		{[]finding.Level{finding.Violation, finding.Hang, finding.Warning}, "**hang**", "1 of 1 bugs found, 1 of them"},
		{[]finding.Level{finding.Hang, finding.Warning}, "warning", "1 of 1 bugs found, 0 of them"},
		{[]finding.Level{""}, "not recorded", "1 of 1 bugs found.**"},
		{nil, "", "0 of 1 bugs found, 0 of them"},
	} {
		all := campaigns{}
		for _, level := range test.levels {
			all[goSDK11.name] = append(all[goSDK11.name], trial{Found: map[string]hit{b.id: {Level: level}}})
		}
		if cell, headline := all.levelCell(b), all.headline([]bug{b}); cell != test.cell || !strings.Contains(headline, test.headline) {
			t.Errorf("%v gives %q and %q, want %q and %q", test.levels, cell, headline, test.cell, test.headline)
		}
	}
}

func TestAComparisonNamesLostBugsAndCountsMissesAsNever(t *testing.T) {
	side := func(messages int64, level finding.Level, ids string) campaigns {
		found := map[string]hit{}
		for i, id := range strings.Fields(ids) {
			found[id] = hit{Seconds: float64(i + 1), Level: level}
		}
		return campaigns{mcpGo43.name: {{Seconds: 10, Messages: messages, Found: found}}}
	}
	got := againstSection(&results{Against: &comparison{
		Commit: "abc1234",
		Ours:   side(500, finding.Hang, "M02 M03 M04 M06 M07 M08 M09 M10"),
		Theirs: side(900, finding.Warning, "M02 M03 M04 M06 M07 M16"),
	}})
	for _, want := range []string{
		"| This version | 8 of 13 | 8 | M16 | 7.0 s | 50 |", "| `abc1234` | 6 of 13 | 0 | M08, M09, M10 | never | 90 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the table lacks %q:\n%s", want, got)
		}
	}
}

func TestOnlyNewestReleasesKeepEachLength(t *testing.T) {
	all := campaigns{}
	for i, seconds := range []float64{600, 120, 600} {
		counts := map[string]coverage.Count{goSDK.covered[0]: {Statements: 10, Covered: i + 1}}
		for _, r := range []release{goSDK, goSDK11} {
			all.store(r, []trial{{Seconds: seconds, Coverage: counts}})
		}
	}
	const row = "| %s | %s | `mcp` | 10 | %d | %[3]d0.0%% | %[3]d |\n"
	want := fmt.Sprintf(row, goSDK.name, "2m0s", 2) + fmt.Sprintf(row, goSDK.name, "10m0s", 3)
	if got := coverageSection(&results{Campaigns: all}); !strings.HasSuffix(got, "---|\n"+want) {
		t.Errorf("got\n%swant the rows\n%s", got, want)
	}
	if got := len(all[goSDK11.name]); got != 1 {
		t.Errorf("an old release has %d trials, want only the last", got)
	}
}
