package main

import (
	"context"
	"log"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Each list of bugs has a folder, with its reference cases and a referenceFile.
const referenceDir, publicDir = "testdata", "public"

// referenceFile holds, by bug, the findings of its reference case. The matchers are tested on it.
const referenceFile = "findings.json"

func referenceCase(dir string, b bug) string { return filepath.Join(dir, "cases", b.id+".txt") }

// A case is tried several times, since some bugs are races. Those of the public list are not, and are slower to replay.
var referenceTries = map[string]int{referenceDir: 8, publicDir: 1}

// recordReferences replays a case that was written for each bug. That tells a bug which the
// steps or rules cannot express from one that a campaign did not happen upon.
func (b *bench) recordReferences(ctx context.Context, list []bug, folder string) error {
	dir := filepath.Join(b.module, "bench", folder)
	recorded, shown := map[string][]finding.Finding{}, map[string]bool{}
	for _, bug := range list {
		path, r := referenceCase(dir, bug), bug.in[len(bug.in)-1]
		c, err := testcase.ReadFile(path)
		if err != nil {
			return err
		}
		shown[bug.id] = false
		for try := 0; try < referenceTries[folder] && !shown[bug.id]; try++ {
			findings, err := b.replay(ctx, r, bug.targets[0], path)
			if err != nil {
				return err
			}
			recorded[bug.id] = portable(findings)
			if i := slices.IndexFunc(findings, func(f finding.Finding) bool { return bug.matches(evidence{f, c}) }); i >= 0 {
				if shown[bug.id], err = b.cleanWhenFixed(ctx, bug, r, evidence{findings[i], c}); err != nil {
					return err
				}
			}
		}
		log.Printf("%s on %s: shown %v", bug.id, r.name, shown[bug.id])
	}
	if err := writeJSON(filepath.Join(dir, referenceFile), recorded); err != nil {
		return err
	}
	return b.publish(func(all *results) { maps.Copy(all.References, shown) })
}

// portable keeps what matchers read, and no path of this machine.
func portable(findings []finding.Finding) []finding.Finding {
	kept := []finding.Finding{}
	for _, f := range findings {
		small := finding.Finding{Rule: f.Rule, Level: f.Level, Target: f.Target, Title: f.Title, Key: f.Key}
		if f.Stack == nil {
			small.Detail = f.Detail
		}
		for _, frame := range f.Stack[:min(len(f.Stack), 8)] {
			small.Stack = append(small.Stack, finding.Frame{Func: frame.Func})
		}
		for _, line := range f.Dialogue {
			small.Dialogue = append(small.Dialogue, finding.Line{From: line.From, Text: textsafe.Clip(line.Text, 120)})
		}
		kept = append(kept, small)
	}
	return kept
}
