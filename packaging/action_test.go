//go:build packages && linux

package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A job runs the action's scripts as GitHub's runner does.
type job struct {
	*testing.T
	dir, temp string
}

func (j job) step(name string, status int, args, time string) (log, outputs string) {
	j.Helper()
	root, file := must(filepath.Abs("..")), filepath.Join(j.TempDir(), "outputs")
	cmd := exec.Command("bash", filepath.Join(root, "packaging/action", name))
	cmd.Dir, cmd.Env = j.dir, append(os.Environ(), "GITHUB_ACTION_PATH="+root, "RUNNER_TEMP="+j.temp, "GITHUB_OUTPUT="+file,
		"GOFLAGS=-mod=vendor", "MCPFUZZ_ACTION_ARGS="+args, "MCPFUZZ_ACTION_TIME="+time)
	log = run(j.T, status, cmd)
	written, _ := os.ReadFile(file) // not every step has outputs
	return log, string(written)
}

func TestAction(t *testing.T) {
	j := job{t, t.TempDir(), t.TempDir()}
	if _, outputs := j.step("find", 0, "", ""); !strings.HasPrefix(outputs, "out="+j.dir+"/mcpfuzz-out\ngo=/") {
		t.Errorf("got %q", outputs)
	}
	j.step("build", 0, "", "")
	if log, outputs := j.step("run", 2, "\n", ""); !strings.Contains(log, "no target") || outputs != "status=2\n" {
		t.Errorf("got %q and %q", log, outputs)
	}
	for args, want := range map[string]string{"-- node 'a": "not closed", "--out=x .": "leave --out out"} {
		if log, outputs := j.step("run", 2, args, ""); !strings.Contains(log, want) || outputs != "" {
			t.Errorf("%s: got %q and %q", args, log, outputs)
		}
	}

	const standIn = "#!/bin/sh\nprintf '[%s]' \"$@\"; echo; mkdir -p mcpfuzz-out/corpus; touch mcpfuzz-out/corpus/a.txt; exit 1\n"
	if err := os.WriteFile(filepath.Join(j.temp, "mcpfuzz-action/mcpfuzz"), []byte(standIn), 0o777); err != nil {
		t.Fatal(err)
	}
	log, outputs := j.step("run", 1, "--tools * --name \"a b\"\r\n-- s --out '' $(id) `id`; $HOME\n", "1m; id")
	lines := strings.Split(log, "\n")
	if want := "[run][--time=1m; id][--tools][*][--name][a b][--][s][--out][][$(id)][`id`;][$HOME]"; lines[1] != want {
		t.Errorf("got  %s\nwant %s", lines[1], want)
	}
	token := regexp.MustCompile(`^::stop-commands::(\w{32})$`).FindStringSubmatch(lines[0])
	if token == nil || lines[2] != "::"+token[1]+"::" {
		t.Errorf("the target's words can command the runner:\n%s", log)
	}
	if outputs != "status=1\ncorpus=true\n" {
		t.Errorf("got %q", outputs)
	}
}
