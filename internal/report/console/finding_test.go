package console

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func printed(f finding.Finding, color bool) string {
	var b strings.Builder
	PrintFinding(&b, f, color)
	return b.String()
}

func TestPrintFinding(t *testing.T) {
	library := finding.Frame{Func: "sdk.test/mcp.(*Server).call", File: "/go/pkg/mod/sdk.test@v1/mcp/server.go", Line: 9, Library: true}
	f := finding.Finding{
		Rule: "crash", Level: finding.Crash, Title: "index out of range", Detail: "got a panic\nwant a result\n",
		Target: "FuzzStdio", Key: "crash notes.get", Case: "out/a.txt", Replay: "mcpfuzz replay --case out/a.txt .",
		Excuse: finding.SDKFault, Cause: "sdk v1", Recurred: 2, Reruns: 3,
		Dialogue: []finding.Line{{From: "peer", Text: "ping"}, {Text: "1s passes"}, {From: "target", Text: "exit", Blamed: true}},
		Stack:    append([]finding.Frame{library, {Func: "m.test/notes.get", File: "/src/notes.go", Line: 4}}, slices.Repeat([]finding.Frame{library}, 6)...),
	}
	const want = `crash: index out of range [crash]
    → ping
      (1s passes)
  ✗ ← exit
  got a panic
  want a result
     library mcp.(*Server).call  sdk.test@v1/mcp/server.go:9
  at notes.get  /src/notes.go:4
     library mcp.(*Server).call  sdk.test@v1/mcp/server.go:9
     library mcp.(*Server).call  sdk.test@v1/mcp/server.go:9
     … 4 more library frames
  does not fail: a fault of the SDK, sdk v1
  recurred 2 of 3 times
  target: FuzzStdio
  key:    crash notes.get
  case:   out/a.txt
  repeat: mcpfuzz replay --case out/a.txt .
`
	if got := printed(f, false); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	colored := printed(f, true)
	if colored == want || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != want {
		t.Errorf("colour should add styles and nothing else: %q", colored)
	}
}

func TestBareFindingIsOneLine(t *testing.T) {
	got := printed(finding.Finding{Rule: "r", Level: finding.Note, Title: "t", Recurred: 3, Reruns: 3}, false)
	if got != "note: t [r]\n" {
		t.Errorf("got %q", got)
	}
}

func TestTargetTextIsInert(t *testing.T) {
	const text = "a\x1b[2J\r\u202e\u009b\xff"
	got := printed(finding.Finding{
		Rule: text, Title: text, Detail: text + "!", Target: text, Key: text, Case: text, Replay: text, Cause: text,
		Dialogue: []finding.Line{{Text: text}}, Stack: []finding.Frame{{Func: text, File: text}, {Func: text, File: text, Library: true}},
	}, false)
	if strings.ContainsAny(got, "\x1b\r\u202e\u009b\ufffd") {
		t.Errorf("got %q", got)
	}
}

func TestLongFindingStaysShort(t *testing.T) {
	for _, blamed := range []int{0, 50, 99} {
		f := finding.Finding{Stack: make([]finding.Frame, 100)}
		for i := range 100 {
			f.Dialogue = append(f.Dialogue, finding.Line{From: "peer", Text: fmt.Sprint("turn ", i), Blamed: i == blamed})
		}
		got := printed(f, false)
		if strings.Count(got, "\n") > 32 || !strings.Contains(got, fmt.Sprintf("✗ → turn %d\n", blamed)) || !strings.Contains(got, "88 more frames") {
			t.Errorf("turn %d blamed:\n%s", blamed, got)
		}
		var whole strings.Builder
		PrintDialogue(&whole, f.Dialogue, false)
		if n := strings.Count(whole.String(), "\n"); n != 100 {
			t.Errorf("PrintDialogue wrote %d turns of 100", n)
		}
	}
}

func TestNumber(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1,000", -100: "-100", 123456789: "123,456,789"} {
		if got := Number(n); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
