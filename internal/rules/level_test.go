package rules_test

import (
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestEveryFailingRuleNamesItsGround(t *testing.T) {
	for _, rule := range rules.All() {
		if rule.Level.AtLeast(finding.Violation) && rule.Source == "" {
			t.Errorf("%s fails a run, and cites neither the specification nor our policy", rule.ID)
		}
	}
}

// These rules have a lower level where no MUST stands behind them.
func TestLevels(t *testing.T) {
	resourceLink := returns("tools/call", `{"content":[{"type":"resource_link","uri":"a:b","name":"n"}]}`)
	for _, test := range []struct {
		key   finding.Key
		level finding.Level
		scenario
		subject subject
	}{
		{"exchange-hang cancelled", finding.Warning, scenario{streamable, rev20250618, holdSlow + "; cancel"}, waitsForResponse()},
		{"exchange-hang session-ended", finding.Hang, scenario{streamable, rev20250618, holdSlow + "; cut how=delete"}, waitsForResponse()},
		{"request-answered deep", finding.Warning, scenario{stdio, rev20251125, "send ping grow=deep:200:params/_meta/x"}, receives(dropping("[[[["))},
		{"request-answered", finding.Hang, scenario{stdio, rev20251125, `send ping {"_meta":{"x":[[[[]]]]}}`}, receives(dropping("[[[["))},
		{"newer-revision tools/call", finding.Warning, scenario{stdio, rev20250326, `send tools/call {"name":"echo","arguments":{"text":"a"}}`}, resourceLink},
		{"endless-traffic paging", finding.Note, scenario{stdio, rev20251125, `reply tools/call forever set=result/nextCursor="a"`}, followsCursors()},
	} {
		t.Run(string(test.key), func(t *testing.T) {
			o := test.play(t, test.subject)
			if f := o.find(test.key.Rule()); f == nil || f.Key != test.key || f.Level != test.level {
				t.Errorf("want the level %s, got:\n%.3000v", test.level, o)
			}
		})
	}
}

// followsCursors is a client that asks for the page "a" 300 times.
func followsCursors() client {
	c := pages(300)
	c.Rewrite = set("tools/call", "params/cursor", `"a"`)
	return c
}

func TestContentIsComparedWherePlainRunsAgree(t *testing.T) {
	echo := scenario{stdio, rev20251125, `send tools/call enc=escapes {"name":"echo","arguments":{"text":"héllo"}}`}
	if o := echo.play(t, receives(swapping(`\u00e9`, "??", `\u00E9`, "??"))); o.find("same-meaning") == nil || !strings.Contains(o.String(), "h??llo") {
		t.Errorf("the garbled text is missed:\n%v", o)
	}
	calls, first := 0, true
	for name, text := range map[string]func() string{
		"a counter": func() string { calls++; return strings.Repeat("x", calls) },
		"a first use": func() string {
			defer func() { first = false }()
			return map[bool]string{true: "created", false: "exists"}[first]
		},
	} {
		s := handles("prompts/get", func(*request) (string, error) {
			return `{"description":"` + text() + `","messages":[]}`, nil
		})
		if o := (scenario{stdio, rev20251125, "send prompts/get enc=escapes"}).play(t, s); len(o.Findings) > 0 {
			t.Errorf("%s is accused:\n%v", name, o)
		}
	}
}
