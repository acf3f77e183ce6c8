package main

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// firstHit returns the earliest finding that counts for a bug, or nil. One that fails the run comes before any that does not.
func firstHit(b bug, findings []finding.Finding, showsWhenCorrect func(finding.Finding) (bool, error)) (*finding.Finding, error) {
	all := symptoms(findings)
	slices.SortStableFunc(all, func(x, y finding.Finding) int {
		if x.Failing != y.Failing {
			return finding.Compare(x, y)
		}
		return cmp.Compare(x.Seconds, y.Seconds)
	})
	for _, f := range all {
		if !f.Level.AtLeast(finding.Warning) || !slices.Contains(b.rules, f.Rule) || f.Case == "" {
			continue
		}
		saved, err := os.ReadFile(f.Case)
		if err != nil {
			return nil, err
		}
		if !names(string(f.Key)+"\n"+f.Title+"\n"+lastStep(saved), b.place) {
			continue
		}
		if shows, err := showsWhenCorrect(f); err != nil {
			return nil, err
		} else if !shows {
			return &f, nil
		}
	}
	return nil, nil
}

// symptoms lists findings together with those related to them, which may share their case.
func symptoms(findings []finding.Finding) (all []finding.Finding) {
	for _, f := range findings {
		for _, s := range f.Symptoms() {
			s.Case = cmp.Or(s.Case, f.Case)
			all = append(all, s)
		}
	}
	return all
}

func names(text, place string) bool {
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(place) + `\b`).MatchString(text)
}

// lastStep does not parse the steps, so that it can read the cases of another release's binary.
func lastStep(saved []byte) (last string) {
	for _, section := range txtar.Parse(saved).Files {
		if section.Name != "steps" {
			continue
		}
		for line := range strings.Lines(string(section.Data)) {
			if words := strings.Fields(line); len(words) > 0 && words[0] != "wait" && words[0][0] != '#' {
				last = line
			}
		}
	}
	return last
}
