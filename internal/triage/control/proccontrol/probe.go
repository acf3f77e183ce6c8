package proccontrol

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A report is one line from a probe: some code of a package has run in one of the target's processes.
type report struct {
	// Runtime is the executable of Node or Python.
	Runtime string
	// Package and Version name the package, and Root is its folder.
	Package, Version, Root string
	// Ran is a function in Node, and the module of a coroutine in Python.
	Ran string
	// Beside holds the folders of the other npm packages that a control needs, by name.
	Beside map[string]string
	// Paths is Python's sys.path.
	Paths []string
}

// reportEnv names the file that the probes append to.
const reportEnv = "MCPFUZZ_PROBE"

// probe plays a plain session on the target, with a probe in each Node and Python process that its command
// starts. That tells what really runs, whatever shims and wrappers are in between.
func probe(ctx context.Context, site *process.Site, target *profile.Profile) ([]report, error) {
	dir, err := os.MkdirTemp("", "mcpfuzz-probe-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := errors.Join(unpack("node", dir), unpack("python/probe", dir)); err != nil {
		return nil, err
	}
	t, log := site.Options, filepath.Join(dir, "reports.jsonl")
	t.Command.Writable = append(slices.Clip(t.Command.Writable), dir)
	env := slices.Concat(os.Environ(), t.Command.Env)
	t.Command.Env = append(slices.Clip(t.Command.Env),
		reportEnv+"="+log,
		"NODE_OPTIONS=--require "+strconv.Quote(filepath.Join(dir, "probe.cjs"))+" "+lookUp(env, "NODE_OPTIONS"),
		"PYTHONPATH="+strings.TrimSuffix(dir+listSeparator+lookUp(env, "PYTHONPATH"), listSeparator))
	site.Close() // it may have a server on the port that the probe's needs, and starts another when it has to
	if err := playPlainly(ctx, t, target); err != nil {
		return nil, err
	}
	lines, _ := os.ReadFile(log) // there is none if nothing was reported
	var reports []report
	for line := range bytes.Lines(lines) {
		var r report
		if json.Unmarshal(line, &r) == nil {
			reports = append(reports, r)
		}
	}
	return reports, nil
}

const listSeparator = string(os.PathListSeparator)

// lookUp returns the last value of a variable.
func lookUp(env []string, name string) string {
	for _, setting := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// playPlainly has the target handle a request. The wait lets a probe report before its process is ended.
func playPlainly(ctx context.Context, t process.Options, target *profile.Profile) error {
	if t.Upstream != "" || t.URL == "" {
		t.Transport = "" // an open site has it set, but only a URL may be given one
	}
	site, err := process.Open(ctx, t)
	if err != nil {
		return err
	}
	defer site.Close()
	runner := site.NewRunner()
	defer runner.Close()

	p := target.Clone()
	c := &testcase.Case{Target: p.Side, Revision: p.Nearest(schema.Rev20251125)}
	if p.Side == schema.Server {
		c.Steps = []testcase.Step{{Verb: testcase.Send, Method: "tools/list"}}
	}
	c.Steps = append(c.Steps, testcase.Step{Verb: testcase.Wait, Options: []testcase.Option{{Key: testcase.For, Value: "100ms"}}})
	p.Revisions = nil // a probe slows the start, and with no revision known that gets its long wait
	_, err = runner.Run(ctx, p, trial.Job{Case: c, Quick: true})
	return err
}

// ran returns the first report of a package for which match holds, or nil.
func ran(reports []report, pkg string, match func(string) bool) *report {
	if i := slices.IndexFunc(reports, func(r report) bool { return r.Package == pkg && match(r.Ran) }); i >= 0 {
		return &reports[i]
	}
	return nil
}
