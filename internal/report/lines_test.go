package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
)

func TestLinesInEveryReport(t *testing.T) {
	file := linecov.File{Path: "<b>\x1b.js", Lines: []int{1, 2, 3, 8}, Reached: []int{1}}
	r := &Report{Targets: []TargetResult{{Name: "app", LineCoverage: NewLineCoverage([]linecov.File{file})}}}
	var summary strings.Builder
	r.PrintSummary(&summary, false)
	if text := summary.String(); !strings.Contains(text, "25%  app: 1 of 4 lines") || strings.Contains(text, "\x1b") {
		t.Errorf("the summary is %q", text)
	}
	dir := t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"report.json": `"reached": 1`, "report.html": "<bdi>&lt;b&gt;", "coverage.lcov": "DA:8,0"} {
		if data, _ := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
	if err := (&Report{}).Write(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "coverage.lcov")); err == nil {
		t.Error("a run without coverage leaves that of an earlier one")
	}
}
