package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func bugsSection(all *results) string {
	if len(all.Campaigns.measured(bugs)) == 0 {
		return ""
	}
	var t table
	var panics []string
	for _, b := range bugs {
		t.add("%s | %s | %s | %s", b.id, strings.TrimPrefix(b.targets[0], "Fuzz"), b.what, all.outcome(b))
		if b.oneFrame {
			panics = append(panics, b.id+" "+timeOrMiss(all.Campaigns.bestTime(b)))
		}
	}
	return fmt.Sprintf("%s Panics from a single frame: %s.\n\n", all.Campaigns.headline(bugs), strings.Join(panics, ", ")) +
		t.under("Bug | Target | Fault | "+outcomeHeader)
}

func publicSection(all *results) string {
	if len(all.Campaigns.measured(publicBugs)) == 0 {
		return ""
	}
	var t table
	for _, b := range publicBugs {
		t.add("[%s](%s) | %s | %s | %s", b.id, b.link, b.what, b.in[0].fixedIn.name, all.outcome(b))
	}
	return all.Campaigns.headline(publicBugs) + "\n\n" + t.under("Bug | Fault | Fixed release | "+outcomeHeader)
}

func (all campaigns) headline(list []bug) string {
	var missed []string
	failing, levelsKnown := 0, true
	for _, b := range list {
		if all.bestTime(b) == never {
			missed = append(missed, b.id)
		} else if all.foundFailing(b) {
			failing++
		} else if len(all.levels(b)) == 0 {
			levelsKnown = false
		}
	}
	count := fmt.Sprintf("%d of %d bugs found", len(list)-len(missed), len(list))
	if levelsKnown {
		count += fmt.Sprintf(", %d of them at a failing level", failing)
	}
	return fmt.Sprintf("**%s.** Missed: %s.", count, listOrNone(missed))
}

const outcomeHeader = "Median time (trials that found it) | Level | Reference case"

// outcome returns the cells under outcomeHeader.
func (all *results) outcome(b bug) string {
	var times []string
	all.Campaigns.each(b.in, func(r release, trials []trial) {
		seconds, found := timeTo(b, trials)
		times = append(times, fmt.Sprintf("%s: %s (%d/%d)", r.name, timeOrMiss(seconds), found, len(trials)))
	})
	reference := "not run"
	if shown, ok := all.References[b.id]; ok {
		reference = map[bool]string{true: "shows it", false: "does not"}[shown]
	}
	return cmp.Or(strings.Join(times, "<br>"), "not run") + " | " + all.Campaigns.levelCell(b) + " | " + reference
}

// levelCell names a failing level only for a bug that the headline counts as failing.
func (all campaigns) levelCell(b bug) string {
	switch levels := all.levels(b); {
	case all.bestTime(b) == never:
		return ""
	case len(levels) == 0:
		return "not recorded"
	case all.foundFailing(b):
		return "**" + string(levels[0]) + "**"
	}
	return string(finding.Warning)
}

// levels returns those at which any trial found a bug, worst first.
func (all campaigns) levels(b bug) (levels []finding.Level) {
	all.each(b.in, func(_ release, trials []trial) {
		for _, t := range trials {
			if level := t.Found[b.id].Level; level != "" {
				levels = append(levels, level)
			}
		}
	})
	slices.SortFunc(levels, func(a, b finding.Level) int { return a.Rank() - b.Rank() })
	return levels
}

func timeOrMiss(seconds float64) string {
	if seconds == never {
		return "missed"
	}
	return fmt.Sprintf("%.1f s", seconds)
}

func listOrNone(ids []string) string { return cmp.Or(strings.Join(ids, ", "), "none") }
