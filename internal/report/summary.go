package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const maxTitleBytes = 160

// PrintSummary writes the end of a run: a line for each finding of the target's that does not
// fail, a few for all those of its SDK, what was left out, and the totals. Failing findings are only counted,
// since they deserve console.PrintFinding.
func (r *Report) PrintSummary(w io.Writer, color bool) {
	r = r.normalized()
	var b strings.Builder
	section := func(heading string, lines []string) {
		if len(lines) == 0 {
			return
		}
		b.WriteString(console.Bold.Paint(heading+":", color) + "\n")
		for _, line := range lines {
			b.WriteString("  " + textsafe.Line(strings.TrimRight(line, " ")) + "\n")
		}
		b.WriteString("\n")
	}
	table, never := r.outcomeSections()
	section("Calls", table)
	section("Never succeeded", never)
	section("Lines reached", r.lineSummary())
	for _, g := range r.groups() {
		heading := fmt.Sprintf("%s (%d)", g.Heading, len(g.Findings))
		if first := g.Findings[0]; first.Excuse == finding.SDKFault {
			section(heading, r.sdkFaults(g.Findings))
		} else if !first.Failing {
			section(heading, r.briefly(g.Findings))
		}
	}
	section("Symptoms of one cause", r.sharedCauses())
	section("Baseline entries that did not occur", r.Stale)
	section("Tools not called, because they are not marked read-only", r.skipped())
	section("Not tested", r.untested())
	for _, t := range r.Targets {
		if t.Error != "" {
			section("No verdict on "+textsafe.Line(t.Name), strings.Split(strings.TrimSpace(t.Error), "\n"))
		}
	}
	verdict, passed := r.verdict()
	style := console.Red
	if passed {
		style = console.Green
	}
	fmt.Fprintf(&b, "%s: %s\n", style.Paint(verdict, color), r.totals())
	_, _ = io.WriteString(w, b.String())
}

// A group is the findings that fail, or that do not for one reason.
type group struct {
	Heading  string
	Findings []finding.Finding
}

// groups relies on the order that normalized gives.
func (r *Report) groups() []group {
	var groups []group
	for _, f := range r.Findings {
		if h := heading(f); len(groups) == 0 || groups[len(groups)-1].Heading != h {
			groups = append(groups, group{Heading: h})
		}
		last := &groups[len(groups)-1]
		last.Findings = append(last.Findings, f)
	}
	return groups
}

func heading(f finding.Finding) string {
	switch {
	case f.Failing:
		return "Failing"
	case f.Excuse == finding.SDKFault:
		return "Faults of the SDK, which fail only with --strict"
	case f.Excuse == finding.SeenOnce:
		return "Seen once, and not confirmed"
	case f.Excuse != "":
		return "Accepted in the baseline"
	case f.Level == finding.Warning:
		return "Warnings"
	case f.Level == finding.Note:
		return "Notes"
	}
	return "Below the level that fails"
}

// briefly gives each finding a line, and names a rule once for all its findings.
func (r *Report) briefly(findings []finding.Finding) []string {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Rule))
	}
	var lines []string
	for i, f := range findings {
		rule := f.Rule
		if i > 0 && findings[i-1].Rule == rule {
			rule = ""
		}
		line := fmt.Sprintf("%-*s  %s", width, rule, textsafe.Clip(f.Title, maxTitleBytes))
		if len(r.Targets) > 1 && f.Target != "" {
			line += " (" + strings.Join(append([]string{f.Target}, f.Also...), ", ") + ")"
		}
		if n := len(f.Related); n > 0 {
			line += ", and " + console.Count(n, "related symptom")
		}
		lines = append(lines, line)
	}
	return lines
}

// sdkFaults gives each SDK its rules with their counts, and the release that fixes the most.
func (r *Report) sdkFaults(findings []finding.Finding) (lines []string) {
	bySDK := map[string][]finding.Finding{}
	for _, f := range findings {
		sdk, _, _ := strings.Cut(f.Cause, ": ")
		bySDK[sdk] = append(bySDK[sdk], f)
	}
	for _, sdk := range slices.Sorted(maps.Keys(bySDK)) {
		var rules, releases []string
		counts := map[string]int{}
		for _, f := range bySDK[sdk] {
			if counts[f.Rule]++; counts[f.Rule] == 1 {
				rules = append(rules, f.Rule)
			}
			if f.FixedBy != "" {
				releases = append(releases, f.FixedBy)
			}
		}
		for i, rule := range rules {
			if counts[rule] > 1 {
				rules[i] += fmt.Sprintf(" (%d)", counts[rule])
			}
		}
		rules[0] = cmp.Or(sdk, "the SDK") + ": " + rules[0]
		if lines = append(lines, wrapList(rules)...); len(releases) > 0 {
			lines = append(lines, fmt.Sprintf("An upgrade to %s fixes %d of them.", slices.MaxFunc(releases, baseline.CompareVersions), len(releases)))
		}
	}
	return append(lines, "report.html shows each.")
}

// sharedCauses says which failing findings belong together. Each was printed as it was found, before that was known.
func (r *Report) sharedCauses() (lines []string) {
	for _, f := range r.Findings {
		if !f.Failing || len(f.Also)+len(f.Related) == 0 {
			continue
		}
		for i, symptom := range f.Symptoms() {
			line := string(symptom.Key)
			if len(r.Targets) > 1 {
				line += " (" + strings.Join(append([]string{symptom.Target}, symptom.Also...), ", ") + ")"
			}
			if i > 0 {
				line = "  and " + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// untested names what each target offers, or the fixed pass holds, that the run did not get to.
func (r *Report) untested() (lines []string) {
	for _, t := range r.Targets {
		for _, gap := range t.gaps() {
			if len(r.Targets) > 1 {
				gap = t.Name + ": " + gap
			}
			lines = append(lines, gap)
		}
	}
	return lines
}

func (t TargetResult) gaps() (gaps []string) {
	if left := t.Pass.Cases - t.Pass.Played; left > 0 {
		gaps = append(gaps, fmt.Sprintf("%s of the %s of the fixed pass; mcpfuzz check plays them all", console.Number(left), console.Count(t.Pass.Cases, "case")))
	}
	for _, method := range slices.Sorted(maps.Keys(t.ListErrors)) {
		gaps = append(gaps, fmt.Sprintf("what %s should list, since it fails: %s", method, textsafe.Clip(t.ListErrors[method], maxTitleBytes)))
	}
	return gaps
}

// wrapList joins items with commas, in lines that fit a terminal.
func wrapList(items []string) (lines []string) {
	const width = 76
	for _, item := range items {
		item = textsafe.Clip(item, maxTitleBytes)
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(", ")+len(item) <= width {
			lines[last] += ", " + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}

func (r *Report) skipped() []string {
	var tools []string
	for _, t := range r.Targets {
		tools = append(tools, t.SkippedTools...)
	}
	if len(tools) == 0 {
		return nil
	}
	slices.Sort(tools)
	return append(wrapList(slices.Compact(tools)), "Fuzzing runs their real handlers. If that is safe, add --tools NAME, or --tools '*' for all.")
}

func (r *Report) failing() int {
	n := 0
	for _, f := range r.Findings {
		if f.Failing {
			n++
		}
	}
	return n
}

func (r *Report) verdict() (text string, passed bool) {
	broken := 0
	for _, t := range r.Targets {
		if t.Error != "" {
			broken++
		}
	}
	var parts []string
	if n := r.failing(); n > 0 {
		parts = append(parts, console.Count(n, "failing finding"))
	}
	if broken > 0 {
		parts = append(parts, console.Count(broken, "target")+" not tested")
	}
	if len(parts) == 0 {
		return "No failing findings", true
	}
	return strings.Join(parts, ", "), false
}

func (r *Report) totals() string {
	s := fmt.Sprintf("%s and %s in %s", console.Count(r.Cases, "case"), console.Count(r.Messages, "message"), duration(r.Seconds))
	if r.Interrupted {
		s += " (interrupted)"
	}
	if n := len(r.Findings) - r.failing(); n > 0 {
		s += ", " + console.Count(n, "other finding")
	}
	if r.Check {
		return s
	}
	if pass := r.pass(); pass.Cases > 0 {
		s += fmt.Sprintf(", %d%% of the fixed pass", 100*pass.Played/pass.Cases)
	}
	return fmt.Sprintf("%s, seed %d", s, r.Seed)
}

func (r *Report) pass() (sum Pass) {
	for _, t := range r.Targets {
		sum.Cases, sum.Played = sum.Cases+t.Pass.Cases, sum.Played+t.Pass.Played
	}
	return sum
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
