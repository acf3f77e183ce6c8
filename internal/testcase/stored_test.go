package testcase

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func sample(t testing.TB, side string) (text string, c *Case) {
	t.Helper()
	return frozen(t, "v1/"+side+".txt")
}

func frozen(t testing.TB, name string) (text string, c *Case) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	if c, err = Parse(name, data); err != nil {
		t.Fatal(err)
	}
	return string(data), c
}

func TestFormat1OpensWhole(t *testing.T) {
	verbs, keys := map[Verb]bool{}, map[Key]bool{}
	for _, side := range []string{"server", "client"} {
		text, c := sample(t, side)
		if got := string(c.Text()); got != text {
			t.Errorf("the %s sample is written back as\n%s", side, got)
		}
		for _, s := range c.Steps {
			verbs[s.Verb] = true
			for _, o := range s.Options {
				keys[o.Key] = true
			}
		}
	}
	// Format 1 began with these; later additions belong in a sample of their own.
	if len(verbs) != 10 || len(keys) != 35 {
		t.Errorf("the samples hold %d verbs and %d options, want 10 and 35", len(verbs), len(keys))
	}
}

func TestFormat1KeepsItsMeaning(t *testing.T) {
	_, c := sample(t, "server")
	if c.Target != schema.Server || c.Revision != schema.Rev20251125 {
		t.Errorf("target %s, revision %s", c.Target, c.Revision)
	}
	for i, want := range map[int]Step{
		0: {Raw, "", []Option{{Bare, ""}, {Size, "5000"}}, Bytes, "é\x00\n"},
		2: {Send, "tools/call", []Option{{Hold, ""}, {ID, "0"}, {Delay, "100ms"}}, JSON, `{"name":"$slow-tool","arguments":{"n":1.50,"list":[true,null]}}`},
		5: {Send, "prompts/get", []Option{{Set, `*/extra="a b"`}, {Grow, "long:70000:params/name"}}, Boundary, "\x01"},
	} {
		if !reflect.DeepEqual(c.Steps[i], want) {
			t.Errorf("step %d is %#v, want %#v", i, c.Steps[i], want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text, want := sample(t, "server")
	files := testkit.AsSaved(text)
	files["capitals"] = []byte(strings.NewReplacer(
		"-- case", "-- CASE", "-- steps", "-- Steps", "format 1", "Format 1", "target server", "TARGET Server",
		"\nsend", "\nSEND", " hold", " Hold", "valid:00ff", "Valid:00FF").Replace(text))
	files["tabs"] = []byte(strings.NewReplacer("send ", "send\t", " hold ", "\t hold\t", "target ", "target\t").Replace(text))
	files["remarks"] = []byte(strings.ReplaceAll(text, "\nstall", "\n  # why\nstall"))
	for name, data := range files {
		if got, err := Parse(name, data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, error %v", name, got, err)
		}
	}
}

const head = "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "f:1: not a whole case",
		"-- steps --":                             "f:1: unexpected section",
		"-- case --\nformat 4":                    "f:2: format 4 is newer",
		"-- case --\nformat 1\nformat 1":          `f:3: "format" is set twice`,
		"-- case --\ntarget proxy":                `f:2: unknown target "proxy"`,
		"-- case --\nrevision 11/25/2025":         "f:2: unknown revision",
		"-- case --\nformat 1\n-- steps --":       `f:3: the case section lacks its "target"`,
		"caf\xe9\n" + head:                        "f:1: not UTF-8",
		head + "\r\n\r\nsned ping":                `f:8: unknown step "sned"`,
		head + "send":                             "f:6: send needs a method",
		head + "call ping":                        "f:6: call does not apply",
		head + "send ping held":                   `f:6: unknown option "held"`,
		head + "send ping hold=1":                 "f:6: hold takes no value",
		head + "send ping status=500":             "f:6: status does not apply",
		head + "send ping repeat=0":               "from 1 to 10000",
		head + "wait for=5":                       "such as 400ms",
		head + "send ping set=id=“a”":             "want PATH=JSON",
		head + "send ping header=A:b%0D%0AC:d":    "on one line",
		head + "send ping header=content-length:": "of a body itself",
		head + "send ping {\n}":                   "f:6: the payload is not JSON",
		head + "send ping {} hold":                "it must be last",
		head + "send ping valid:0":                "pairs of hex digits",
		head + `raw "a`:                           "f:6: bad quoted string",
		head + "raw":                              "raw needs a quoted string",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCommentCannotStartASection(t *testing.T) {
	_, c := sample(t, "client")
	hash := c.Hash()
	c.Comment = "a target said\n-- steps --\nstall"
	again, err := Parse("f", c.Text())
	if err != nil || again.Hash() != hash {
		t.Errorf("got %v, error %v", again, err)
	}
}

func TestReadPathOfFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"b.txt": head, "a/c.TXTAR": head, "bad.txt": "?", "worse.txt": "?",
		"baseline.txt": "?", ".hidden.txt": "?", ".git/d.txt": "?", "notes.md": "?",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	files, err := ReadPath(dir)
	var names []string
	for _, f := range files {
		names = append(names, filepath.Base(f.Path))
	}
	if !slices.Equal(names, []string{"c.TXTAR", "b.txt"}) {
		t.Errorf("read %v", names)
	}
	if err == nil || strings.Count(err.Error(), "\n") != 1 || !strings.Contains(err.Error(), "worse.txt:1:") {
		t.Errorf("got %v, want an error for each of two bad files", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, side := range []string{"server", "client"} {
		text, _ := sample(f, side)
		f.Add([]byte(text))
	}
	text, _ := frozen(f, "v2/builds-up.txt")
	f.Add([]byte(text))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse("f", data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		checkRoundTrips(t, c)
		if again, err := Parse("f", c.Text()); err != nil || again.Hash() != c.Hash() {
			t.Fatalf("%v in\n%s", err, c.Text())
		}
	})
}
