package matrix_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/matrix"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixtureproc"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
)

func TestMain(m *testing.M) {
	fixtureproc.Main()
	m.Run()
}

func read(t *testing.T, dir, text string) (*matrix.Plan, error) {
	path := filepath.Join(dir, "matrix.txt")
	text = strings.ReplaceAll(text, "FIXTURE", "'"+strings.Join(fixtureproc.Command(), "' '")+"'")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return matrix.Read(path)
}

// The shipped cases have deadlines that a loaded machine can miss, so these are the same faults without.
var faults = map[string]string{
	"both":       `reply tools/call set=error={"code":-32603,"message":"failed"}`,
	"disconnect": "call tools/call hold timeout=6s\ncut how=half",
	"cleanup":    "call tools/call hold timeout=6s\ncancel\ncut how=delete",
	"malformed":  "reply tools/call drop=jsonrpc",
	"hang-up":    "send tools/call hold {\"name\":\"$slow-tool\"}\ncut how=close",
	"junk":       "send tools/call\nraw \"{x}\"",
}

func run(t *testing.T, fault, targets string) *matrix.Matrix {
	t.Helper()
	dir, side := t.TempDir(), "client"
	if strings.Contains(targets, "FIXTURE server") {
		side = "server"
	}
	text := "-- case --\nformat 1\ntarget " + side + "\nrevision 2025-11-25\n-- steps --\n" + faults[fault]
	if err := os.WriteFile(filepath.Join(dir, "fault.txt"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err := read(t, dir, "repeat 1\ncases fault.txt\n"+targets)
	if err != nil {
		t.Fatal(err)
	}
	m, err := plan.Run(t.Context(), matrix.Options{Jobs: 3, Policy: func(string) baseline.Policy { return baseline.Policy{} }, Done: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Each fixture behaves as a system is published to, beside a correct one.
func TestPublishedBehaviours(t *testing.T) {
	const gateway = "--proxy stdio --url http://127.0.0.1:{port}/mcp -- FIXTURE proxy FAULT stdio {port}"
	for _, test := range []struct{ system, fault, line, faulty, got, correct string }{
		{"Python 2.2.0", "disconnect", "--client http -- FIXTURE client FAULT http", "stays-down", "error, restart", "error, same session"},
		{"rmcp", "both", "--client http -- FIXTURE client FAULT http", "result-wins", "result, same session", "error, same session"},
		{"sparfenyuk", "disconnect", "--proxy http -- FIXTURE proxy FAULT http", "exits", "error, restart", "error, same session"},
		{"tbxark", "disconnect", gateway, "restarts", "error, same session", "error, restart"},
		{"a server that quits", "junk", "-- FIXTURE server FAULT", "quit-on-junk", "result, restart", "result, same session"},
	} {
		t.Run(test.system, func(t *testing.T) {
			t.Parallel()
			line := func(fault string) string {
				return "target " + fault + " " + strings.Replace(test.line, "FAULT", fault, 1) + "\n"
			}
			row := run(t, test.fault, line(test.faulty)+line("none")).Tables[0].Rows[0]
			if row.Cells[0].String() != test.got || row.Cells[1].String() != test.correct || !row.Disagree {
				t.Errorf("got %+v", row)
			}
		})
	}
}

// The C# client is published to take seconds. A loaded machine can only add to the time.
func TestSlowCleanup(t *testing.T) {
	t.Parallel()
	got := run(t, "cleanup", "target slow --client stdio -- FIXTURE client slow-close stdio").Tables[0].Rows[0].Cells[0].Runs[0]
	if got.Call != "cancelled" || got.CleanupMs == nil || *got.CleanupMs < 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestCrashFails(t *testing.T) {
	t.Parallel()
	m := run(t, "malformed", "target a --client http -- FIXTURE client panic http")
	if cell := m.Tables[0].Rows[0].Cells[0]; cell.String() != "error, restart !" || !m.Failing() {
		t.Errorf("got %v", cell)
	}
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	const server = " --url http://127.0.0.1:{port}/mcp -- FIXTURE server none http {port}\n"
	m, dir := run(t, "hang-up", "target '<b>|\x1b[31m'"+server+"target b"+server), t.TempDir()
	if row := m.Tables[0].Rows[0]; row.Disagree || row.Cells[1].String() != "no answer, same session" || m.Failing() {
		t.Errorf("got %+v", row)
	}
	var terminal strings.Builder
	if m.Print(&terminal, false); !strings.Contains(terminal.String(), `<b>|\x1b[31m`) {
		t.Errorf("terminal: %q", terminal.String())
	}
	if err := m.Write(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"matrix.md": `| \<b\>\|\\x1b\[31m | b |`, "matrix.html": `>&lt;b&gt;|\x1b[31m<`} {
		if data, _ := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %s:\n%s", name, want, data)
		}
	}
	var back matrix.Matrix
	data, _ := os.ReadFile(filepath.Join(dir, "matrix.json"))
	if err := json.Unmarshal(data, &back); err != nil || !reflect.DeepEqual(back.Tables, m.Tables) {
		t.Errorf("%v: %s", err, data)
	}
}

// This is format 1, which later releases must still read.
const sample = `# a comment
format 1
repeat 2
cases fault-none fault-session-loss-*
target C# --env "A=b c" -- \
    C:\bin\server '--name=x y' # another
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":    sample,
		"Windows":  "\uFEFF" + strings.ReplaceAll(sample, "\n", " \t\r\n"),
		"spacious": "\n\n" + strings.ReplaceAll(sample, "\nrepeat ", "\n\n\trepeat\u00a0 "),
		"comments": strings.NewReplacer("format 1", "# target old -- \\", "repeat 2", "repeat 2 # not 3 \\").Replace(sample),
		"capitals": strings.NewReplacer("cases", "Cases", "target", "TARGET", "fault-none", "Fault-None").Replace(sample),
	} {
		p, err := read(t, t.TempDir(), text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := []any{p.Repeat, len(p.Cases), p.Targets[0].Name, p.Targets[0].Command.Env, p.Targets[0].Command.Args}
		if want := []any{2, 6, "C#", []string{"A=b c"}, []string{`C:\bin\server`, "--name=x y"}}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, test := range []struct{ old, with, want string }{
		{"format 1", "format 2", "matrix.txt:2: format 2 is newer"},
		{"repeat 2", "repeat two", "matrix.txt:3: repeat wants a whole number"},
		{"fault-none", "fault-nothing", "matrix.txt:4: fault-nothing is no case"},
		{"cases", "case", "matrix.txt:4: want format, repeat, cases or target"},
		{`c"`, "c", `matrix.txt:5: " is not closed`},
		{"--env", "--envy", "matrix.txt:5: unknown flag: --envy"},
		{" -- ", " --url http://example.invalid/ -- ", "matrix.txt:5: example.invalid is not a loopback host"},
		{"cases", "# cases", "want at least one line of cases"},
	} {
		if _, err := read(t, t.TempDir(), strings.Replace(sample, test.old, test.with, 1)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestShippedFileReads(t *testing.T) {
	if _, err := os.Stat("../../targets"); err != nil {
		t.Skip("a module zip leaves out the targets")
	}
	if p, err := matrix.Read("../../targets/matrix.txt"); err != nil || len(p.Cases) != 2*17 {
		t.Errorf("%v, %+v", err, p)
	}
}
