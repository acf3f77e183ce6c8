package report

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func decode[T any](t *testing.T, unmarshal func([]byte, any) error, text string) (v T) {
	t.Helper()
	if err := unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		var ok bool
		if _, text, ok = strings.Cut(text, part); !ok {
			t.Fatalf("%q is missing or out of order", part)
		}
	}
}

func TestEmptyReport(t *testing.T) {
	files := written(t, &Report{Targets: []TargetResult{{Coverage: []Sample{{}}}, {}}})
	wantInOrder(t, files["report.json"], `"version": 1`, `"findings": []`)
	wantInOrder(t, files["report.sarif"], `"results": []`)
	wantInOrder(t, files["report.html"], "No failing findings")
	for name, text := range files {
		if strings.Contains(text, "null") || strings.Contains(text, "NaN") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestWriteLeavesTheReportAlone(t *testing.T) {
	r := sample("")
	got := decode[Report](t, json.Unmarshal, written(t, r)["report.json"])
	if !reflect.DeepEqual(r, sample("")) {
		t.Error("the report changed")
	}
	if !reflect.DeepEqual(got.Findings[0], r.Findings[2]) {
		t.Errorf("got %+v first, want the failing finding", got.Findings[0])
	}
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "junit.xml"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := sample("").Write(dir); err == nil || !strings.Contains(err.Error(), "junit.xml") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "report.html")); err != nil {
		t.Error(err)
	}
}

func TestJUnit(t *testing.T) {
	r := sample("")
	r.Findings = append(r.Findings, r.Findings[2])
	root := decode[junitRoot](t, xml.Unmarshal, written(t, r)["junit.xml"])
	if want := (junitCounts{"mcpfuzz", 8, 2, 1, 4, "60.000"}); root.junitCounts != want {
		t.Errorf("got %+v, want %+v", root.junitCounts, want)
	}
	var names []string
	for _, c := range root.Suites[0].Cases {
		names = append(names, c.Name)
	}
	if want := []string{"run", "crash notes.(*store).get", "crash notes.(*store).get #2", "error-code tools/call"}; !slices.Equal(names, want) {
		t.Fatalf("got %q, want %q", names, want)
	}
	wantInOrder(t, root.Suites[0].Cases[1].Failure.Text, "✗ sent: ", "repeat: mcpfuzz replay")
}

func TestHTML(t *testing.T) {
	page := written(t, sample("/src"))["report.html"]
	wantInOrder(t, page, "1 failing finding, 1 target not tested", "got status 401",
		"Failing", `class="peer blamed"`, "1 library frame", `class="own"`, "2 library frames", "mcpfuzz replay",
		"Warnings", "sdk v1.0.0: it drops a reused id", "came back in 1 of 3 reruns", "leak notes.watch",
		"3,180 code branches reached", "<svg", "4 of 5 exercised", "resources/subscribe", "1 of 4 exercised", "search", "--tools", "add_note",
		"Not exercised", "sse-resume", "Exercised", "2 findings")
	for _, banned := range []string{"<script", "<link", "src=", "url(", "@import", "ZgotmplZ"} {
		if strings.Contains(page, banned) {
			t.Errorf("the page has %q", banned)
		}
	}
}

func TestTargetTextStaysText(t *testing.T) {
	const s = "\"><marquee>]]>\x00\x1b[2J\r\x7f\u009b\u202e\ufffe\U000e0041"
	f := finding.Finding{
		Rule: "r", Level: finding.Crash, Target: s, Title: s, Detail: s + "\xff", Case: s, Key: s, Cause: s, Replay: s,
		Dialogue: []finding.Line{{From: s, Text: s}}, Stack: []finding.Frame{{Func: s, File: s}, {Func: s, File: s, Library: true}},
	}
	failing, excused := f, f
	failing.Failing, excused.Excuse = true, finding.SDKFault
	target := TargetResult{
		Name: s, Side: s, Transport: s, Clock: s, Revisions: []string{s}, Error: s, CoverageUnit: s, Coverage: []Sample{{}},
		Methods: map[string]int64{s: 1}, Tools: map[string]int64{s: 0}, SkippedTools: []string{s + "2"},
	}
	r := &Report{Findings: []finding.Finding{failing, f, excused}, Targets: []TargetResult{target, target}, Stale: []string{s}}
	files := written(t, r)
	var summary strings.Builder
	r.PrintSummary(&summary, false)
	files["summary"] = summary.String()
	for name, text := range files {
		if i := strings.IndexAny(text, "\x00\x1b\r\x7f\u009b\u202e\ufffe\U000e0041"); i >= 0 {
			t.Errorf("%s has a control character after %q", name, text[max(0, i-60):i])
		}
	}
	if strings.Contains(files["report.html"], "<marquee") {
		t.Error("markup reached the page")
	}
	if n := decode[junitRoot](t, xml.Unmarshal, files["junit.xml"]).Tests; n != 5 {
		t.Errorf("junit.xml has %d tests, want 5", n)
	}
	if got := decode[Report](t, json.Unmarshal, files["report.json"]).Findings[0].Title; got != s {
		t.Errorf("report.json changed the title to %q", got)
	}
}
