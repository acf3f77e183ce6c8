package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bugByID(id string) bug {
	return bugs[slices.IndexFunc(bugs, func(b bug) bool { return b.id == id })]
}

func parseCase(t *testing.T, side, steps string) *testcase.Case {
	t.Helper()
	c, err := testcase.Parse("case", []byte("-- case --\nformat 1\ntarget "+side+"\nrevision 2025-11-25\n-- steps --\n"+steps))
	must(t, err)
	return c
}

// The findings are those that -parts references stored.
func TestEachMatcherAcceptsItsOwnBugAlone(t *testing.T) {
	var recorded map[string][]finding.Finding
	must(t, readJSON(filepath.Join(referenceDir, referenceFile), &recorded))
	for _, b := range bugs {
		c, err := testcase.ReadFile(referenceCase(referenceDir, b))
		must(t, err)
		accepted := 0
		for _, f := range recorded[b.id] {
			if !b.matches(evidence{f, c}) {
				continue
			}
			accepted++
			for _, other := range bugs {
				if other.id != b.id && other.matches(evidence{f, c}) {
					t.Errorf("%s accepts %q, which is %s", other.id, f.Key, b.id)
				}
			}
		}
		if accepted == 0 {
			t.Errorf("%s accepts no finding of its reference case: %v", b.id, recorded[b.id])
		}
	}
}

func TestMatchersRefuseOtherFaultsOfTheSameRule(t *testing.T) {
	for _, test := range []struct{ id, side, key, steps string }{
		{"G03", "server", "exchange-hang cancelled", "send tools/call hold id=0\ncancel"},
		{"G04", "server", "request-answered batch", "send ping batch repeat=2"},
		{"G05", "server", "same-meaning enc:trailing", "send ping enc=trailing"},
		{"G08", "server", "goroutine-leak mcp.(*streamableServerConn).Read", "send initialize"},
		{"G10", "server", "session-closed bad-envelope", "reply * id=null error=-32700"},
		{"G19", "client", "both-reply-types sse:bom", "reply tools/call sse=bom"},
		{"G20", "client", "session-closed status:4xx", "reply tools/call status=400"},
		{"G21", "client", "endless-traffic paging", `reply tools/list forever set=result/nextCursor="a"`},
		{"G23", "client", "call-hang awaiting-DELETE close", "reply DELETE never"},
		{"G24", "client", "session-closed cut:close", "reply tools/call as=sse cut=30"},
		{"M03", "server", "request-answered tools/call", `send tools/call repeat=12 {"name":"sample"}`},
		{"M09", "server", "unknown-session POST", "send ping header=Mcp-Session-Id:unknown"},
		{"M16", "client", "request-answered", "send ping id=0"},
	} {
		b, key := bugByID(test.id), finding.Key(test.key)
		f := finding.Finding{Rule: key.Rule(), Key: key, Level: finding.Hang, Target: b.targets[0]}
		if b.matches(evidence{f, parseCase(t, test.side, test.steps)}) {
			t.Errorf("%s accepts %q", b.id, key)
		}
	}
}

func TestTimeToIsTheMedianWithMissesAsNever(t *testing.T) {
	for _, test := range []struct {
		times []float64
		want  float64
	}{
		{[]float64{9, 1, 4}, 4}, {[]float64{9, never, 4}, 9}, {[]float64{never, never, 4}, never},
		{[]float64{2, never}, never}, {nil, never},
	} {
		trials := make([]trial, len(test.times))
		for i, seconds := range test.times {
			if seconds != never {
				trials[i].Found = map[string]hit{bugs[0].id: {Seconds: seconds}}
			}
		}
		if got, _ := timeTo(bugs[0], trials); got != test.want {
			t.Errorf("timeTo(%v) = %v, want %v", test.times, got, test.want)
		}
	}
}

// M13 has no fixed release, so scoring it starts no command.
func TestRescoringFindsASharedFaultAndKeepsOtherResults(t *testing.T) {
	b := &bench{tool: &tool{root: filepath.Join("..", "..")}}
	var err error
	b.options, err = parseFlags([]string{"-quick", "-rescore"}, t.TempDir())
	must(t, err)
	dir, key := filepath.Join(b.out, mcpGo43.name, "1"), finding.NewKey("call-waits", "ended")
	c := parseCase(t, "client", "call tools/call hold\ncut how=stream")
	c.Comment = "key: " + string(key)
	must(t, atomicfile.Write(filepath.Join(dir, "cases", "FuzzHTTPClient", "a.txt"), c.Text()))
	must(t, atomicfile.Write(filepath.Join(dir, "cases", "FuzzSSEClient", "b.txt"), c.Text()))
	must(t, writeJSON(filepath.Join(dir, trialFile), trial{Seconds: 20, Jobs: 2, Memory: memory{Worker: 70e6, Total: 90e6}}))
	must(t, writeJSON(filepath.Join(dir, "report.json"), report.Report{Findings: []finding.Finding{{
		Rule: key.Rule(), Key: key, Level: finding.Warning, Target: "FuzzHTTPClient", Also: []string{"FuzzSSEClient"},
		Case: "moved/a.txt", Seconds: 2.5,
	}}}))
	must(t, b.publish(func(all *results) { all.Campaigns[leaky.name] = []trial{{Seconds: 5, Memory: memory{Worker: 123e6}}} }))

	must(t, b.measureBugs(t.Context()))

	page, err := os.ReadFile(filepath.Join(b.docs, pageFile))
	must(t, err)
	for _, want := range []string{
		"**1 of 28 bugs found, 0 of them at a failing level.**", "mcp-go-v0.43.0: 2.5 s (1/1) | warning |",
		"| mcp-go-v0.43.0 | 1 | 20s | 2 |", "| 70 MB | 90 MB |", "| leaky | 5s | 123 MB |",
	} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	svg, err := os.ReadFile(filepath.Join(b.docs, plotFile))
	must(t, err)
	var picture struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	if must(t, xml.Unmarshal(svg, &picture)); len(picture.Lines) != 1 {
		t.Errorf("the plot has %d curves, want that of the bugs alone", len(picture.Lines))
	}
}

func TestMemoryIsThatOfDescendantsLessBuilds(t *testing.T) {
	proc := t.TempDir()
	worker := strings.Join(testbin.WorkerEnv(), "\x00")
	environs := map[string]string{"3": "GOMAXPROCS=1", "4": "HOME=/\x00" + worker, "5": worker}
	process := func(pid, args, children string, now, peak int) {
		for name, text := range map[string]string{
			"cmdline": strings.ReplaceAll(args, " ", "\x00"), "task/" + pid + "/children": children,
			"environ": environs[pid],
			"status":  fmt.Sprintf("VmHWM:\t%d kB\nVmRSS:\t%d kB\n", peak, now),
		} {
			must(t, atomicfile.Write(filepath.Join(proc, pid, name), []byte(text)))
		}
	}
	process("1", "mcpfuzz run", "2 3 9 ", 1, 500)
	process("2", "/bin/go test -c", "", 1000, 1000)
	process("3", "a.test", "4 ", 10, 300)
	process("4", "a.test", "", 100, 200)
	process("5", "b.test", "", 900, 900)
	if got, want := sampleMemory(proc, 1), (memory{Worker: 200 << 10, Total: 111 << 10}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, args := range [][]string{
		{"-parts", "bug"}, {"-trials", "0"}, {"-only", "("}, {"-only", "v9"}, {"extra"}, {"-public-time", "0s"},
	} {
		if _, err := parseFlags(args, t.TempDir()); err == nil {
			t.Errorf("%q is accepted", args)
		}
	}
}

// The names are printed on the page, so they must follow an upgrade.
func TestNewestReleasesAreThoseOfTheModule(t *testing.T) {
	module, err := os.ReadFile(filepath.Join("..", "go.mod"))
	must(t, err)
	for _, r := range newest {
		if want := "/" + strings.Replace(r.name, "-v", " v", 1) + "\n"; !strings.Contains(string(module), want) {
			t.Errorf("go.mod lacks %q", want)
		}
	}
}
