package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// String says in words where a rule holds.
func (s Scope) String() string {
	parts := []string{"both sides"}
	if s.Side != "" {
		parts[0] = s.Side + "s"
	}
	for _, via := range s.Via {
		parts = append(parts, string(via))
	}
	switch {
	case s.Since != "" && s.Since == s.Until:
		parts = append(parts, string(s.Since))
	case s.Since != "" && s.Until != "":
		parts = append(parts, string(s.Since)+" to "+string(s.Until))
	case s.Since != "":
		parts = append(parts, "from "+string(s.Since))
	case s.Until != "":
		parts = append(parts, "up to "+string(s.Until))
	}
	return strings.Join(parts, ", ")
}

const referenceHead = `# Rules

` + "`mcpfuzz rules --markdown`" + ` writes this page. Each rule states the correct behaviour. Sources are pages of the
MCP specification, unless they name another document. A rule that holds in several revisions cites
the page as 2025-11-25 has it. Where a rule fails a run without a MUST behind it, the source says that it is our policy.

Three principles come before every rule:

- The revision is the one that the handshake settled on.
- A rule holds a target only to what it owes. The column "Owed with" lists the [conditions](#conditions) of that, and a
  rule that expects a particular refusal names the one defect that the input must have. After invalid
  input a target may close, stay silent or echo it.
- One fault gives one finding. A crash hides everything else in its case, and so does the first of
  the hangs, failed probes and leaks that would follow from each other.
`

var levelMeanings = map[finding.Level]string{
	finding.Crash:     "Fails a run, even as a known fault of the SDK.",
	finding.Hang:      "Fails a run. Something never ends.",
	finding.Recovery:  "Fails a run. The target stays up, and stops working.",
	finding.Leak:      "Fails a run. Something outlives its case.",
	finding.Violation: "Fails a run. A MUST of the specification is broken.",
	finding.Warning:   "Reported only, unless `--fail-on warning` is given.",
	finding.Note:      "Allowed, but worth knowing.",
}

// Markdown returns the page docs/rules.md.
func Markdown() string {
	var b strings.Builder
	b.WriteString(referenceHead)
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "_", `\_`).Replace
	for _, level := range finding.Levels() {
		fmt.Fprintf(&b, "\n## Level %s\n\n%s\n\n", level, levelMeanings[level])
		b.WriteString("| Rule | Applies to | Correct behaviour | Owed with | Source |\n|---|---|---|---|---|\n")
		for _, rule := range all {
			if rule.Level == level {
				fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", rule.ID, rule.Scope, cell(rule.Doc), cell(rule.terms()), cell(rule.Source))
			}
		}
	}
	b.WriteString("\n## Conditions\n\n| Condition | Without it the obligation is | Because |\n|---|---|---|\n")
	for _, c := range (^always).Conditions() {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", cell(c.Name), c.Otherwise.Status, cell(c.Otherwise.Reason))
	}
	writeDuties(&b)
	return b.String()
}

// terms names the conditions that all of a rule's clauses have, and the defect if each is about one.
func (r *Rule) terms() string {
	if len(r.clauses) == 0 {
		return ""
	}
	common := ^always
	var names, defects []string
	for _, c := range r.clauses {
		common &= c.terms.Needs
		defects = append(defects, string(c.terms.Defect))
	}
	if !slices.Contains(defects, "") {
		names = append(names, "only the defect "+strings.Join(defects, " or "))
	}
	for _, c := range common.Conditions() {
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}
