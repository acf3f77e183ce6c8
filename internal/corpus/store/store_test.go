package store

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func randomCases(side schema.Side) (cases []*testcase.Case) {
	for r := rand.New(rand.NewPCG(1, 1)); len(cases) < 50; {
		cases = append(cases, testcase.Random(r, side))
	}
	return cases
}

func hashes(cases []*testcase.Case) (names []string) {
	for _, c := range Distinct(cases) {
		names = append(names, c.Hash())
	}
	return names
}

func TestEveryFormGivesTheCasesBack(t *testing.T) {
	cases := randomCases(schema.Client)
	inputs, _, err := Inputs(cases)
	must(0, err)
	for name, write := range map[string]func(string) error{
		"folder":                     func(path string) error { return WriteText(path, cases) },
		"a.cases":                    func(path string) error { return WriteText(path, cases) },
		"a.ZIP":                      func(path string) error { return WriteText(path, cases) },
		"FuzzClient":                 func(path string) error { return WriteGoInputs(path, inputs) },
		"FuzzLibClient":              func(path string) error { return WriteInputs(path, inputs) },
		"sse_client_seed_corpus.zip": func(path string) error { return WriteInputs(path, inputs) },
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := write(path); err != nil {
			t.Fatal(err)
		}
		var got []*testcase.Case
		for _, e := range must(Read(path)) {
			side, known := e.Side()
			if got = append(got, e.For(side)); !known {
				t.Fatalf("%s: the side is not known", e.Path)
			}
		}
		if !slices.Equal(hashes(got), hashes(cases)) {
			t.Errorf("%s: got other cases back", name)
		}
	}
}

func TestArchiveOfFormat1OpensAndIsReproduced(t *testing.T) {
	cases := testcase.Cases(must(ReadOwn("testdata/v1.zip")))
	if len(cases) != 2 || Distinct(cases)[1].Comment != "A comment." {
		t.Fatalf("got %d cases", len(cases))
	}
	path := filepath.Join(t.TempDir(), "again.zip")
	if err := WriteText(path, []*testcase.Case{cases[1], cases[0], cases[1]}); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile("testdata/v1.zip"))) {
		t.Error("the same cases in another order give another archive")
	}
}

func zipOf(name, content string, mode fs.FileMode) []byte {
	var out bytes.Buffer
	w, header := zip.NewWriter(&out), &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(mode)
	must(must(w.CreateHeader(header)).Write([]byte(content)))
	must(0, w.Close())
	return out.Bytes()
}

func TestBadArchivesAreRefused(t *testing.T) {
	good := must(os.ReadFile("testdata/v1.zip"))
	for want, data := range map[string][]byte{
		"format 2 is newer":      zipOf("FORMAT", "mcpfuzz corpus format 2\n", 0),
		`"../a.txt" leaves`:      zipOf("../a.txt", "", 0),
		`"a/../../b" leaves`:     zipOf("a/../../b", "", 0),
		`"/a" leaves`:            zipOf("/a", "", 0),
		`"..\\a" leaves`:         zipOf(`..\a`, "", 0),
		`"C:/a" leaves`:          zipOf("C:/a", "", 0),
		"is a link":              zipOf("a", "..", fs.ModeSymlink),
		"larger than 16 MB":      zipOf("a", strings.Repeat("0", maxMember+1), 0),
		"is damaged":             bytes.Replace(good, []byte("cancel"), []byte("listen"), 1),
		"a.txt:1: not a whole c": zipOf("a.txt", "hello", 0),
	} {
		if entries, err := readZip("x.zip", data); err == nil || !strings.Contains(err.Error(), want) || entries != nil {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for n := range good {
		if _, err := readZip("x.zip", good[:n]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut to %d bytes: got %v", n, err)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/v1.zip")))
	f.Add(zipOf("a/0123", string(formatGoInput([]byte("\x00\xf9"))), 0))
	f.Add(zipOf("a.cases", "mcpfuzz corpus format 1\n== end\n", 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := readZip("x.zip", data)
		if err != nil && !strings.HasPrefix(err.Error(), "x.zip") {
			t.Errorf("the error does not start with the file: %v", err)
		}
		for _, e := range entries {
			if !strings.HasPrefix(e.Path, "x.zip") {
				t.Errorf("%s is outside the archive", e.Path)
			}
			if c := e.For(schema.Server); c != nil {
				if again, err := testcase.Parse("again", c.Text()); err != nil || again.Hash() != c.Hash() {
					t.Errorf("%v in\n%s", err, c.Text())
				}
			}
		}
	})
}

func TestGoInputs(t *testing.T) {
	for name, data := range testkit.AsSaved(string(formatGoInput([]byte("a\xff\n")))) {
		if entries, err := parse("in", data); err != nil || string(entries[0].Input) != "a\xff\n" {
			t.Errorf("%s: got %+v, %v", name, entries, err)
		}
	}
	for want, text := range map[string]string{
		"in:1: want":         "go test fuzz v2\n[]byte(\"a\")\n",
		"in:1: truncated":    "go test fuzz v1\n",
		"in:2: not an input": "go test fuzz v1\nint(1)\n",
		"in:3: not an input": "go test fuzz v1\n[]byte(\"\")\n[]byte(\"b\")\n",
	} {
		if _, err := parse("in", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFolderOfARun(t *testing.T) {
	dir := t.TempDir()
	for name, data := range map[string][]byte{
		"report.json": nil, "report.html": nil, "mcpfuzz-baseline.txt": nil, ".git/HEAD": nil, "cases/a/.partial-1": nil,
		"cases/a/crash.txt": randomCases(schema.Server)[0].Text(), "corpus/a/FuzzA/0123": formatGoInput([]byte{1}),
	} {
		must(0, atomicfile.Write(filepath.Join(dir, name), data))
	}
	if entries := must(Read(dir)); len(entries) != 2 || !slices.Equal(entries[1].Folders(), []string{"a", "FuzzA"}) {
		t.Errorf("got %+v", entries)
	}
}

func TestSideIsTakenOnlyFromAFuzzersName(t *testing.T) {
	for path, want := range map[string]string{
		"clusterfuzz-testcase-minimized-gosdk_sse_client-123": "client", "testdata/fuzz/FuzzServer/01": "server",
		"my-server/crash-01": "", "FuzzClientOfServer/01": "",
	} {
		if side, known := (Entry{Path: path}).Side(); known != (want != "") || known && side.String() != want {
			t.Errorf("%s: got %v, %v", path, side, known)
		}
	}
}

func TestImportedInputIsTrimmedAndTamed(t *testing.T) {
	step := testcase.Step{Verb: testcase.Send, Method: "resources/read", Form: testcase.JSON, Data: `{"uri":"http://example.com/a"}`}
	input := (&testcase.Case{Target: schema.Server, Steps: slices.Repeat([]testcase.Step{step}, 50)}).Encode()
	c := must(Text(OfSide([]Entry{{Input: input}}, schema.Server)))[0]
	if len(c.Steps) == 0 || len(c.Steps) == 50 || strings.Contains(string(c.Text()), "example.com") {
		t.Errorf("got\n%s", c.Text())
	}
}

func buildsUp() *testcase.Case {
	return must(testcase.ReadFile("../../testcase/testdata/v2/builds-up.txt"))
}

func TestTextFormsKeepEarlierSessionsAndTries(t *testing.T) {
	want, reference := buildsUp(), buildsUp()
	reference.Finds, reference.Tries, reference.Comment = "", 0, want.Comment+" And more."
	for _, name := range []string{"folder", "a.cases", "a.zip"} {
		path := filepath.Join(t.TempDir(), name)
		must(0, WriteText(path, []*testcase.Case{reference, want}))
		if got := must(Text(must(Read(path)))); len(got) != 1 || !reflect.DeepEqual(got[0].Case, want) {
			t.Errorf("%s: got %d cases, first\n%s", name, len(got), got[0].Text())
		}
	}
}

func TestInputsNameWhatTheyCannotHold(t *testing.T) {
	c := buildsUp()
	inputs, leftOut, err := Inputs([]*testcase.Case{c, c.Alone()})
	if len(inputs) != 1 || !slices.Equal(leftOut, []*testcase.Case{c}) || err != nil {
		t.Errorf("got %d inputs, %d left out, error %v", len(inputs), len(leftOut), err)
	}
}
