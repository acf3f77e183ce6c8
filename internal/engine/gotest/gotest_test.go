package gotest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const subjectEnv = "GOTEST_SUBJECT"

// FuzzSubject is run by the tests below. Its server panics at prompts/list, but only with one of its settings.
func FuzzSubject(f *testing.F) {
	if os.Getenv(subjectEnv) == "" {
		f.Skip("only the tests of this package start this")
	}
	serve := func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		var settings struct{ Harmless, Fragile bool }
		inproc.FillSettings(ctx, &settings)
		server := fixture.Server{}
		if settings.Fragile {
			server.Methods = fixture.Methods{"prompts/list": func(*fixture.Request) (string, error) { os.Exit(3); return "", nil }}
		}
		return server.ServeStdio(ctx, in, out)
	}
	base := &profile.Profile{Side: schema.Server, Transport: profile.Stdio}
	Run(f, &inproc.Code{Transport: profile.Stdio, Serve: serve}, testbin.Settings{Profile: base, Baseline: DefaultBaseline})
}

func runSubject(t *testing.T, dir string, args ...string) (output string, failed bool) {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"-test.run=^FuzzSubject$"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), subjectEnv+"=1")
	out, err := cmd.CombinedOutput()
	return string(out), err != nil
}

func TestFuzzingSavesACaseWithItsSettingsThatPlainGoTestThenFails(t *testing.T) {
	dir := t.TempDir()
	out, failed := runSubject(t, dir, "-test.fuzz=^FuzzSubject$", "-test.fuzztime=2m", "-test.fuzzcachedir="+t.TempDir())
	saved, _ := filepath.Glob(filepath.Join(dir, DataDir, "FuzzSubject", "crash-*.txt"))
	if !failed || len(saved) != 1 {
		t.Fatalf("fuzzing saved %q:\n%s", saved, out)
	}
	text, err := os.ReadFile(saved[0])
	if err != nil || !strings.Contains(string(text), "\nsettings {\"Fragile\":true}\n") {
		t.Errorf("the saved case has other settings than the one that it needs (%v):\n%s", err, text)
	}
	if out, failed := runSubject(t, dir); !failed || !strings.Contains(out, filepath.Base(saved[0])) {
		t.Errorf("the saved case does not fail the test:\n%s", out)
	}
	renamed := strings.ReplaceAll(string(text), "Fragile", "Brittle")
	if err := os.WriteFile(saved[0], []byte(renamed), 0o666); err != nil {
		t.Fatal(err)
	}
	if out, failed := runSubject(t, dir); !failed || !strings.Contains(out, `unknown field "Brittle"`) {
		t.Errorf("settings that no longer fit are passed over:\n%s", out)
	}
}
