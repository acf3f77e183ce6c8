package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	// Many scripts spend their time waiting for a target's deadline, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.NumCPU()+2))
	testscript.Main(m, map[string]func(){"mcpfuzz": main})
}

// TestScripts runs testdata/script. A script has $REPO, the go command's
// environment, and "status N ARGS...", which runs mcpfuzz and checks its exit status.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOFLAGS", "GOSUMDB", "GOTOOLCHAIN"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(string(values), "\n")[:len(names)] {
				env.Setenv(names[i], value)
			}
			env.Setenv("REPO", repo)
			env.Setenv("MCP_SPEC_DIR", os.Getenv("MCP_SPEC_DIR"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "listen": listen, "call": call, "tidy": tidy},
	})
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: status N ARGS...")
	}
	got, err := 0, ts.Exec("mcpfuzz", args[1:]...)
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	// A short run that is not about speed may get through too few cases on a busy machine.
	allowed := args[0] == "0-or-too-slow" && (got == 0 || got == 2 && strings.Contains(ts.ReadFile("stderr"), "too little was tested"))
	if strconv.Itoa(got) != args[0] && !allowed {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
