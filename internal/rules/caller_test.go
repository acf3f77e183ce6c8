package rules

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestScriptCaller(t *testing.T) {
	own := finding.Frame{Func: "load", File: "/app/main.py"}
	library := finding.Frame{Func: "decode", File: "/lib/python3.12/json/decoder.py", Library: true}
	sdk := finding.Frame{Func: "run", File: "/lib/python3.12/site-packages/mcp/server.py", Library: true}
	for _, test := range []struct {
		stack []finding.Frame
		want  string
	}{
		{[]finding.Frame{library, own, sdk}, "load"},
		{[]finding.Frame{own, sdk}, ""},
		{[]finding.Frame{library, sdk, own}, ""},
		{[]finding.Frame{{Func: "f", File: "a.go", Library: true}, {Func: "g", File: "b.go"}}, ""},
	} {
		if got := scriptCaller(test.stack); got != test.want {
			t.Errorf("%v: got %q, want %q", test.stack, got, test.want)
		}
	}
}
