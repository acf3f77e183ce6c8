package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Trial is what came of starting a target that Init wrote.
type Trial struct {
	// Name is that of the fuzz function, or of the target in mcpfuzz.toml.
	Name string
	// Tools counts those that a server lists, and ReadOnly those of them that are called without being allowed.
	Tools, ReadOnly int
	// Problem is empty if it got through a handshake. Otherwise Advice says what to fill in.
	Problem, Advice string
}

func newTrial(name string, tools []*profile.Tool, err error) Trial {
	listed := profile.Profile{Catalog: profile.Catalog{Tools: tools}}
	t := Trial{Name: name, Tools: len(tools), ReadOnly: len(listed.Callable())}
	if err != nil {
		t.Problem = strings.TrimSpace(err.Error())
	}
	return t
}

func firstProblem(trials []Trial) string {
	if i := slices.IndexFunc(trials, func(t Trial) bool { return t.Problem != "" }); i >= 0 {
		return trials[i].Problem
	}
	return ""
}

// handshake opens a session and returns the tools that are listed in it. It calls none of them.
func handshake(ctx context.Context, runner trial.Runner, base *profile.Profile) (tools []*profile.Tool, first error) {
	for _, rev := range []schema.Revision{schema.Rev20251125, schema.Rev20260728} {
		c := &testcase.Case{Target: base.Side, Revision: rev}
		job := trial.Job{Case: c, Explore: true, Quick: true, Patient: true, Untried: true, RealClock: true, Trace: true}
		result, err := runner.Run(ctx, base, job)
		if err != nil || result.Revision != "" {
			return result.Catalog.Tools, err
		}
		problem, ended := noHandshake(result)
		if first == nil {
			first = problem
		}
		if ended {
			break
		}
	}
	return nil, first
}

// noHandshake explains a session that failed, in the target's own words where it had any.
func noHandshake(result trial.Result) (problem error, ended bool) {
	const mostLines = 12
	var lines []string
	for _, line := range result.Dialogue {
		if line.From == "target" && len(lines) < mostLines {
			lines = append(lines, textsafe.Line(line.Text))
		}
	}
	i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash })
	if i < 0 {
		return errors.New(strings.Join(append([]string{textsafe.Line(result.Problem)}, lines...), "\n")), false
	}
	crash := result.Findings[i]
	lines = append([]string{textsafe.Line(crash.Title), textsafe.Block(crash.Detail)}, lines...)
	for _, frame := range crash.Stack[:min(len(crash.Stack), 1)] {
		lines = append(lines, fmt.Sprintf("at %s  %s:%d", textsafe.Line(frame.Func), textsafe.Line(frame.File), frame.Line))
	}
	return errors.New(strings.Join(lines, "\n")), true
}

// tryFunctions starts the fuzz functions of a test binary in dir. Each has a copy of seed to work in.
func tryFunctions(ctx context.Context, binary, dir, seed string, funcs []string) (trials []Trial) {
	for _, name := range funcs {
		tools, err := tryFunction(ctx, &testbin.Runner{Binary: binary, Dir: dir, Func: name}, seed)
		if trials = append(trials, newTrial(name, tools, err)); err != nil {
			break // the others build the same thing
		}
	}
	return trials
}

func tryFunction(ctx context.Context, runner *testbin.Runner, seed string) (tools []*profile.Tool, err error) {
	defer runner.Close()
	if runner.Scratch, err = scratch.ReadSeed(seed); err != nil {
		return nil, err
	}
	settings, err := runner.Settings(ctx)
	if err != nil {
		return nil, err
	}
	return handshake(ctx, runner, settings.Profile)
}

// trial describes an attempt. fields says where its settings are, and seedField which of them names the folder to copy.
func (a attempt) trial(name string, u usage, fields, seedField string) Trial {
	t := newTrial(name, a.tools, a.err)
	if a.err == nil {
		return t
	}
	lines := []string{"Fill in " + fields + "."}
	if missesFile.MatchString(t.Problem) {
		lines = append(lines, "It misses a file, since it runs in an empty folder. Put a test copy of that file in testdata/files, "+
			"beside what init wrote,\nand set "+seedField+` to "testdata/files".`)
	}
	const most = 15
	var flags []string
	for _, f := range u.flags {
		if line := strings.TrimRight("  --"+f.name+"  "+textsafe.Line(f.help), " "); len(flags) < most && !slices.Contains(flags, line) {
			flags = append(flags, line)
		}
	}
	if len(flags) > 0 {
		lines = append(append(lines, "Its source has these flags:"), flags...)
	}
	env := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(u.env))), func(name string) bool { return name == "" })
	if len(env) > 0 {
		lines = append(lines, "It reads these variables: "+strings.Join(env[:min(len(env), 2*most)], ", "))
	}
	t.Advice = strings.Join(lines, "\n")
	return t
}
