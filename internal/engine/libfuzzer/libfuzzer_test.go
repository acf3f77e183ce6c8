package libfuzzer

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func sending(methods ...string) []byte {
	c := &testcase.Case{Target: schema.Server, Revision: schema.Rev20251125}
	for _, method := range methods {
		c.Steps = append(c.Steps, testcase.Step{Method: method})
	}
	return c.Encode()
}

func TestFindingStopsTheFuzzerUntilItIsAccepted(t *testing.T) {
	server := fixture.Server{Hooks: fixture.Hooks{Rewrite: fixture.Set("resources/read", "jsonrpc", `"1.0"`)}}
	settings := testbin.Settings{Profile: &profile.Profile{Side: schema.Server, Transport: profile.Stdio}, Baseline: filepath.Join(t.TempDir(), "baseline.txt")}
	try := func(input []byte) *triage.Confirmed {
		d, err := start(&inproc.Code{Transport: profile.Stdio, Serve: server.ServeStdio}, settings)
		if err != nil {
			t.Fatal(err)
		}
		_, found, err := d.try(t.Context(), input)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	if found := try(sending("ping")); found != nil {
		t.Fatalf("a harmless input finds %s", found.Key)
	}
	found := try(sending("tools/list", "resources/read"))
	if found == nil {
		t.Fatal("nothing is found")
	}
	if text := describe(*found); !strings.Contains(text, "| send resources/read") || !strings.Contains(text, "\npanic: "+string(found.Key)+"\n") {
		t.Errorf("got%s", text)
	}
	if err := baseline.Accept(settings.Baseline, "", []finding.Finding{found.Finding}); err != nil {
		t.Fatal(err)
	}
	if found := try(sending("resources/read")); found != nil {
		t.Errorf("%s is accepted, and stops the fuzzer", found.Key)
	}
}

// onSDK is a target that gets through any case, on some release of an SDK.
type onSDK string

func (sdk onSDK) Run(_ context.Context, _ *profile.Profile, job trial.Job) (trial.Result, error) {
	return trial.Result{Case: job.Case, Revision: job.Case.Revision, Sighting: trial.Sighting{SDK: string(sdk)}}, nil
}

func TestOpenCrashOfTheSDKDoesNotStopTheFuzzer(t *testing.T) {
	known, err := baseline.Read("../../triage/baseline/known.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range known {
		p := &profile.Profile{Side: schema.Server, Transport: profile.Stdio}
		section := strings.Fields(e.Section)
		for _, word := range section[1:] {
			if side := (map[string]schema.Side{"server": schema.Server, "client": schema.Client}); word == "server" || word == "client" {
				p.Side = side[word]
			} else {
				p.Transport = profile.Transport(word)
			}
		}
		module := section[0][:strings.LastIndex(section[0], "@")]
		d := &Driver{passed: map[finding.Key]bool{e.Key: true}, triager: &triage.Triager{Runner: onSDK(module + "@v99.0.0")}}
		if err := d.triager.Learn(t.Context(), p); err != nil {
			t.Fatal(err)
		}
		crash := finding.Finding{Level: finding.Crash, Key: e.Key}
		if _, open := baseline.Listed(crash, d.triager.Profile()); d.stops(crash) == open {
			t.Errorf("%s: open %v, and stops %v", e.Key, open, open)
		}
		if d.triager.Policy.Strict = true; !d.stops(crash) {
			t.Errorf("%s does not stop a strict fuzzer", e.Key)
		}
	}
}

var stateLine = regexp.MustCompile(`(?m)^(?:panic: (.*)|(?:\S+/)?(\S+)\(\.\.\.\))$`)

func TestDifferentFindingsHaveDifferentStacks(t *testing.T) {
	shared := []finding.Frame{{Func: "a.com/b.loop"}, {Func: "a.com/b.Serve"}}
	seen := map[string]finding.Key{}
	for _, f := range []finding.Finding{
		{Level: finding.Violation, Key: "result-schema tools/list"},
		{Level: finding.Violation, Key: "result-schema tools/call", Detail: "panic: from the target\nmain.f(...)"},
		{Level: finding.Leak, Key: "goroutine-leak b.loop", Stack: shared},
		{Level: finding.Hang, Key: "spin b.loop", Stack: shared},
		{Level: finding.Crash, Key: "crash exit"},
		{Level: finding.Crash, Key: "crash b.F", Title: "panic: runtime error: x", Stack: []finding.Frame{{Func: "a.com/b.F[...]"}, {Func: "a.com/b.G"}}},
	} {
		lines := stateLine.FindAllStringSubmatch(describe(triage.Confirmed{Finding: f, Script: &testcase.Case{}}), -1)
		if len(lines) != 3 || f.Key == "crash b.F" && (lines[0][1] != "runtime error: x" || lines[1][2] != "b.F") {
			t.Errorf("%s: got %q", f.Key, lines)
		}
		for _, line := range lines {
			if other, ok := seen[line[0]]; ok {
				t.Errorf("%s and %s share %s", f.Key, other, line[0])
			}
			seen[line[0]] = f.Key
		}
	}
}

func TestOnlyMutationIsThrifty(t *testing.T) {
	for args, want := range map[string]bool{"": true, "-fork=2 .": true, "-merge=1 . ..": false, "-runs=0 .": false, "-runs=100 " + os.Args[0]: false} {
		if got := mutating(strings.Fields(args)); got != want {
			t.Errorf("%q: got %v", args, got)
		}
	}
}

func TestNotesKeepWhatTheirEntriesExcuse(t *testing.T) {
	old, err := os.ReadFile("testdata/v1.mcpfuzz.json")
	if err != nil {
		t.Fatal(err)
	}
	current, err := json.Marshal(Notes{Format: NotesFormat, Accepted: baseline.List{{Key: "crash calc.divide"}, {Key: "spin", Covering: true}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		data []byte
		key  finding.Key
		want bool
	}{
		{old, "crash calc.divide panic", true}, {current, "crash calc.divide panic", false},
		{current, "crash calc.divide", true}, {current, "spin calc", true},
	} {
		if notes, err := parseNotes(c.data); err != nil || notes.Accepted.Excuses(finding.Finding{Key: c.key}) != c.want {
			t.Errorf("%q in %s: want excused %v; error %v", c.key, c.data, c.want, err)
		}
	}
}

func TestTargetRunsInAScratchFolderAndTheFuzzerDoesNot(t *testing.T) {
	var seen atomic.Value
	server := fixture.Server{Hooks: fixture.Hooks{Receive: func(frame string) string {
		dir, _ := os.Getwd()
		seen.Store(dir)
		return frame
	}}}
	before, _ := os.Getwd()
	settings := testbin.Settings{Profile: &profile.Profile{Side: schema.Server, Transport: profile.Stdio, Scratch: true}}
	if _, err := start(&inproc.Code{Transport: profile.Stdio, Serve: server.ServeStdio}, settings); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Getwd()
	if _, err := os.Stat(seen.Load().(string)); err == nil || after != before {
		t.Errorf("the target ran in %s, which should be gone, and the fuzzer moved from %s to %s", seen.Load(), before, after)
	}
}

func TestSomeInputsReachAFaultSeveralCallsDeep(t *testing.T) {
	base := &profile.Profile{Side: schema.Server, Transport: profile.Stdio, Allowed: []string{"*"}, Revisions: []schema.Revision{schema.Rev20251125}}
	d, err := start(&inproc.Code{Transport: profile.Stdio, Serve: fixture.Notes(true).ServeStdio}, testbin.Settings{Profile: base})
	if err != nil {
		t.Fatal(err)
	}
	for n := range 5000 {
		_, found, err := d.try(t.Context(), []byte{0xff, byte(n), byte(n >> 8)})
		if err != nil || found != nil && found.Key != "handler-exception null tool:get_note" {
			t.Fatalf("got %v, %v", found, err)
		} else if found != nil {
			return
		}
	}
	t.Error("nothing is found")
}
