package report

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

type sarifResult struct {
	RuleID, Level       string
	RuleIndex           int
	Message             struct{ Text string }
	PartialFingerprints map[string]string
	Locations           []struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
}

func (r sarifResult) place() string {
	at := r.Locations[0].PhysicalLocation
	return fmt.Sprint(at.ArtifactLocation.URI, ":", at.Region.StartLine)
}

func sarifResults(t *testing.T, r *Report) []sarifResult {
	t.Helper()
	type log struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []sarifResult
		}
	}
	run := decode[log](t, json.Unmarshal, written(t, r)["report.sarif"]).Runs[0]
	for _, result := range run.Results {
		if id := run.Tool.Driver.Rules[result.RuleIndex].ID; id != result.RuleID {
			t.Errorf("the index of %s is that of %s", result.RuleID, id)
		}
	}
	return run.Results
}

func TestSARIFHasOnlyWhatTheUserShouldActOn(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	r := sample(root)
	r.Findings = append(r.Findings,
		finding.Finding{Rule: "error-code", Level: finding.Warning, Owner: finding.OwnerSDK, Case: "quirk.txt"},
		finding.Finding{Rule: "crash", Level: finding.Crash, Owner: finding.OwnerSDK, Failing: true, Key: "crash sdk", Case: "sdk.txt"},
		finding.Finding{Rule: "unanswered", Level: finding.Hang, Excuse: finding.SeenOnce, Case: "once.txt"},
	)
	var got []string
	results := sarifResults(t, r)
	for _, result := range results {
		got = append(got, result.RuleID+" "+result.Level+" "+result.place())
	}
	want := []string{
		"crash error my%20notes/store.go:41", "crash error sdk.txt:1",
		"error-code warning out/cases/b.txt:1", "error-code warning out/cases/a.txt:1", "unanswered note once.txt:1",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	wantInOrder(t, results[0].Message.Text, `range \[-1\]`, `{{"name"`)
}

func TestSARIFFingerprints(t *testing.T) {
	fingerprints := func(findings ...finding.Finding) (list []string) {
		for _, result := range sarifResults(t, &Report{Findings: findings}) {
			if len(result.PartialFingerprints) != 1 {
				t.Errorf("got %v", result.PartialFingerprints)
			}
			list = append(list, result.PartialFingerprints["mcpfuzzKey/v2"])
		}
		return list
	}
	t.Chdir(t.TempDir())
	f := sample("").Findings[2]
	edited, other := f, f
	edited.Title, edited.Stack, other.Target = "edited", nil, "FuzzOther"
	first := fingerprints(f)[0]
	if got := fingerprints(edited, edited); got[0] != first || got[1] == first || fingerprints(other)[0] == first {
		t.Error("a fingerprint should survive an edit, and differ between two findings of one key and between targets")
	}
}

func TestSARIFPlacesAreInTrackedSource(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	root := t.TempDir()
	for name, text := range map[string]string{
		".gitignore":           "build/\n",
		"app/package.json":     "{}",
		"app/build/index.js":   `register("get_note")`,
		"app/a/notes.test.ts":  `call("get_note")`,
		"app/src/index.ts":     "// see \"get_note\"\nregister(\"get_note_2\")\nregister(\"get_note\")\n",
		"app/server.py":        "@mcp.prompt\ndef greet(name): ...\n",
		"app/mcpfuzz_test.go":  "package app\n\nfunc FuzzStdio(f *testing.F) {}\n",
		"another/app/index.ts": `register("get_note")`,
	} {
		if err := atomicfile.Write(filepath.Join(root, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"init"}, {"add", "."}} {
		if out, err := exec.Command("git", append([]string{"-C", root}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	t.Chdir(filepath.Join(root, "app"))
	frame := func(name string) []finding.Frame {
		return []finding.Frame{{File: filepath.Join(root, "app", name), Line: 7}}
	}
	for want, f := range map[string]finding.Finding{
		"app/server.py:7":       {Key: "crash tool:get_note", Stack: frame("server.py")},
		"app/src/index.ts:3":    {Key: "crash tool:get_note", Stack: frame("build/index.js")},
		"app/server.py:2":       {Key: "unanswered prompt:greet"},
		"app/mcpfuzz_test.go:3": {Key: "unanswered ping", Target: "app.FuzzStdio"},
		"app/package.json:1":    {Key: "unanswered tool:--unknown", Case: "mcpfuzz-out/cases/a.txt"},
	} {
		if got := sarifResults(t, &Report{Findings: []finding.Finding{f}})[0].place(); got != want {
			t.Errorf("%s: got %s, want %s", f.Key, got, want)
		}
	}
}

// officialSchema takes the schema of OASIS from a module that has it as a constant.
func officialSchema(t *testing.T) *jsonschema.Schema {
	const module, sum = "github.com/owenrumney/go-sarif/v3@v3.3.1", "h1:bKY8YnWcY8zYTiGVObC5wZLlfEvMkCxK9XMGXBbzEtQ="
	download := exec.Command("go", "mod", "download", "-json", module)
	download.Dir = t.TempDir() // outside our module, whose go.sum stays as it is
	out, err := download.Output()
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("cannot download %s: %v\n%s", module, err, out)
	}
	got := decode[struct{ Dir, Sum string }](t, json.Unmarshal, string(out))
	source, err := os.ReadFile(filepath.Join(got.Dir, "pkg/report/v210/sarif/schema.go"))
	if err != nil || got.Sum != sum {
		t.Fatalf("%v\n%s", err, out)
	}
	text := string(source)
	schema, err := jsonschema.CompileString("sarif.json", text[strings.Index(text, "`")+1:strings.LastIndex(text, "`")])
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSARIFFitsItsSchema(t *testing.T) {
	schema := officialSchema(t)
	odd := finding.Finding{Rule: "crash", Excuse: finding.SeenOnce, Title: "{0} [a](1)", Stack: []finding.Frame{{File: "/a b/é#.js"}}}
	full := sample("/src")
	full.Findings = append(full.Findings, odd)
	var text string
	for _, r := range []*Report{{}, full} {
		text = written(t, r)["report.sarif"]
		if err := schema.Validate(decode[any](t, json.Unmarshal, text)); err != nil {
			t.Errorf("%#v", err)
		}
	}
	if schema.Validate(decode[any](t, json.Unmarshal, strings.Replace(text, `"level": "error"`, `"level": "crash"`, 1))) == nil {
		t.Error("the schema takes an unknown level")
	}
}
