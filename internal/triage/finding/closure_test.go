package finding_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestAKeySurvivesTheRenamingOfItsClosure(t *testing.T) {
	key := func(function, line string) finding.Key { return finding.NewKey("crash", "nil-deref", function, line) }
	// The names are those that Go 1.26 and 1.27 give to the same code.
	for go126, go127 := range map[string]string{
		"main.main.handler.func4":        "main.handler.func1",
		"main.main.(*S).handler.func5.1": "main.(*S).handler.func1.1",
		"main.main.main.func2.func6":     "main.main.func2.func1",
		"main.main.func3.handler.1":      "main.handler.1",
	} {
		old := key(go126, "line:abc")
		if renamed := key(go127, "line:abc"); !old.Names(renamed) || !renamed.Names(old) || !old.Covers(renamed) {
			t.Errorf("%s is not %s", old, renamed)
		}
		if old.Names(key(go127, "line:abc.2")) || old.Names(key("main.other.func1", "line:abc")) || key(go126, "").Names(key(go127, "")) {
			t.Errorf("%s passes for another fault", old)
		}
	}
}
