package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestEachDutyHasRulesOrAReason(t *testing.T) {
	for _, topic := range dutyTopics {
		for _, d := range topic.duties {
			if d.ruleIDs == "" && d.gap == "" {
				t.Errorf("%q has neither a rule nor a reason", d.text)
			}
			for id := range strings.FieldsSeq(d.ruleIDs) {
				if rule := ByID(id); rule == nil || !slices.ContainsFunc(d.revisions, rule.holdsIn) {
					t.Errorf("%q names %s, which is no rule of %v", d.text, id, d.revisions)
				}
			}
			for _, rev := range d.revisions {
				if d.ruleIDs != "" && len(d.rulesIn(rev)) == 0 {
					t.Errorf("no rule of %q holds in %s", d.text, rev)
				}
			}
		}
	}
}

func TestDutyTotals(t *testing.T) {
	for rev, want := range map[schema.Revision]struct{ all, checked int }{rev20251125: {145, 120}, rev20260728: {176, 150}} {
		if n := countDuties(rev); n.failing+n.warning+n.unchecked != want.all || n.failing+n.warning < want.checked {
			t.Errorf("%s has %+v, want %d duties and at least %d with a rule", rev, n, want.all, want.checked)
		}
	}
}
