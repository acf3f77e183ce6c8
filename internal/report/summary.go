package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	// summaryHeight leaves room on a screen of 40 lines for the verdict and the path of the report.
	summaryHeight = 38
	longestTitle  = 100
)

// PrintSummary writes the end of a run on one screen: the user's own findings, those that are the
// SDK's or accepted, how the calls went, what was not tested, and the verdict.
func (r *Report) PrintSummary(w io.Writer, color bool) {
	r = r.normalized()
	var failing, mild, sdk, accepted []finding.Finding
	for _, f := range r.Findings {
		switch {
		case f.Failing:
			failing = append(failing, f)
		case f.Excuse == finding.SDKFault:
			sdk = append(sdk, f)
		case f.Excuse == finding.Accepted:
			accepted = append(accepted, f)
		default:
			mild = append(mild, f)
		}
	}
	all := r.allTargets()
	header, calls := all.outcomeTable()
	text := render([]section{
		{heading: fmt.Sprintf("Failing (%d)", len(failing)), rows: r.briefly(failing), share: 8},
		{heading: fmt.Sprintf("Not failing, but worth a look (%d)", len(mild)), rows: r.briefly(mild), share: 2},
		{heading: "Faults of the SDK, which fail only with --strict", rows: sdkFaults(sdk), share: 1},
		{heading: "Baseline", rows: r.baselineSummary(len(accepted)), share: 1},
		{heading: "Calls (" + outcomeLegend + ")", header: header, rows: calls, share: 2},
		{heading: "Lines of your code that ran", rows: r.lineSummary(), share: 1},
		{heading: "Not tested", rows: slices.Concat(r.problems(), r.untested(all)), share: 8},
	}, summaryHeight, color)
	verdict, passed := r.verdict()
	style := console.Red
	if passed {
		style = console.Green
	}
	_, _ = fmt.Fprintf(w, "%s%s: %s\n", text, style.Paint(verdict, color), r.totals())
}

// briefly gives each finding a line, which ends with its place in the user's code if that is known.
func (r *Report) briefly(findings []finding.Finding) (lines []string) {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Level)+len(":"))
	}
	for i, f := range findings {
		line := fmt.Sprintf("%-*s %s [%s]", width, f.Level+":", shorten(f.Title, longestTitle), f.Rule)
		if f.Unexamined {
			line += " (not confirmed in time)"
		} else if f.Excuse == finding.SeenOnce {
			line += " (seen only once)"
		}
		if n := len(f.Related); n > 0 {
			line += ", with " + console.Count(n, "related symptom")
		}
		if len(r.Targets) > 1 && f.Target != "" {
			line += " (" + listNames(append([]string{f.Target}, f.Also...)) + ")"
		}
		if i < summaryHeight { // to find a place may take a search of the source
			line += whereabouts(f)
		}
		lines = append(lines, line)
	}
	return lines
}

func whereabouts(f finding.Finding) string {
	if f.Owner == finding.OwnerSDK {
		return ", in the SDK"
	}
	if i := slices.IndexFunc(f.Stack, func(frame finding.Frame) bool { return !frame.Library && frame.File != "" }); i >= 0 {
		if i > 0 {
			return " in a library, called from " + console.Place(f.Stack[i])
		}
		return " at " + console.Place(f.Stack[i])
	}
	if at, ok := handlerOf(f); ok {
		return fmt.Sprintf(" near %s:%d", at.path, at.line)
	}
	return ""
}

// sdkFaults gives each SDK a line, with the release that fixes the most.
func sdkFaults(findings []finding.Finding) (lines []string) {
	counts, fixes := map[string]int{}, map[string][]string{}
	for _, f := range findings {
		sdk, _, _ := strings.Cut(f.Cause, ": ")
		if counts[sdk]++; f.FixedBy != "" {
			fixes[sdk] = append(fixes[sdk], f.FixedBy)
		}
	}
	for _, sdk := range slices.Sorted(maps.Keys(counts)) {
		line := fmt.Sprintf("%d in %s", counts[sdk], cmp.Or(sdk, "the SDK"))
		if releases := fixes[sdk]; len(releases) > 0 {
			line += fmt.Sprintf("; an upgrade to %s fixes %d", slices.MaxFunc(releases, baseline.CompareVersions), len(releases))
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *Report) baselineSummary(accepted int) (lines []string) {
	if accepted > 0 {
		lines = append(lines, console.Count(accepted, "finding")+" accepted")
	}
	for _, entry := range r.Stale {
		lines = append(lines, "accepted, but did not occur: "+entry)
	}
	return lines
}

// problems says why targets have no verdict. The command prints each error in full, after the summary.
func (r *Report) problems() (lines []string) {
	for _, t := range r.Targets {
		if t.Error != "" {
			why, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(t.Error, t.Name+": "), ":\n", ": "), "\n")
			lines = append(lines, "no verdict on "+t.Name+": "+shorten(why, 2*longestTitle))
		}
	}
	return lines
}

// untested names the handlers and the cases that the run did not get to, and how to get to them.
func (r *Report) untested(all TargetResult) (lines []string) {
	var skipped, never []string
	for _, t := range r.Targets {
		skipped = append(skipped, t.SkippedTools...)
	}
	if skipped = slices.Compact(slices.Sorted(slices.Values(skipped))); len(skipped) > 0 {
		lines = append(lines, "not called, because not marked read-only: "+listNames(skipped),
			"  Fuzzing runs the real handlers. If that is safe, add --tools NAME, or --tools '*' for all.")
	}
	for _, row := range all.neverSucceeded() {
		never = append(never, strings.TrimPrefix(row.Kind+" "+row.Name, "tool "))
	}
	if len(never) > 0 {
		lines = append(lines, "never succeeded, so only their checks of arguments ran: "+listNames(never), "  "+neverSucceededAdvice)
	}
	if names := all.uncalled(); len(names) > 0 {
		lines = append(lines, "never called: "+listNames(names))
	}
	return append(lines, all.gaps()...)
}

// gaps names the lists that a target would not give, and counts the fixed cases that were not played.
func (t TargetResult) gaps() (gaps []string) {
	for _, method := range slices.Sorted(maps.Keys(t.ListErrors)) {
		gaps = append(gaps, fmt.Sprintf("what %s should list, since it fails: %s", method, shorten(t.ListErrors[method], longestTitle)))
	}
	if left := t.Pass.Cases - t.Pass.Played; left > 0 {
		gaps = append(gaps, fmt.Sprintf("%s of the %s that every run begins with; mcpfuzz check plays them all",
			console.Number(left), console.Count(t.Pass.Cases, "fixed case")))
	}
	return gaps
}
