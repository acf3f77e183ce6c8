// Package libfuzzer runs a target under libFuzzer, which stops at the first crash
// and has no test to lend a bubble.
//
// The target runs in a child copy of the binary, whose counters are copied into the
// parent's after each input. So a known crash, a leak or a frozen clock costs one
// child, and a finding is confirmed and shrunk before libFuzzer hears of it. In any
// other binary, such as OSS-Fuzz's coverage runner, the target runs in this process.
package libfuzzer

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Driver plays libFuzzer's inputs against one target.
type Driver struct {
	mu      sync.Mutex
	triager *triage.Triager
	inputs  *pass.Inputs
	// costBudget is nil unless libFuzzer is mutating. A merge or a rerun must play every input.
	costBudget *trial.CostBudget
	// passed holds the known crashes that have been mentioned.
	passed map[finding.Key]bool
}

// shared is the driver of a binary that has one target, however often that is made anew.
var shared *Driver

// measuring reports whether this is OSS-Fuzz's coverage runner, which must get to the end of its corpus.
func measuring() bool { return testing.Testing() && os.Getenv("FUZZ_CORPUS_DIR") != "" }

// Start learns the target. It panics if that fails.
func Start(target *inproc.Code, settings testbin.Settings) *Driver {
	if shared != nil {
		return shared
	}
	d, err := start(target, settings)
	if err != nil {
		panic("mcpfuzz: " + err.Error())
	}
	if linked || measuring() {
		shared = d
	}
	return d
}

func start(target *inproc.Code, settings testbin.Settings) (*Driver, error) {
	runner, err := newRunner(target, settings)
	if err != nil {
		return nil, err
	}
	notes, err := readNotes(settings.Baseline)
	if err != nil {
		return nil, err
	}
	d := &Driver{passed: map[finding.Key]bool{}, triager: &triage.Triager{
		Runner: runner, Target: notes.Target, Say: say,
		Policy: baseline.Policy{Accepted: notes.Accepted, Strict: settings.Strict || os.Getenv("MCPFUZZ_STRICT") != ""},
	}}
	if linked && mutating(os.Args[1:]) {
		d.costBudget = &trial.CostBudget{}
	}
	base := settings.Profile.Clone()
	base.Constants = notes.Constants
	if err := d.triager.Learn(context.Background(), base); err != nil {
		return nil, err
	}
	d.inputs = pass.NewInputs(d.triager.Profile())
	for _, tool := range d.triager.Profile().Callable() {
		if tool.Recipe == nil && d.costBudget != nil {
			say("no call of %s has succeeded so far; fuzz.Examples can give it values that work", textsafe.Line(tool.Name))
		}
	}
	return d, nil
}

func say(format string, args ...any) {
	_, _ = fmt.Fprintf(os.Stderr, "mcpfuzz: %s\n", fmt.Sprintf(format, args...))
}

// mutating reports whether libFuzzer's arguments ask it to fuzz, and not to go through given inputs.
func mutating(args []string) bool {
	for _, arg := range args {
		merges := strings.Contains(arg, "merge") && strings.HasPrefix(arg, "-")
		if info, err := os.Stat(arg); err == nil && !info.IsDir() || merges || arg == "-runs=0" {
			return false
		}
	}
	return true
}

// Run plays one input. It ends the process if a finding holds up that is not a known one.
func (d *Driver) Run(data []byte) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	reached, found, err := d.try(context.Background(), data)
	switch {
	case err != nil:
		panic("mcpfuzz: " + err.Error())
	case found != nil:
		_, _ = os.Stderr.WriteString(describe(*found))
		abort(found.Key)
	}
	feed(reached)
	return 0
}

// shrinkEffort keeps the examination of a finding well within ClusterFuzz's limit for one input.
const shrinkEffort = 4 * time.Second

// try returns the counters of an input, and the finding that should stop the fuzzer.
func (d *Driver) try(ctx context.Context, data []byte) (reached []byte, _ *triage.Confirmed, _ error) {
	c, costBudget := d.inputs.Case(data), d.costBudget
	if costBudget == nil {
		costBudget = &trial.CostBudget{}
	}
	class, ok := costBudget.Admit(c)
	if !ok {
		return nil, nil, nil
	}
	// The other sessions seldom show anything. Which inputs get them must not change from run to run.
	began := time.Now()
	result, err := d.triager.Run(ctx, trial.Job{Case: c, Mutated: true, Quick: crc32.ChecksumIEEE(data)%8 != 0})
	if costBudget.Spend(class, time.Since(began)); err != nil || measuring() {
		return nil, nil, err
	}
	for _, f := range result.Findings {
		if d.stops(f) {
			d.triager.Submit(triage.Suspect{Case: c, Finding: f, Mutated: true})
		}
	}
	for _, failing := d.triager.Waiting(); failing; _, failing = d.triager.Waiting() {
		if found, err := d.triager.Next(ctx, shrinkEffort); err != nil || found != nil && d.stops(found.Finding) {
			return nil, found, err
		}
	}
	return result.Counters, nil, nil
}

// stops is the policy's verdict, but for a crash that the SDK's newest release is known
// to have. Nobody here can mend that one, and it would block the fuzzer for good.
func (d *Driver) stops(f finding.Finding) bool {
	policy, target := d.triager.Policy, d.triager.Profile()
	f = policy.Apply(baseline.OwnedByList(finding.WithSourceLine(f), target), target)
	if !f.Failing || f.Owner != finding.OwnerSDK || policy.Strict || !baseline.Unfixed(f, target) {
		return f.Failing
	}
	if !d.passed[f.Key] {
		d.passed[f.Key] = true
		say("going on past a known crash of %s", textsafe.Line(f.Cause))
	}
	return false
}
