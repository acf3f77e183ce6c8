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
		scene
		subject subject
	}{
		{"exchange-hang cancelled", finding.Warning, scene{streamable, revC, holdSlow + "; cancel"}, waitsForResponse()},
		{"exchange-hang session-ended", finding.Hang, scene{streamable, revC, holdSlow + "; cut how=delete"}, waitsForResponse()},
		{"request-answered deep", finding.Warning, scene{stdio, revD, "send ping grow=deep:200:params/_meta/x"}, receives(dropping("[[[["))},
		{"request-answered", finding.Hang, scene{stdio, revD, `send ping {"_meta":{"x":[[[[]]]]}}`}, receives(dropping("[[[["))},
		{"newer-revision tools/call", finding.Warning, scene{stdio, revB, `send tools/call {"name":"echo","arguments":{"text":"a"}}`}, resourceLink},
		{"endless-traffic paging", finding.Note, scene{stdio, revD, `reply tools/call forever set=result/nextCursor="a"`}, followsCursors()},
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
	echo := scene{stdio, revD, `send tools/call enc=escapes {"name":"echo","arguments":{"text":"héllo"}}`}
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
		if o := (scene{stdio, revD, "send prompts/get enc=escapes"}).play(t, s); len(o.Findings) > 0 {
			t.Errorf("%s is accused:\n%v", name, o)
		}
	}
}
