package report

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

var keep = flag.String("keep", "", "write the sample report into this `folder`, to look at it")

// sample is a run with one of everything, on a project in root.
func sample(root string) *Report {
	sdk := func(fn string, line int) finding.Frame {
		return finding.Frame{Func: "sdk.test/mcp." + fn, File: "/go/pkg/mod/sdk.test@v1.0.0/mcp/server.go", Line: line, Library: true}
	}
	crash := finding.Finding{
		Rule: "crash", Level: finding.Crash, Failing: true, Target: "FuzzStdio", Key: "crash notes.(*store).get",
		Title: "panic: index out of range [-1]", Detail: "runtime error: index out of range [-1]", Recurred: 3, Reruns: 3,
		Case: "out/cases/crash-5f2a.txt", Replay: "mcpfuzz replay --case out/cases/crash-5f2a.txt ./notes",
		Dialogue: []finding.Line{
			{From: "peer", Text: `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"mcpfuzz","version":"1"}}}`},
			{From: "target", Text: `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}`},
			{Text: "10m0s pass"},
			{From: "peer", Text: `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_note","arguments":{"index":-1}}}`, Blamed: true},
			{From: "target", Text: "exit status 2"},
		},
		Stack: []finding.Frame{
			sdk("index", 7),
			{Func: "m.test/notes.(*store).get", File: filepath.Join(root, "my notes", "store.go"), Line: 41},
			sdk("(*Server).callTool", 310), sdk("(*ServerSession).handle", 1204),
		},
	}
	return &Report{
		Seconds: 60, Cases: 51200, Messages: 410000, Seed: 7, Stale: []string{"leak notes.watch"},
		Findings: []finding.Finding{
			{Rule: "error-code", Level: finding.Warning, Target: "FuzzStdio", Key: "error-code tools/call", Title: "tools/call: got -32603, want -32602", Case: "out/cases/a.txt"},
			{Rule: "leak", Level: finding.Leak, Target: "FuzzHTTP", Key: "leak notes.poll", Title: "a goroutine outlives the case", Excuse: finding.Accepted, Recurred: 1, Reruns: 3},
			crash,
			{Rule: "error-code", Level: finding.Warning, Target: "FuzzHTTP", Key: "error-code prompts/get", Title: "prompts/get: got 0, want -32602", Case: "out/cases/b.txt"},
			{Rule: "unanswered", Level: finding.Hang, Target: "FuzzHTTP", Key: "unanswered ping", Title: "ping is never answered", Excuse: finding.SDKFault, Cause: "sdk v1.0.0: it drops a reused id", FixedBy: "v1.2.0", Case: "out/cases/c.txt"},
		},
		Targets: []TargetResult{
			{
				Name: "FuzzStdio", Side: "server", Transport: "stdio", Clock: "virtual", Revisions: []string{"2025-06-18", "2025-11-25"},
				Seconds: 60, Cases: 51200, Messages: 410000, CoverageUnit: "edges",
				Methods:      map[string]int64{"initialize": 51200, "ping": 98000, "tools/list": 7100, "tools/call": 30500, "resources/subscribe": 0},
				Tools:        map[string]int64{"get_note": 30500, "search": 0, "delete_note": 0},
				SkippedTools: []string{"delete_note", "add_note"},
				Coverage:     []Sample{{0, 900}, {2, 1900}, {5, 2500}, {9, 2810}, {16, 3020}, {27, 3100}, {44, 3180}, {60, 3180}},
			},
			{Name: "FuzzHTTP", Side: "server", Transport: "http", Error: "no handshake:\ngot status 401"},
		},
		Rules: []Rule{
			{ID: "crash", Level: finding.Crash, Doc: "The target panics or dies. A recovered panic counts.", Exercised: 51200},
			{ID: "error-code", Level: finding.Warning, Doc: "An error has the code for its cause.", Source: "https://spec.test/errors", Exercised: 900},
			{ID: "sse-resume", Level: finding.Violation, Doc: "A resumed stream replays only its own events.", Source: "Transports"},
		},
	}
}

// written writes r and returns its files by name.
func written(t *testing.T, r *Report) map[string]string {
	t.Helper()
	dir := *keep
	if dir == "" {
		dir = filepath.Join(t.TempDir(), "out")
	}
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, name := range []string{"report.json", "junit.xml", "report.sarif", "report.html"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(data)
	}
	return files
}
