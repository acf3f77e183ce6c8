package baseline

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/testkit"
)

const samplePath = "testdata/v1.txt"

var sampleList = List{
	{nil, "crash divide-by-zero example.com/calc.(*Server).Divide", "for every target"},
	{[]string{"FuzzHTTP"}, "goroutine-leak example.com/calc.watch", ""},
	{[]string{"FuzzHTTP"}, "session-closed junk", "accepted # twice"},
}

func text(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFormat1OpensWhole(t *testing.T) {
	if got, err := Read(samplePath); err != nil || !reflect.DeepEqual(got, sampleList) {
		t.Errorf("got %q, error %v", got, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	sample := text(t, samplePath)
	for name, data := range testkit.AsSaved(sample) {
		if got, err := parse(name, data); err != nil || !reflect.DeepEqual(got, sampleList) {
			t.Errorf("%s: got %q, error %v", name, got, err)
		}
	}
	capitals, err := parse("capitals", []byte(strings.ToUpper(sample)))
	for _, e := range sampleList {
		if _, ok := capitals.For("FuzzHTTP").Match(e.Key); !ok {
			t.Errorf("in capitals, %q is not accepted; error %v", e.Key, err)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"format 2": "is newer", "[FuzzHTTP": "ends with ]", "key: crash x": `unknown rule "key:"`, "crash caf\xe9": "not UTF-8",
	} {
		_, err := parse("f", []byte("crash\r\n\r\n"+line))
		if err == nil || !strings.HasPrefix(err.Error(), "f:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestSectionsLimitEntries(t *testing.T) {
	if own, other := sampleList.For("FuzzHTTP"), sampleList.For("FuzzStdio"); len(own) != 3 || len(other) != 1 {
		t.Errorf("%d entries apply to the section's target, and %d to another", len(own), len(other))
	}
}

func TestAccept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.txt")
	if list, err := Read(path); list != nil || err != nil {
		t.Fatalf("a missing file reads as %v, error %v", list, err)
	}
	accept := func(target string, key finding.Key) {
		if err := Accept(path, target, []finding.Finding{{Key: key, Title: "one\ncrash"}}); err != nil {
			t.Fatal(err)
		}
	}
	accept("A", "crash a")
	accept("B", "crash b")
	accept("A", "spin a")
	accept("", "spin all")
	before := text(t, path)
	if accept("A", "crash a more"); text(t, path) != before {
		t.Error("a finding that is covered is added again")
	}
	list, err := Read(path)
	for target, want := range map[string]string{"A": "spin all,spin a,crash a,", "B": "spin all,crash b,"} {
		got := ""
		for _, e := range list.For(target) {
			got += string(e.Key) + ","
		}
		if got != want || err != nil {
			t.Errorf("%s accepts %q, want %q; error %v", target, got, want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(text(f, samplePath)))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := parse("f", data)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error has no place: %v", err)
		}
		for _, e := range list {
			if again, err := parse("f", []byte(e.Key)); err != nil || len(again) != 1 || again[0].Key != e.Key {
				t.Fatalf("the key %q reads back as %q, error %v", e.Key, again, err)
			}
		}
	})
}
