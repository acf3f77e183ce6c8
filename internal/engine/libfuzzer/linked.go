//go:build libfuzzer

package libfuzzer

// #include <stdlib.h>
import "C"

import (
	"os"
	"runtime"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// linked says that libFuzzer is this binary's main function.
const linked = true

// childFlags leave a child's signals to Go and its time to the watchdog, and keep it from saving inputs.
var childFlags = []string{
	"-timeout=0", "-detect_leaks=0", "-exact_artifact_path=" + os.DevNull,
	"-handle_abrt=0", "-handle_segv=0", "-handle_bus=0", "-handle_fpe=0", "-handle_ill=0",
}

// newRunner does not return in a child, which libFuzzer has called with the empty input that it always starts with.
func newRunner(target *inproc.Code, settings testbin.Settings) (trial.Runner, error) {
	runtime.GOMAXPROCS(1) // fastest for a chain of handoffs between goroutines
	if !testbin.IsChild() {
		binary, err := os.Executable()
		return &testbin.Runner{Binary: binary, Func: "LibFuzzer", Args: childFlags, Env: testbin.WorkerEnv()}, err
	}
	counters.Take() // what the program's start ran is no input's doing
	err := testbin.Serve(&inproc.Executor{Target: target, T: endlessTest()}, settings)
	if err == nil {
		os.Exit(0)
	}
	return nil, err
}

func feed(reached []byte) { counters.Feed(reached) }

// abort has libFuzzer save the input. A panic would print a stack of its own, and ClusterFuzz reads the last one.
func abort(finding.Key) { C.abort() }
