package console

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func printed(f finding.Finding, color bool) string {
	var b strings.Builder
	PrintFinding(&b, f, color)
	return b.String()
}

const (
	call = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"find","arguments":{"query":"("},"_meta":{"progressToken":"p2"}}}`

	nodeDeath = `file:///app/server.mjs:11
  const pattern = new RegExp(query);
                  ^

SyntaxError: Unterminated group
    at new RegExp (<anonymous>)
    at findNotes (file:///app/server.mjs:11:19)

Node.js v20.20.2`
	pythonDeath = `Traceback (most recent call last):
  File "/app/server.py", line 4, in find
    return notes[query]
           ~~~~~^^^^^^^
KeyError: '('`
)

func TestPrintFinding(t *testing.T) {
	library := finding.Frame{Func: "sdk.test/mcp.(*Server).call", File: "/go/pkg/mod/sdk.test@v1/mcp/server.go", Line: 9, Library: true}
	for name, test := range map[string]struct {
		finding finding.Finding
		want    string
	}{
		"a crash in a handler": {finding.Finding{
			Rule: "crash", Level: finding.Crash, Failing: true, Title: "uncaught SyntaxError: Unterminated group", Detail: nodeDeath,
			Owner: finding.OwnerTarget, Target: "node server.mjs", Key: "crash exit findNotes", Baseline: "mcpfuzz-baseline.txt",
			Case: "out/a.txt", Replay: "mcpfuzz replay --case out/a.txt -- node server.mjs",
			Dialogue: []finding.Line{
				{From: "peer", Text: call}, {From: "target", Text: "closes its stdout"},
				{Text: "ping gets no answer: the target closes its stdout"},
			},
			Stack: []finding.Frame{{Func: "findNotes", File: "/app/server.mjs", Line: 11}},
		}, `crash: uncaught SyntaxError: Unterminated group [crash]
  sent:   tools/call {"name":"find","arguments":{"query":"("}}
  then:   the target closes its stdout
  detail:   const pattern = new RegExp(query);
                            ^
  at:     /app/server.mjs:11 in findNotes
  rule:   No input ends the process, or causes a panic or a data race. (mcpfuzz's own policy)
  whose:  your code
  repeat: mcpfuzz replay --case out/a.txt -- node server.mjs
  key:    crash exit findNotes
  accept: to leave it unfixed, add the key to mcpfuzz-baseline.txt, or run again with --accept
`},
		"a traceback is not shown twice": {finding.Finding{
			Rule: "r", Level: finding.Crash, Title: "uncaught KeyError: '('", Detail: pythonDeath,
			Stack: []finding.Frame{{Func: "find", File: "/app/server.py", Line: 4}},
		}, "crash: uncaught KeyError: '(' [r]\n  at:     /app/server.py:4 in find\n"},
		"a flaky fault of the SDK": {finding.Finding{
			Rule: "exit-on-eof", Level: finding.Hang, Title: "it is still running", Detail: "got:  a wait\nwant: " + rules.ByID("exit-on-eof").Doc,
			Target: "FuzzStdio", Also: []string{"FuzzHTTP"}, Key: "exit-on-eof idle", Case: "out/a.txt", Replay: "go test", Recurred: 2, Reruns: 3,
			Owner: finding.OwnerSDK, Excuse: finding.SDKFault, Cause: "sdk v1: It waits. (fixed by v2)", FixedBy: "v2",
			Dialogue: []finding.Line{{From: "peer", Text: "closes the target's stdin"}, {Text: "1s passes", Blamed: true}},
			Stack:    append(slices.Repeat([]finding.Frame{library}, 5), finding.Frame{Func: "m.test/a.get", File: "/a.go", Line: 4}, library),
			Related:  []finding.Finding{{Title: "it leaks", Key: "leak idle"}},
		}, `hang: it is still running [exit-on-eof]
  then:   mcpfuzz closes the target's stdin
✗         (1s passes)
  detail: a wait
  at:     sdk.test@v1/mcp/server.go:9 in mcp.(*Server).call (library)
          sdk.test@v1/mcp/server.go:9 in mcp.(*Server).call (library)
          sdk.test@v1/mcp/server.go:9 in mcp.(*Server).call (library)
          … 2 more library frames
          /a.go:4 in a.get
  rule:   A server exits soon after its stdin is closed. (MCP specification, basic/transports/stdio
          § Shutdown)
  whose:  the SDK, sdk v1: It waits.
  fix:    upgrade the SDK to v2 or later
  note:   a fault of the SDK fails the run only with --strict
  flaky:  it came back in 2 of 3 reruns
  also:   the same cause shows as
            it leaks [leak idle]
  target: FuzzStdio, FuzzHTTP
  case:   out/a.txt
  repeat: go test
  key:    exit-on-eof idle
`},
	} {
		if got := printed(test.finding, false); got != test.want {
			t.Errorf("%s: got:\n%s\nwant:\n%s", name, got, test.want)
		}
		colored := printed(test.finding, true)
		if colored == test.want || regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "") != test.want {
			t.Errorf("%s: colour should add styles and nothing else: %q", name, colored)
		}
	}
}

func TestWhoseClaimsNoMoreThanIsKnown(t *testing.T) {
	f := finding.Finding{Rule: "session-dead", Owner: finding.OwnerTarget, Stack: []finding.Frame{{Library: true}, {}}}
	if got := Whose(f); !strings.HasPrefix(got, "your code or its SDK") {
		t.Errorf("without an experiment: %q", got)
	}
	if f.ClearedSDK = "sdk@1"; Whose(f) != "your code, not the SDK (sdk@1)" {
		t.Errorf("after an experiment: %q", Whose(f))
	}
}

func TestShorten(t *testing.T) {
	const ping, pong = `{"jsonrpc":"2.0","id":3,"method":"ping"}`, `{"result":{},"jsonrpc":"2.0","id":3}`
	for _, test := range []struct{ title, sent, got, want string }{
		{"", ping, pong, "ping | result {}"},
		{"", ping, `{"jsonrpc":"2.0","id":"3","error":{"code":1}}`, `ping id=3 | error id="3" {"code":1}`},
		{"progress goes back", call, "", `tools/call {"name":"find","arguments":{"query":"("},"_meta":{"progressToken":"p2"}} | `},
		{"", `second client: {"jsonrpc":"2.0","method":"a/b","params":{"_meta":{…}}}`, "", "second client: a/b {} | "},
		{"", `{"jsonrpc":"2.0","id":2,"method":"a","params":{"b":"c… (300 bytes)`, "", `a {"b":"c… (300 bytes) | `},
		{"", "", `{"method":"a","params":{},"jsonrpc":"2.0"}`, " | a {}"},
		// A message that is broken, or has more members, is shown as it is.
		{"", ping[:len(ping)-1], `{"jsonrpc":"2.0","id":3,"result":{},"error":{}}`, ""},
		{"", `{"jsonrpc": "2.0","id":3,"method":"ping"}`, `{"result":{},"id":3}`, ""},
	} {
		dialogue := []finding.Line{{From: "peer", Text: test.sent}, {From: "target", Text: test.got}}
		lines := Shorten(finding.Finding{Title: test.title, Dialogue: dialogue})
		if got, want := lines[0].Text+" | "+lines[1].Text, cmp.Or(test.want, test.sent+" | "+test.got); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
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
		if strings.Count(got, "\n") > 32 || !strings.Contains(got, fmt.Sprintf("✗ sent:   turn %d\n", blamed)) || !strings.Contains(got, "94 more frames") {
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

func TestALogThatBeginsInsideAFrameLosesThatFrame(t *testing.T) {
	const log = "      |        ~~~~~^^\n      |   File \"/app/server.py\", line 4, in find\n      |     raise error\nthe database is locked"
	f := finding.Finding{Stack: []finding.Frame{{File: "/app/server.py"}}}
	if got := withoutTrace(log, f); got != "the database is locked" {
		t.Errorf("got %q", got)
	}
}
