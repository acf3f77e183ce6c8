package control

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestTranslations(t *testing.T) {
	target := &profile.Profile{Side: schema.Server, Catalog: profile.Catalog{Tools: []*profile.Tool{{Name: "search"}}}}
	for steps, want := range map[string][]string{
		"send ping":                         {"send ping"},
		`send tools/call {"name":"search"}`: {`send tools/call {"name":"` + quickTool + `"}`, `send tools/call {"name":"` + slowTool + `"}`},
		`send tools/call {"name":"other"}`:  {`send tools/call {"name":"other"}`},
		"reply * enc=trailing":              {"reply * enc=trailing"},
		"cut":                               {"cut", `send tools/call hold {"name":"` + slowTool + `","arguments":{}}; cut`},
	} {
		c, err := testcase.Parse("case.txt", []byte("-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"+steps+"\n"))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, translated := range translations(c, target, &profile.Profile{}) {
			var lines []string
			for _, step := range translated.Steps {
				lines = append(lines, step.String())
			}
			got = append(got, strings.Join(lines, "; "))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}

func TestSameFault(t *testing.T) {
	hang := func(key string) finding.Finding {
		return finding.Finding{Rule: "request-answered", Level: finding.Hang, Key: finding.Key(key)}
	}
	crash := func(function string) finding.Finding {
		return finding.Finding{Rule: "crash", Level: finding.Crash, Key: "crash panic", Stack: []finding.Frame{{Func: function, File: "a.go", Library: true}}}
	}
	for name, c := range map[string]struct {
		target, control finding.Finding
		want            bool
	}{
		"the same hang":          {hang("request-answered batch"), hang("request-answered batch"), true},
		"another rule":           {hang("request-answered batch"), crash("mcp.read"), false},
		"a crash in one place":   {crash("mcp.read"), crash("mcp.read"), true},
		"a crash somewhere else": {crash("mcp.read"), crash("mcp.write"), false},
	} {
		if got := sameFault(c.target, c.control); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAControlListsResourcesOnlyIfTheTargetDoes(t *testing.T) {
	listing := func(uris ...string) *profile.Profile {
		return &profile.Profile{Side: schema.Server, Catalog: profile.Catalog{Resources: uris}}
	}
	for want, target := range []*profile.Profile{listing(), listing("notes:1")} {
		if got := views(&testcase.Case{}, target, listing(ownResource))[0].Resources; len(got) != want {
			t.Errorf("for a target with %v: got %v", target.Resources, got)
		}
	}
}
