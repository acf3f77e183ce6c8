//go:build !libfuzzer

package libfuzzer

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const linked = false

// newRunner uses no child, since nothing says how this program would get to the target again.
func newRunner(target *inproc.Code, settings testbin.Settings) (trial.Runner, error) {
	return ownProcess{&inproc.Executor{Target: target, T: endlessTest()}, settings}, nil
}

// ownProcess is in a scratch folder only during a job, since the program has paths of its own and never says when it is done.
type ownProcess struct {
	*inproc.Executor
	settings testbin.Settings
}

func (r ownProcess) Run(ctx context.Context, p *profile.Profile, job trial.Job) (trial.Result, error) {
	_, leave, err := r.settings.EnterScratch()
	if err != nil {
		return trial.Result{}, err
	}
	defer leave()
	return r.Executor.Run(ctx, p, job)
}

func feed([]byte) {}

func abort(key finding.Key) { panic("mcpfuzz: " + string(key)) }
