package traceback_test

import (
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/traceback"
)

const nodeStack = `TypeError: x is undefined
    at new Reader (node:internal/thing:1:2)
    at async Server.handle (file:///app/server.mjs:12:5)
    at /app/node_modules/sdk/index.js:7:1
`

const pythonStack = `Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
    run()
  File "/app/main.py", line 4, in run
    return table[key]
           ~~~~~^^^^^
KeyError: 'id'
`

func TestUncaught(t *testing.T) {
	group := "  + Exception Group Traceback (most recent call last):\n  |   File \"/app/main.py\", line 20, in serve\n  | ExceptionGroup: 1\n  +-+--- 1 ---\n    | " +
		strings.ReplaceAll(pythonStack, "\n", "\n    | ") + "\n    +-----\n"
	for name, test := range map[string]struct{ stderr, title, top string }{
		"node":         {"Error: logged before\n    at old (/app/old.js:1:1)\n/app/server.mjs:12\n  x.y\n    ^\n\n" + nodeStack + "\nNode.js v20.0.0\n", "uncaught TypeError: x is undefined", "Server.handle"},
		"node, caught": {nodeStack, "", ""},
		"python":       {"starting\r\n" + pythonStack, "uncaught KeyError: 'id'", "run"},
		"python group": {group, "uncaught KeyError: 'id'", "run"},
		"python, old":  {pythonStack + strings.Repeat("served a request\n", 20), "", ""},
		"go":           {"panic: no\n\ngoroutine 1 [running]:\nmain.serve()\n\t/app/main.go:3 +0x1\n", "panic: no", "main.serve"},
		"go, in a log": {"panic: is only a word here\n", "", ""},
		"rust":         {"thread 'main' panicked at src/main.rs:2:5:\nno\n", "uncaught panic at src/main.rs:2:5", ""},
		".NET":         {"Unhandled exception. System.IO.IOException: no\n   at A.B()\n", "uncaught System.IO.IOException: no", ""},
		"empty":        {"", "", ""},
	} {
		crash, found := traceback.Uncaught(test.stderr)
		top := ""
		if len(crash.Stack) > 0 {
			top = crash.Stack[0].Func
		}
		if found != (test.title != "") || crash.Title != test.title || top != test.top {
			t.Errorf("%s: got %q at %q, want %q at %q", name, crash.Title, top, test.title, test.top)
		}
	}
}

func TestRecovered(t *testing.T) {
	const log = "2026/01/02 03:04:05 http: panic serving 127.0.0.1:5: no\ngoroutine 7 [running]:\nnet/http.(*conn).serve.func1()\n\t/go/server.go:1 +0x1\n" +
		"panic({0x1, 0x2})\n\t/go/panic.go:1 +0x1\nmain.handle()\n\t/app/main.go:8 +0x1\ncreated by net/http.(*Server).Serve in goroutine 1\n\t/go/server.go:2 +0x1\n"
	if crash, found := traceback.Recovered(log); !found || crash.Title != "panic: no" || crash.Stack[0].Func != "main.handle" {
		t.Errorf("got %+v", crash)
	}
	if _, found := traceback.Recovered(log[:120]); found {
		t.Error("half a report is taken")
	}
}
