package harvest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestScripts(t *testing.T) {
	for _, test := range []struct{ file, code, want string }{
		{"a.js", `if (args.mode === "legacy") {}`, `"legacy"`},
		{"a.js", `if ('legacy' !== args?.mode) {}`, `"legacy"`},
		{"a.ts", `if (args["mode"].trim().toLowerCase() == "a") {}`, `"a"`},
		{"a.mjs", `switch (args.mode) { case "a": f("x"); case 2: }`, `"a" 2`},
		{"a.js", `if (["a", "b"].includes(mode)) {}`, `"a" "b"`},
		{"a.js", `const KNOWN = new Set(["a", "b"]); KNOWN.has(args.mode)`, `"a" "b"`},
		{"a.js", `mode.startsWith("v2:")`, `"v2:"`},
		{"a.js", `f(mode > 10, 3)`, `10 9 11`},
		{"a.js", "// mode === 'a'\n/* mode === 'b' */ typeof mode === 'string'", ``},
		{"a.js", `mode === "/etc/passwd" || mode === "example.com" || mode === "rm -rf"`, ``},
		{"a.py", `if args.get("mode", None) == "a": pass`, `"a"`},
		{"a.py", `if mode not in ("a", "b"): pass`, `"a" "b"`},
		{"a.py", "OLD = 'a'\nif mode == OLD: pass", `"a"`},
		{"a.py", "match mode:\n  case 'a' | 'b': pass", `"a" "b"`},
		{"a.py", "'''mode == \"a\"'''\n# mode == 'b'\nlen(mode) > 3", ``},
		{"a.txt", `mode == "a"`, ``},
	} {
		path := filepath.Join(t.TempDir(), test.file)
		if err := os.WriteFile(path, []byte(test.code), 0o600); err != nil {
			t.Fatal(err)
		}
		found := Scripts([]string{path})
		if got := strings.Join(found.ByName["mode"], " "); got != test.want {
			t.Errorf("%s: mode is compared with %s, want %s", test.code, got, test.want)
		}
		if slices.Contains(found.Words, "/etc/passwd") || strings.Contains(test.want, `"a"`) != slices.Contains(found.Words, "a") {
			t.Errorf("%s: the words are %q", test.code, found.Words)
		}
	}
}
