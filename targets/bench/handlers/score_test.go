package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestWhatCountsAsFound(t *testing.T) {
	saved := func(steps string) string {
		path := filepath.Join(t.TempDir(), "case.txt")
		if err := os.WriteFile(path, []byte("move_card\n-- case --\nformat 2\n-- steps --\n"+steps), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const move, get = `send tools/call {"name":"move_card"}` + "\n", `send tools/call {"name":"get_card"}` + "\n"
	b := bug{place: "move_card", rules: throws}
	for name, test := range map[string]struct {
		change          func(*finding.Finding)
		onCorrect, want bool
	}{
		"in the key":       {change: func(f *finding.Finding) { f.Key = "crash tool:move_card" }, want: true},
		"in the title":     {change: func(f *finding.Finding) { f.Title = "move_card throws" }, want: true},
		"in the last step": {change: func(f *finding.Finding) { f.Case = saved(get + move + "wait for=1s\n# note\n") }, want: true},
		"in a related one": {want: true, change: func(f *finding.Finding) {
			f.Related = []finding.Finding{{Rule: "crash", Level: finding.Crash, Title: "move_card"}}
		}},
		"in an earlier step": {change: func(*finding.Finding) {}},
		"a longer name":      {change: func(f *finding.Finding) { f.Title = "remove_card throws" }},
		"another rule":       {change: func(f *finding.Finding) { f.Title, f.Rule = "move_card", "utf8" }},
		"a note":             {change: func(f *finding.Finding) { f.Title, f.Level = "move_card", finding.Note }},
		"also when correct":  {change: func(f *finding.Finding) { f.Title = "move_card" }, onCorrect: true},
	} {
		f := finding.Finding{Rule: "crash", Level: finding.Warning, Case: saved(move + get)}
		test.change(&f)
		hit, err := firstHit(b, []finding.Finding{f}, func(finding.Finding) (bool, error) { return test.onCorrect, nil })
		if err != nil || (hit != nil) != test.want {
			t.Errorf("%s: got %v, %v; want found = %t", name, hit, err, test.want)
		}
	}
}

func TestPick(t *testing.T) {
	if got, err := pick("board|ledger", "zero,hang"); err != nil || len(got) != 1 || got[0].id != "zero" {
		t.Errorf("got %v, %v; want zero alone", got, err)
	}
	for _, bad := range [][2]string{{"", "zeros"}, {"", ""}, {"board", "zero"}, {"(", "all"}} {
		if _, err := pick(bad[0], bad[1]); err == nil {
			t.Errorf("-only %q -bugs %q was accepted", bad[0], bad[1])
		}
	}
}

func TestPageKeepsTheMethodAndReplacesTheResults(t *testing.T) {
	failed := outcome{status: 1}
	failed.Findings = []finding.Finding{{Key: "crash a", Failing: true}, {Key: "untidy-exit"}}
	all := results{
		scores:   []score{{bugs[0], &finding.Finding{Rule: "crash", Failing: true, Seconds: 2.5}}, {bugs[1], nil}},
		controls: []control{{apps[0], failed}},
	}
	docs := t.TempDir()
	for _, section := range []string{"stale\n", all.markdown(options{})} {
		if err := writePage("../../..", docs, section); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(filepath.Join(docs, pageFile))
	if err != nil || strings.Contains(string(page), "stale") {
		t.Fatalf("%v\n%s", err, page)
	}
	for _, want := range []string{"## Method", "Found 1 of 2", "| 2.5 s | failing, `crash` |", "| missed |", "| 1 | `crash a` |"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
