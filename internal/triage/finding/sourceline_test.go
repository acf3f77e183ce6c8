package finding

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const source = `func other() {
	use(a.x)
}

func handler() {
	use(a.x)
	use(b.x)

	use(a.x)
}
`

// keyAt returns the key of f with its top frame on a line of the source text.
func keyAt(t *testing.T, f Finding, function, text string, line int) Key {
	t.Helper()
	path := filepath.Join(t.TempDir(), "source")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	f.Stack = []Frame{{Func: function, File: path, Line: line}}
	return WithSourceLine(WithSourceLine(f)).Key
}

var (
	crash = Finding{Level: Crash, Key: "crash app.handler nil-dereference"}
	leak  = Finding{Level: Leak, Key: "goroutine-leak app.handler"}
)

func TestFaultsInOneFunctionHaveKeysThatSurviveEdits(t *testing.T) {
	edited := strings.NewReplacer("func other() {\n", "// New.\nfunc other() {\n\tuse(a.x)\n", "\t", "    ", "\n", "\r\n").Replace(source)
	for _, f := range []Finding{crash, leak} {
		seen := map[Key]bool{f.Key: true}
		for _, line := range []int{6, 7, 9} {
			key := keyAt(t, f, "app.handler", source, line)
			if seen[key] || key.WithoutLine() != f.Key || strings.Count(string(key), linePrefix) != 1 {
				t.Errorf("line %d has the key %q", line, key)
			}
			seen[key] = true
			if moved := keyAt(t, f, "app.handler", edited, line+2); moved != key {
				t.Errorf("line %d: %q becomes %q", line, key, moved)
			}
		}
	}
}

func TestLineWordIsFrozen(t *testing.T) {
	if got := keyAt(t, crash, "app.handler", source, 9); got != "crash app.handler line:d5f09b.2 nil-dereference" {
		t.Errorf("got %q, which saved baselines do not have", got)
	}
}

func TestKeyWithoutAUsefulLineIsLeftAlone(t *testing.T) {
	overflow := Finding{Level: Crash, Key: "crash app stack-overflow"}
	folder := Finding{Level: Crash, Key: crash.Key, Stack: []Frame{{File: t.TempDir(), Line: 1}}}
	for name, got := range map[string]Key{
		"no stack":      WithSourceLine(crash).Key,
		"no file":       WithSourceLine(folder).Key,
		"a short file":  keyAt(t, crash, "f", source, 99),
		"minified":      keyAt(t, crash, "f", strings.Repeat("a();", 1000), 1),
		"an overflow":   keyAt(t, overflow, "f", source, 6),
		"a closure":     keyAt(t, leak, "app.handler.func1.2", source, 6),
		"another level": keyAt(t, Finding{Level: Hang, Key: "spin app"}, "f", source, 6),
	} {
		if got.hasLine() {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestUnknownLineMatchesAnyLine(t *testing.T) {
	const key Key = "crash f line:1"
	for other, want := range map[Key]bool{key: true, "crash f": true, "crash f line:2": false, "crash g": false} {
		if key.Names(other) != want || key.Covers(other) != want {
			t.Errorf("%q: named %v, covered %v", other, key.Names(other), key.Covers(other))
		}
	}
	if Key("crash f").Names(key) {
		t.Error("a key without a line names one with a line")
	}
}
