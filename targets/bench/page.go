package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/bench/speed"
)

// sections are the parts of the page that stand between <!-- NAME --> and <!-- /NAME -->.
var sections = map[string]func(*results) string{
	"runs": runsSection, "bugs": bugsSection, "against": againstSection, "public": publicSection, "coverage": coverageSection,
	"speed": speedSection, "trust": trustSection, "memory": memorySection,
	"plot": func(*results) string { return "![What the campaigns had found at each time](" + plotFile + ")\n" },
}

func fillPage(page string, all *results) (string, error) {
	for name, section := range sections {
		start, end := "<!-- "+name+" -->", "<!-- /"+name+" -->"
		before, rest, _ := strings.Cut(page, start)
		_, after, ok := strings.Cut(rest, end)
		if !ok {
			return "", fmt.Errorf("%s lacks %s and then %s", pageFile, start, end)
		}
		page = before + start + "\n" + cmp.Or(section(all), "Not measured.\n") + end + after
	}
	return page, nil
}

// A table is rows of cells, each row joined by " | ".
type table []string

func (t *table) add(format string, args ...any) { *t = append(*t, fmt.Sprintf(format, args...)) }

// under returns the table in Markdown, or "" if it has no rows.
func (t table) under(header string) string {
	if len(t) == 0 {
		return ""
	}
	line := strings.Repeat("|---", strings.Count(header, "|")+1)
	return "| " + header + " |\n" + line + "|\n| " + strings.Join(t, " |\n| ") + " |\n"
}

func span(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func runsSection(all *results) string {
	var t table
	all.Campaigns.each(releases, func(r release, trials []trial) {
		cases := median(trials, func(t trial) float64 { return float64(t.Cases) / t.Seconds })
		messages := median(trials, func(t trial) float64 { return float64(t.Messages) / t.Seconds })
		first := trials[0]
		t.add("%s | %d | %v | %d | %.0f | %.0f | %s", r.name, len(trials), span(first.Seconds), first.Jobs, cases, messages, first.Machine)
	})
	return t.under("Campaign | Trials | Each | Cores | Cases/s | Messages/s | Machine")
}

func coverageSection(all *results) string {
	var t table
	all.Campaigns.each(newest, func(r release, trials []trial) {
		for _, pkg := range r.covered {
			var each []string
			for _, t := range trials {
				each = append(each, fmt.Sprint(t.Coverage[pkg].Covered))
			}
			reached := median(trials, func(t trial) float64 { return float64(t.Coverage[pkg].Covered) })
			total := trials[0].Coverage[pkg].Statements
			t.add("%s | %v | `%s` | %d | %.0f | %.1f%% | %s", r.name, span(trials[0].Seconds), path.Base(pkg),
				total, reached, 100*reached/float64(max(total, 1)), strings.Join(each, ", "))
		}
	})
	return t.under("Release | Campaign | Package | Statements | Reached (median) | Share | Each trial")
}

func speedSection(all *results) string {
	var t table
	var runs []string
	for _, name := range slices.Sorted(maps.Keys(all.Speed)) {
		s := all.Speed[name]
		rates := func(loop func(speed.Result) speed.Loop) string {
			return fmt.Sprintf("%.0f / %.0f", median(s.Trials, func(r speed.Result) float64 { return loop(r).CaseRate() }),
				median(s.Trials, func(r speed.Result) float64 { return loop(r).MessageRate() }))
		}
		t.add("%s | %s | %s | %.2f | %s | %.0f%%", name,
			rates(func(r speed.Result) speed.Loop { return r.Harness }), rates(func(r speed.Result) speed.Loop { return r.Bare }),
			median(s.Trials, func(r speed.Result) float64 { return r.Harness.CaseRate() / r.Bare.CaseRate() }),
			rates(func(r speed.Result) speed.Loop { return r.Bytes }),
			median(s.Trials, func(r speed.Result) float64 { return 100 * float64(r.StillJSON) / float64(max(r.Mutants, 1)) }))
		runs = append(runs, fmt.Sprintf("\nTrials: %d of %v, on one core of: %s.\n", len(s.Trials), span(s.Seconds), s.Machine))
	}
	return t.under("Server | mcpfuzz, cases / messages a second | Bare loop | Ratio of cases | Byte mutation | Its frames that are JSON") +
		strings.Join(slices.Compact(runs), "")
}

func trustSection(all *results) string {
	var t table
	all.Campaigns.each(newest, func(r release, trials []trial) {
		var unlisted []string
		saved, replayed := 0, 0
		for _, t := range trials {
			for _, key := range t.Trust.Unlisted {
				unlisted = append(unlisted, "`"+strings.ReplaceAll(key, "|", `\|`)+"`")
			}
			saved, replayed = saved+t.Trust.Saved, replayed+t.Trust.Saved-len(t.Trust.Lost)
		}
		unlisted = slices.Compact(slices.Sorted(slices.Values(unlisted)))
		t.add("%s | %v | %d of %d (%.1f%%) | %s", r.name, span(trials[0].Seconds),
			replayed, saved, 100*float64(replayed)/float64(max(saved, 1)), cmp.Or(strings.Join(unlisted, "<br>"), "none"))
	})
	return t.under("Release | Campaign | Saved cases that replay at once | Failing findings that are not listed")
}

func memorySection(all *results) string {
	var t table
	all.Campaigns.each(releases, func(r release, trials []trial) {
		var peak memory
		for _, t := range trials {
			peak = peak.max(t.Memory)
		}
		if peak.Worker > 0 {
			t.add("%s | %v | %.0f MB | %.0f MB", r.name, span(trials[0].Seconds), float64(peak.Worker)/1e6, float64(peak.Total)/1e6)
		}
	})
	return t.under("Campaign | Each | Largest worker | All processes together")
}
