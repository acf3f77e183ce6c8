//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDivisionByZero(t *testing.T) {
	t.Parallel()
	p := newProject(t, sdks[0])
	const baseline = "testdata/mcpfuzz/baseline.txt"
	found := p.fails(p.fuzzing("FuzzCalc", "500000")...)
	found.has(`integer divide by zero.*\[crash\]`)
	found.has(`sent: .*tools/call.*"op":"divide"`)
	found.has(`calc\.go:14 in tools\.Calc`)
	found.lacks(`\.go:\d+ in (inproc|peer|engine|gotest|fuzz)\.|terminated unexpectedly|testdata/fuzz`)
	key, saved := found.has(`key: +(crash .*)`), found.has(`case: +(testdata\S+)`)
	repeat := strings.Fields(strings.ReplaceAll(found.has(`\bgo (test -run .*)`), "'", ""))
	if text := p.read(saved); !strings.Contains(text, `"unit":"percent"`) || strings.Count(text, "\nsend ") != 1 {
		t.Errorf("the saved case is not the one call:\n%s", text)
	}

	if again := p.fails(repeat...).has(`case: +(\S+)`); again != saved {
		t.Errorf("the replay names %s, want %s", again, saved)
	}

	p.write(baseline, key+"\r\n")
	p.passes(repeat...).has(`1 accepted finding`)
	if err := os.Remove(filepath.Join(p.dir, baseline)); err != nil {
		t.Fatal(err)
	}

	const calc = "../tools/calc.go"
	p.write(calc, strings.Replace(p.read(calc), `== "percent"`, `== "percent" && in.B != 0`, 1))
	p.passes(repeat...)
	p.passes(p.fuzzing("FuzzCalc", "800")...).lacks(`real clock`)
}
