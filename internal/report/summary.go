package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/textsafe"
)

const maxTitleBytes = 160

// PrintSummary writes the end of a run: a line for each finding that does not
// fail, what was left out, and the totals. Failing findings are only counted,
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
			b.WriteString("  " + textsafe.Line(line) + "\n")
		}
		b.WriteString("\n")
	}
	for _, g := range r.groups() {
		if !g.Findings[0].Failing {
			section(fmt.Sprintf("%s (%d)", g.Heading, len(g.Findings)), r.briefly(g.Findings))
		}
	}
	section("Baseline entries that did not occur", r.Stale)
	section("Tools not called, because they are not marked read-only", r.skipped())
	for _, t := range r.Targets {
		if t.Error != "" {
			section("Could not run "+textsafe.Line(t.Name), strings.Split(strings.TrimSpace(t.Error), "\n"))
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
		return "Known faults of the SDK"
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
			line += " (" + f.Target + ")"
		}
		lines = append(lines, line)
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
	tools = slices.Compact(tools)
	const width = 76
	var lines []string
	for _, tool := range tools {
		tool = textsafe.Clip(tool, maxTitleBytes)
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(", ")+len(tool) <= width {
			lines[last] += ", " + tool
		} else {
			lines = append(lines, tool)
		}
	}
	return append(lines, "Fuzzing runs their real handlers. If that is safe, add --tools NAME, or --tools '*' for all.")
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
		parts = append(parts, console.Count(broken, "target")+" could not run")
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
	return fmt.Sprintf("%s, seed %d", s, r.Seed)
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
