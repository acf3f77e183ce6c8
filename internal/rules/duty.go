package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A duty is a MUST of the specification that the other side could see kept or broken.
type duty struct {
	revisions []schema.Revision
	text      string
	// ruleIDs names the rules that check it, with spaces between.
	ruleIDs string
	// gap says why there are none, or what they leave out.
	gap string
}

type dutyTopic struct {
	name   string
	duties []duty
}

var (
	in2025, in2026 = []schema.Revision{rev20251125}, []schema.Revision{rev20260728}
	inBoth         = slices.Concat(in2025, in2026)
)

// rulesIn returns those of the duty's rules that hold in a revision.
func (d duty) rulesIn(rev schema.Revision) (rules []*Rule) {
	for id := range strings.FieldsSeq(d.ruleIDs) {
		if rule := ByID(id); rule != nil && rule.holdsIn(rev) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// A dutyCount sorts the duties of a revision by the first of their rules, which is the one that is closest to the duty.
type dutyCount struct{ failing, warning, unchecked int }

func countDuties(rev schema.Revision) (n dutyCount) {
	for _, topic := range dutyTopics {
		for _, d := range topic.duties {
			switch rules := d.rulesIn(rev); {
			case !slices.Contains(d.revisions, rev):
			case len(rules) == 0:
				n.unchecked++
			case rules[0].Level.AtLeast(finding.Violation):
				n.failing++
			default:
				n.warning++
			}
		}
	}
	return n
}

const dutiesHead = `
## How much of the specification is checked

A duty is a MUST or MUST NOT whose breach would show on the wire or in the result of a call. One that several pages state counts
once, and those about user interfaces, storage or intent do not count. Nor do extensions. The list is model-labelled, and another
reading could differ by about a tenth. A rule may check several duties. It can only check a target that has the feature.

| Revision | Duties | With a rule | Of those, only a warning or note | Without a rule |
|---|---|---|---|---|
`

// writeDuties writes the counts, and the duties that are not checked in full.
func writeDuties(b *strings.Builder) {
	b.WriteString(dutiesHead)
	for _, rev := range inBoth {
		n := countDuties(rev)
		fmt.Fprintf(b, "| %s | %d | %d | %d | %d |\n", rev, n.failing+n.warning+n.unchecked, n.failing+n.warning, n.warning, n.unchecked)
	}
	var unchecked, partly strings.Builder
	for _, topic := range dutyTopics {
		for _, d := range topic.duties {
			revision := "both"
			if len(d.revisions) == 1 {
				revision = string(d.revisions[0])
			}
			if d.ruleIDs == "" {
				fmt.Fprintf(&unchecked, "| %s | %s | %s | %s |\n", topic.name, d.text, revision, d.gap)
			} else if d.gap != "" {
				fmt.Fprintf(&partly, "| %s | %s | `%s` | %s |\n", d.text, revision, strings.ReplaceAll(d.ruleIDs, " ", "`, `"), d.gap)
			}
		}
	}
	fmt.Fprintf(b, "\n### Duties without a rule\n\n| Topic | Duty | Revision | Why not |\n|---|---|---|---|\n%s", &unchecked)
	fmt.Fprintf(b, "\n### Duties that are checked in part\n\n| Duty | Revision | Rules | Limit |\n|---|---|---|---|\n%s", &partly)
}
