package process_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

var scripts = map[string]string{"node": "testdata/agents/server.cjs", "python3": "testdata/agents/server.py"}

func script(t *testing.T, args ...string) process.Options {
	t.Helper()
	if _, err := exec.LookPath(args[0]); err != nil || runtime.GOOS == "windows" {
		t.Skipf("needs %s and Unix sockets", args[0])
	}
	t.Parallel()
	return process.Options{Command: child.Command{Args: args}}
}

func (b bench) echo(text string) process.Job {
	return b.job(`send tools/call {"name":"echo","arguments":{"text":"` + text + `"}}`)
}

// reached reports whether the line of a file that holds text has run.
func reached(t *testing.T, f linecov.File, text string) bool {
	t.Helper()
	source, err := os.ReadFile(f.Path)
	line := 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.Contains(line, text) })
	if err != nil || !slices.Contains(f.Lines, line) {
		t.Fatalf("%s has no line of code with %q: %v", f.Path, text, err)
	}
	return slices.Contains(f.Reached, line)
}

func TestAgentsReportEdgesAndLines(t *testing.T) {
	for program, path := range scripts {
		t.Run(program, func(t *testing.T) {
			b := open(t, script(t, program, path))
			edges := func(text string, reuse bool) []uint32 {
				job := b.echo(text)
				job.Cover, job.Reuse = true, reuse
				return b.play(job).Edges
			}
			edges("a", true)
			plain, again := edges("b", true), edges("c", true)
			if len(plain) == 0 || !slices.Equal(plain, again) {
				t.Errorf("the same path gives the edges %v and %v", plain, again)
			}
			if files := b.site.Lines(); len(files) != 1 || reached(t, files[0], "the rare branch") || !reached(t, files[0], `"plain"`) {
				t.Fatalf("after plain calls: %v", files)
			}
			// This process ends by itself, and so reports unasked.
			if rare := edges("rare", false); !reached(t, b.site.Lines()[0], "the rare branch") || slices.Equal(rare, plain) {
				t.Errorf("the rare branch does not show: %v", b.site.Lines())
			}
			if played := b.play(b.echo("a")); played.Covered || len(played.Edges) > 0 {
				t.Error("a job that did not ask for coverage got it")
			}
		})
	}
}

func TestOwnCodeInNode(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	options := script(t, "node", filepath.Join(dir, "node_modules/app/index.mjs"))
	server, err := os.ReadFile(scripts["node"])
	for path, text := range map[string]string{
		"app/index.mjs":   `import "./server.cjs"; import "./built.cjs"; import "chosen"; import "other";`,
		"app/server.cjs":  string(server),
		"app/built.cjs":   "exports.a = 1;\n//# sourceMappingURL=built.map",
		"app/built.map":   `{"version":3,"sources":["source.ts"],"names":[],"mappings":"AAEA"}`,
		"app/source.ts":   "type A = number;\n\nexport const a: A = 1;\n",
		"chosen/index.js": "exports.a = 1;",
		"other/index.js":  "exports.a = 1;",
	} {
		path = filepath.Join(dir, "node_modules", path)
		if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatalf("cannot make %s: %v", path, err)
		}
	}
	options.CoverPackages = []string{"chosen"}
	b := open(t, options)
	if covered, err := b.site.TryAgents(t.Context(), b.profile); !covered {
		t.Fatal(err)
	}
	var names []string
	for _, f := range b.site.Lines() {
		names = append(names, strings.TrimPrefix(f.Path, dir+"/node_modules/"))
		if strings.HasSuffix(f.Path, ".ts") && !reached(t, f, "export const") {
			t.Errorf("the source map is not followed: %v", f)
		}
	}
	if want := []string{"app/index.mjs", "app/server.cjs", "app/source.ts", "chosen/index.js"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestAgentThatCannotLoad(t *testing.T) {
	b := open(t, script(t, "python3", "-I", scripts["python3"]))
	if covered, err := b.site.TryAgents(t.Context(), b.profile); covered || err == nil {
		t.Errorf("covered is %v, and the error %v", covered, err)
	}
	job := b.echo("a")
	job.Cover = true
	if played := b.play(job); played.Covered || len(played.Kinds) == 0 {
		t.Errorf("it does not go on by kinds of response: %+v", played.Result)
	}
}

func TestFaultThatNeedsTheAgentIsLeftOut(t *testing.T) {
	b := open(t, script(t, "node", scripts["node"]))
	said := ""
	triager := &triage.Triager{Runner: b.runner, Say: func(format string, _ ...any) { said += format }}
	base := b.site.Base()
	base.Revisions = b.profile.Revisions
	if err := triager.Learn(t.Context(), base); err != nil {
		t.Fatal(err)
	}
	job := b.echo("agent")
	job.Cover = true
	played := b.play(job)
	if rulesOf(played.Findings) != "crash" {
		t.Fatalf("got %v", played.Findings)
	}
	suspect := triage.Suspect{Case: played.Case, Finding: played.Findings[0], Covered: played.Covered}
	triager.Submit(suspect)
	if found, err := triager.Next(t.Context(), 0); found != nil || err != nil || !strings.Contains(said, "only while coverage is measured") {
		t.Errorf("found %v, with the error %v, and said %q", found, err, said)
	}
}

func TestSpinningIsToldFromWaiting(t *testing.T) {
	for _, test := range []struct{ program, text, top string }{
		{"node", "spin", "spin"}, {"node", "wait", ""}, {"python3", "spin", "spin"}, {"python3", "wait", "echo"},
	} {
		t.Run(test.program+" "+test.text, func(t *testing.T) {
			b := open(t, script(t, test.program, scripts[test.program]))
			job := b.echo(test.text).Job
			job.Patient = false
			_, activity, err := b.runner.Watch(t.Context(), b.profile, job)
			top := ""
			if len(activity.Stack) > 0 {
				top = activity.Stack[0].Func
			}
			if err != nil || activity.Spins != (test.text == "spin") || activity.Waits == activity.Spins || top != test.top {
				t.Errorf("got %+v, %v", activity, err)
			}
		})
	}
}
