package baseline

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

var samples = map[string]List{
	"testdata/v1.txt": {
		{"", "crash divide-by-zero example.com/calc.(*Server).Divide", true, "for every target"},
		{"FuzzHTTP", "goroutine-leak example.com/calc.watch", true, ""},
		{"FuzzHTTP", "session-closed junk", true, "accepted # twice"},
	},
	"testdata/v1-command.txt": {{"node server.js", "crash exit", true, "the process exits with status 1"}},
	"testdata/v2.txt": {
		{"", "crash calc.Divide divide-by-zero line:0a1b2c", false, "for every target"},
		{"node server.js", "crash exit", false, ""},
		{"node server.js", "session-closed", true, "every one"},
		{"odd] # name", "spin calc", false, ""},
	},
}

func text(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func entries(t testing.TB, text string) List {
	t.Helper()
	f, err := parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f.entries()
}

func TestEveryFormatOpensAsPeopleSaveIt(t *testing.T) {
	for path, want := range samples {
		if got, err := Read(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, error %v", path, got, err)
		}
		for name, data := range testkit.AsSaved(text(t, path)) {
			if got := entries(t, string(data)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %s: got %v", path, name, got)
			}
		}
	}
}

func TestWhatAnEntryExcuses(t *testing.T) {
	const command, renamed = "node server.js", "session-lost"
	for _, c := range []struct {
		file string
		key  finding.Key
		want bool
	}{
		{"format 2\ncrash exit", "crash exit", true},
		{"format 2\ncrash exit", "crash exit tools/call", false},
		{"format 2\ncrash app.Run", "crash app.run", false},
		{"format 2\nCrash  panic app.Run", "crash app.Run panic", true},
		{"format 2\nkey: crash exit", "crash exit", true},
		{"format 2\ncrash *", "crash exit", true},
		{"format 2\ncrash f line:1", "crash f line:2", false},
		{"format 2\ncrash f line:1", "crash f", true},
		{"format 2\nsession-dead junk", renamed, false},
		{"format 2\nsession-dead junk *", renamed, true},
		{"format 2\n[node server.js]\ncrash exit", "crash exit", true},
		{"format 2\n[node]\ncrash exit", "crash exit", false},
		{"format 2\n[Node server.js]\ncrash exit", "crash exit", false},
		{"format 1\n[ NODE  server.js ]\nCRASH EXIT", "crash exit tools/call", true},
		{"format 1\n[server.js node]\ncrash", "crash exit", false},
		{"format 1\nsession-dead", renamed, true},
		{"crash f", "crash f line:1", true},
		{"crash f line:1", "crash f line:1", true},
		{"crash f line:1", "crash f line:2", false},
		{"crash *", "crash exit", true},
	} {
		f := finding.Finding{Key: c.key, FormerKeys: []finding.Key{"session-dead junk"}}
		if got := entries(t, c.file).For(command).Excuses(f); got != c.want {
			t.Errorf("%q excuses %q: %v", c.file, c.key, got)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"format 3": "is newer", "format 2": "an earlier line says format 1", "[FuzzHTTP": "ends with ]",
		"crush x": `unknown rule "crush"`, "crash caf\xe9": "not UTF-8",
	} {
		_, err := parse("f", []byte("format 1\r\n\r\n"+line))
		if err == nil || !strings.HasPrefix(err.Error(), "f:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

// accept returns what a file holds after a key is accepted into it. An empty text is no file.
func accept(t testing.TB, before, target string, key finding.Key) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.txt")
	if before != "" {
		if err := os.WriteFile(path, []byte(before), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := Accept(path, target, []finding.Finding{{Key: key, Title: "why"}}); err != nil {
		t.Fatal(err)
	}
	return text(t, path)
}

func TestAcceptAddsExactEntriesOnce(t *testing.T) {
	got := accept(t, "", "A", "crash a")
	got = accept(t, got, "B", "crash b")
	got = accept(t, got, "A", "crash a more")
	got = accept(t, got, "", "spin all")
	got = accept(t, got, "A", "crash a")
	got = accept(t, got, "B", "spin all")
	if want := heading + "format 2\nspin all  # why\n\n[A]\ncrash a  # why\ncrash a more  # why\n\n[B]\ncrash b  # why\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAcceptMigratesFormat1(t *testing.T) {
	for before, want := range map[string]string{
		"# Mine.\nformat 1  # old\n\n[A]\n  crash a\t# since May\ncrash *\n": "# Mine.\nformat 2  # old\n\n[A]\n  crash a *\t# since May\ncrash *\n",
		"[A]\ncrash a": "format 2\n[A]\ncrash a *\n",
	} {
		if got := accept(t, before, "A", "spin b"); got != want+"spin b  # why\n" {
			t.Errorf("got\n%s", got)
		}
	}
	for path, old := range samples {
		before := text(t, path)
		got := entries(t, accept(t, before, "new", "spin b"))
		if !reflect.DeepEqual(got[:len(old)], old) || got[len(old)] != (Entry{"new", "spin b", false, "why"}) {
			t.Errorf("%s becomes %v", path, got)
		}
		if accept(t, before, old[0].Section, old[0].Key) != before {
			t.Errorf("%s is rewritten though nothing is added", path)
		}
	}
}

func FuzzAnyNameCanBeAccepted(f *testing.F) {
	for _, name := range []string{"node server.js", "a#b", "a] # b", "[::1]/mcp", " a ", `"a"`, "a\nb", "caf\xe9", "é  \\"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got := entries(t, accept(t, "", name, "crash exit")); len(got) != 1 || got[0].Section != name {
			t.Errorf("%q reads back as %v", name, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for path := range samples {
		f.Add([]byte(text(f, path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parse("f", data)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error has no place: %v", err)
		}
		before := file.entries()
		file.migrate()
		if after := entries(t, string(file.text())); !reflect.DeepEqual(after, before) {
			t.Fatalf("%v migrates to %v", before, after)
		}
	})
}
