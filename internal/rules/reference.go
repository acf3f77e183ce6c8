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

This page lists every rule that mcpfuzz checks, from the most serious level to the least. To look up a finding, search
for its rule's id. ` + "`mcpfuzz rules --markdown`" + ` writes this page, and [Terms](terms.md) explains its words.

Each row states the correct behaviour. Its source is a page of the MCP specification, unless it names another document.
A rule that applies to several revisions cites the page as it is in 2025-11-25. If a rule fails a run although the
specification has no MUST for it, the source says that it is our policy.

Three things hold for every rule:

- A session is judged by the revision that its handshake agreed on.
- A rule applies only under the [conditions](#conditions) in its column "Owed with". For example, after invalid input a
  target may close the session, stay silent or echo the input. A rule that expects a particular refusal applies only
  if the input has the one defect that the column names, and no other.
- One fault gives one finding. If the target crashes, nothing else in that case is reported. If a hang, a failed probe
  and a leak would follow from each other, only the first is reported.
`

const conditionsHead = `
## Conditions

A rule gives a finding only if all its conditions hold. Where one does not, the table says why the target is not blamed.
"Released" means that something happened that frees the target from the rule, such as mcpfuzz cancelling the request.
"Unknown" means that mcpfuzz cannot tell from the session whether the rule applies.

| Condition | Without it the obligation is | Because |
|---|---|---|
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
	b.WriteString(conditionsHead)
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
