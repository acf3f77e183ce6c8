// Package libfuzzer runs a target under libFuzzer, which has no test to lend a
// bubble and no child process to spare.
package libfuzzer

import (
	"context"
	"os"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A Driver passes inputs to one long-lived test.
type Driver struct {
	inputs chan []byte
	done   chan struct{}
}

// Start learns the target.
func Start(target *inproc.Target, settings testbin.Settings) *Driver {
	d := &Driver{make(chan []byte), make(chan struct{})}
	os.Args = os.Args[:1]
	all := func(string, string) (bool, error) { return true, nil }
	go testing.Main(all, []testing.InternalTest{{Name: "LibFuzzer", F: func(t *testing.T) {
		stage := &inproc.Stage{Target: target, T: t}
		p, _, err := trial.Learn(context.Background(), stage, settings.Profile)
		if err != nil {
			panic(err)
		}
		for data := range d.inputs {
			result, err := stage.Run(context.Background(), p, trial.Job{Case: trial.Trim(script.Decode(data, p.Side)), Mutated: true})
			if err != nil {
				panic(err)
			}
			for _, f := range result.Findings {
				if f = (baseline.Policy{Strict: settings.Strict}).Apply(f, p); f.Failing {
					console.PrintFinding(os.Stderr, f, false)
					panic(f.Key)
				}
			}
			d.done <- struct{}{}
		}
	}}}, nil, nil)
	return d
}

// Run plays one input.
func (d *Driver) Run(data []byte) int {
	d.inputs <- data
	<-d.done
	return 0
}
