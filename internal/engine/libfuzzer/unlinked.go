//go:build !libfuzzer

package libfuzzer

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const linked = false

// newRunner uses no child, since nothing says how this program would get to the target again.
func newRunner(target *inproc.Code, _ testbin.Settings) (trial.Runner, error) {
	return &inproc.Executor{Target: target, T: endlessTest()}, nil
}

func feed([]byte) {}

func abort(key finding.Key) { panic("mcpfuzz: " + string(key)) }
