package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/coverage"
)

// cover counts, by package, the statements that a campaign's seeds, corpus and saved cases
// reach. It leaves cover.out in the campaign's folder, for go tool cover.
func (t *tool) cover(ctx context.Context, c campaign) (map[string]coverage.Count, error) {
	output, _, err := t.invoke(ctx, c.release, "corpus", "cover", "--json", "--seeds", "--case", c.dir,
		"--packages", strings.Join(c.release.covered, ","), "--profile", filepath.Join(c.dir, "cover.out"))
	if err != nil {
		return nil, err
	}
	var r coverage.Report
	lines := strings.Split(strings.TrimSpace(output), "\n") // progress comes before the report
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &r); err != nil {
		return nil, fmt.Errorf("the output of corpus cover: %w", err)
	}
	counts := map[string]coverage.Count{}
	for _, pkg := range r.Packages {
		counts[pkg.Name] = pkg.Count
	}
	return counts, nil
}
