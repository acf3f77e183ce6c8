package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
)

func summaryOf(r *Report) string {
	var b strings.Builder
	r.PrintSummary(&b, false)
	return b.String()
}

// busySample is the sample with something in every section.
func busySample() *Report {
	r := sample("")
	t := &r.Targets[0]
	t.Pass = Pass{Cases: 1200, Played: 900}
	t.ToolOutcomes = map[string]Outcomes{"get_note": {OK: 30000, Rejected: 490, Failed: 10}, "search": {}, "unlock": {Rejected: 7}}
	t.CommonestErrors = map[string]string{"tool get_note": "no such\nnote", "tool unlock": "wrong code"}
	t.LineCoverage = NewLineCoverage([]linecov.File{{Path: "a.js", Lines: []int{1, 2, 3, 4}, Reached: []int{1, 4}}})
	return r
}

func TestPrintSummary(t *testing.T) {
	const want = `Failing (1):
  crash: panic: index out of range [-1] [crash] (FuzzStdio) in a library, called from my notes/store.go:41

Not failing, but worth a look (2):
  warning: prompts/get: got 0, want -32602 [error-code] (FuzzHTTP)
  warning: tools/call: got -32603, want -32602 [error-code] (FuzzStdio)

Faults of the SDK, which fail only with --strict:
  1 in sdk v1.0.0; an upgrade to v1.2.0 fixes 1

Baseline:
  1 finding accepted
  accepted, but did not occur: leak notes.watch

Calls (rejected: an error on purpose; failed: an exception or an internal error):
                ok rejected failed unanswered  commonest error
  unlock         0        7      0          0  wrong code
  get_note   30000      490     10          0  no such note
  search         0        0      0          0

Lines of your code that ran:
   50%  FuzzStdio: 2 of 4 lines in 1 file
   50%  a.js; lines not reached: 2-3

Not tested:
  no verdict on FuzzHTTP: no handshake: got status 401
  not called, because not marked read-only: add_note, delete_note
    Fuzzing runs the real handlers. If that is safe, add --tools NAME, or --tools '*' for all.
  never succeeded, so only their checks of arguments ran: unlock
    Give arguments that work with --examples FILE, or files with --scratch-from FOLDER.
  never called: search
  300 of the 1,200 fixed cases that every run begins with; mcpfuzz check plays them all

1 failing finding, 1 target not tested: 51,200 cases and 410,000 messages in 1m0s, 4 other findings, seed 7
`
	if got := summaryOf(busySample()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestSummaryFitsOnAScreen(t *testing.T) {
	r := &Report{}
	for i := range 50 {
		more := busySample()
		more.Findings[4].Cause = fmt.Sprint("sdk v", i)
		more.Targets[0].ToolOutcomes[fmt.Sprint("tool", i)] = Outcomes{Failed: 1}
		r.Findings, r.Targets = append(r.Findings, more.Findings...), append(r.Targets, more.Targets...)
		r.Stale = append(r.Stale, more.Stale...)
	}
	got := summaryOf(r)
	if n := strings.Count(got, "\n"); n >= 40 {
		t.Errorf("%d lines leave no room for the report's path:\n%s", n, got)
	}
	wantInOrder(t, got, "Failing (50)", "and 41 more lines in report.html", "Calls", "Not tested", "no verdict", "50 failing findings")
}
