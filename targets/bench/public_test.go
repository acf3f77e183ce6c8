package main

import (
	"bytes"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestPublicBugsAreTheCandidatesWithTheLowestHashes(t *testing.T) {
	list := readPublicList()
	draw := func(language string, n int) []string {
		return slices.SortedFunc(slices.Values(list.Candidates[language]), func(a, b string) int {
			x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
			return bytes.Compare(x[:], y[:])
		})[:n]
	}
	var got []string
	for _, b := range publicBugs {
		got = append(got, b.link)
	}
	if want := append(draw("go", 8), draw("npm", 7)...); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPublicReleasesHaveTheirModuleFiles(t *testing.T) {
	for _, r := range publicReleases {
		for _, r := range []release{r, *r.fixedIn} {
			if _, err := r.target(".."); err != nil {
				t.Error(err)
			}
		}
	}
}

// Where no rule reports a bug's reference case, the finding is made up.
var imaginedFindings = map[string]finding.Finding{
	"P02": {Rule: "same-meaning"},
	"P03": {Rule: "endless-traffic"},
	"P04": {Rule: "wrong-value"},
	"P05": {Rule: "lost-message", Title: "progress is missing"},
	"P07": {Rule: "capability-served", Title: "resources/subscribe is refused", Detail: "Method resources/subscribe not found"},
	"P08": {Rule: "whole-result", Title: "the result lacks content/0/_meta"},
	"P09": {Rule: "endless-traffic", Key: "endless-traffic GET"},
	"P12": {Rule: "read-back"},
	"P13": {Rule: "read-back", Title: "a relation is missing"},
}

func TestEachPublicMatcherAcceptsItsOwnBugAlone(t *testing.T) {
	var recorded map[string][]finding.Finding
	must(t, readJSON(filepath.Join(publicDir, referenceFile), &recorded))
	for _, b := range publicBugs {
		c, err := testcase.ReadFile(referenceCase(publicDir, b))
		must(t, err)
		findings := recorded[b.id]
		if f, ok := imaginedFindings[b.id]; ok {
			f.Level, f.Target, f.Key = finding.Warning, b.targets[0], max(f.Key, finding.Key(f.Rule))
			findings = append(findings, f)
		}
		at := slices.IndexFunc(findings, func(f finding.Finding) bool { return b.matches(evidence{f, c}) })
		if at < 0 {
			t.Errorf("%s accepts no finding of its reference case", b.id)
			continue
		}
		for _, other := range publicBugs {
			if other.id != b.id && other.isIn(b.in[0]) && other.matches(evidence{findings[at], c}) {
				t.Errorf("%s accepts the finding of %s", other.id, b.id)
			}
		}
		unrelated := finding.Finding{Rule: "utf8", Key: "utf8", Level: finding.Violation, Target: b.targets[0]}
		if b.matches(evidence{unrelated, parseCase(t, "server", "send ping")}) {
			t.Errorf("%s accepts a finding that has nothing to do with it", b.id)
		}
	}
}
