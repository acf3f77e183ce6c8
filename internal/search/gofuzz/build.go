// Package gofuzz makes the fuzz functions of Go packages into subjects of a
// campaign: it builds their test binaries, with coverage counters in the target's code.
package gofuzz

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine/gotest"
	"github.com/mcpfuzz/mcpfuzz/internal/gosource"
	"github.com/mcpfuzz/mcpfuzz/internal/gosource/harvest"
	"github.com/mcpfuzz/mcpfuzz/internal/search"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/goprogram"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control/gocontrol"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Options say which fuzz functions to take, and how to build them.
type Options struct {
	// Dir is where Patterns are resolved; "" is the working folder.
	Dir      string
	Patterns []string
	// Funcs picks fuzz functions by name; nil picks all.
	Funcs      *regexp.Regexp
	BuildFlags []string
	// Instrument, if set, returns the build flags that count coverage, in place of the
	// search's. It is given the packages that would guide the search.
	Instrument func(packages []string) []string
	// Scratch is a folder for the binaries, which the caller removes.
	Scratch string
	// Harness is the source of this module, for the tests that are in a module of their own.
	Harness fs.FS

	// These add to, or override, the options in the source.
	Tools     []string
	Revisions []schema.Revision
	RealClock bool
	Deadline  time.Duration
	Baseline  string
	Schema    string
	// Seed and Sandbox are as Scratch and Sandbox in testbin.Runner.
	Seed    *scratch.Seed
	Sandbox bool

	// ReplayFlags are the flags that a command to repeat a finding needs.
	ReplayFlags []string
	// ReplayByName says that those flags name the target, so that the package is left out.
	ReplayByName bool
}

// ErrNoFunction says that packages have no fuzz function that calls mcpfuzz.
var ErrNoFunction = errors.New("no fuzz function")

// Find returns the packages with the fuzz functions that the options pick.
func Find(ctx context.Context, opts Options) ([]gosource.Package, error) {
	packages, err := findAll(ctx, opts)
	if err != nil {
		return nil, err
	}
	if len(packages) == 0 {
		return nil, fmt.Errorf("%w in %s calls mcpfuzz; mcpfuzz init writes one", ErrNoFunction, strings.Join(opts.Patterns, " "))
	}
	for i := range packages {
		packages[i].Funcs = slices.DeleteFunc(packages[i].Funcs, func(name string) bool {
			return opts.Funcs != nil && !opts.Funcs.MatchString(name)
		})
	}
	if packages = slices.DeleteFunc(packages, func(p gosource.Package) bool { return len(p.Funcs) == 0 }); len(packages) == 0 {
		return nil, fmt.Errorf("no fuzz function in %s matches %q", strings.Join(opts.Patterns, " "), opts.Funcs)
	}
	return packages, nil
}

// Build compiles a package's tests with more flags, and returns the binary.
func Build(ctx context.Context, opts Options, pkg gosource.Package, flags ...string) (string, error) {
	binary := filepath.Join(opts.Scratch, strings.ReplaceAll(pkg.ImportPath, "/", "_")+".test.exe")
	_, err := goTool(ctx, pkg, slices.Concat([]string{"test", "-c", "-vet=off", "-o", binary}, opts.BuildFlags, flags,
		[]string{pkg.ImportPath}))
	return binary, err
}

func goTool(ctx context.Context, pkg gosource.Package, args []string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = pkg.WorkDir, &stderr
	cmd.Env = append(cmd.Environ(), pkg.Env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, textsafe.Block(stderr.String()))
	}
	return string(out), nil
}

// TargetPackages lists the packages whose code is under test: what the tests
// import, less the standard library, the harness, and what only the harness needs.
func TargetPackages(ctx context.Context, opts Options, pkg gosource.Package) ([]string, error) {
	const format = "{{if not .Standard}}{{.ImportPath}}{{range .Imports}},{{.}}{{end}}{{end}}"
	out, err := goTool(ctx, pkg, slices.Concat([]string{"list", "-deps", "-test", "-f", format}, opts.BuildFlags, []string{pkg.ImportPath}))
	if err != nil {
		return nil, err
	}
	imports := map[string][]string{}
	for line := range strings.Lines(testVariant.ReplaceAllString(out, "")) {
		names := strings.Split(strings.TrimSpace(line), ",")
		imports[names[0]] = append(imports[names[0]], names[1:]...)
	}
	var targets []string
	var visit func(string)
	visit = func(name string) {
		if _, listed := imports[name]; listed && !harness.MatchString(name) && !slices.Contains(targets, name) {
			targets = append(targets, name)
			for _, imported := range imports[name] {
				visit(imported)
			}
		}
	}
	visit(pkg.ImportPath)
	visit(pkg.ImportPath + "_test")
	return targets, nil
}

var (
	testVariant = regexp.MustCompile(` \[[^\]]*\]`)
	harness     = regexp.MustCompile(`^github.com/mcpfuzz/mcpfuzz/(fuzz|fuzz/program|schema|corpus)$`)
	// Codecs have thousands of branches that any odd string reaches. Counting those
	// would fill the corpus with inputs that are new to nothing else.
	codec = regexp.MustCompile(`^(golang\.org/x/|github\.com/(segmentio|goccy|bytedance|json-iterator|mailru|buger|` +
		`google/uuid|spf13/cast|santhosh-tekuri|dlclark|yosida95)|go\.yaml\.in|gopkg\.in/yaml)`)
)

// Subjects builds each package once, with coverage counters in the target's code alone.
func Subjects(ctx context.Context, opts Options) (subjects []*campaign.Subject, err error) {
	packages, err := Find(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer func() {
		for _, s := range subjects {
			if err != nil {
				s.Close()
			}
		}
	}()
	for _, pkg := range packages {
		targets, err := TargetPackages(ctx, opts, pkg)
		if err != nil {
			return subjects, err
		}
		targets = slices.DeleteFunc(targets, func(name string) bool {
			return codec.MatchString(name) && !strings.HasPrefix(name, pkg.ModulePath)
		})
		flags := counters.EdgeBuildFlags(opts.BuildFlags, targets)
		if opts.Instrument != nil {
			flags = opts.Instrument(targets)
		}
		binary, err := Build(ctx, opts, pkg, flags...)
		if err != nil {
			return subjects, err
		}
		constants, _ := harvest.ConstantsWith(pkg.Env, pkg.Dir) // fuzzing works without them
		for _, function := range pkg.Funcs {
			s, err := NewSubject(ctx, opts, pkg, &testbin.Runner{Binary: binary, Dir: pkg.Dir, Func: function, Env: slices.Clip(pkg.Env)})
			if err != nil {
				return subjects, err
			}
			if !s.IsProcess { // a program has its own
				s.Base.Constants = constants
			}
			subjects = append(subjects, s)
			qualify(s, pkg, packages)
		}
	}
	return subjects, nil
}

// qualify puts the package in a subject's name if another package has a function of that name.
func qualify(s *campaign.Subject, own gosource.Package, all []gosource.Package) {
	prefix := ""
	for _, other := range all {
		switch {
		case other.ImportPath == own.ImportPath || !slices.Contains(other.Funcs, s.Section):
		case path.Base(other.ImportPath) == path.Base(own.ImportPath):
			prefix = own.ImportPath + "."
		case prefix == "":
			prefix = path.Base(own.ImportPath) + "."
		}
	}
	s.Name = prefix + s.Name
}

// Workers on a core. On the real clock they mostly wait, and in a check a few cases need that clock.
const realClockWorkers, checkWorkers = 3, 2

// NewSubject returns the subject for the fuzz function that a runner starts.
func NewSubject(ctx context.Context, opts Options, pkg gosource.Package, runner *testbin.Runner) (*campaign.Subject, error) {
	if opts.Schema != "" {
		absolute, err := filepath.Abs(opts.Schema)
		if err != nil {
			return nil, err
		}
		runner.Env = append(runner.Env, gotest.SchemaEnv+"="+absolute)
	}
	runner.Scratch, runner.Sandbox = opts.Seed, opts.Sandbox
	settings, err := runner.Settings(ctx)
	if err != nil {
		return nil, err
	}
	base := settings.Profile
	if base.Allowed = append(base.Allowed, opts.Tools...); opts.Revisions != nil {
		base.Revisions = opts.Revisions
	}
	if base.Deadline = cmp.Or(opts.Deadline, base.Deadline); opts.RealClock {
		base.RealClock = "--real-time asks for it"
	}
	base.Scratch = base.Scratch || opts.Seed != nil || opts.Sandbox
	if opts.Seed != nil && opts.Seed.Dir() != "" {
		base.Files = opts.Seed.Files()
	}
	replayWords := slices.Concat([]string{"--func", "^" + runner.Func + "$"}, opts.ReplayFlags)
	if !opts.ReplayByName {
		replayWords = append(replayWords, relative(pkg))
	}
	s, err := subjectOf(ctx, opts, pkg, runner, settings)
	if err != nil {
		return nil, err
	}
	s.Baseline = opts.Baseline
	s.Replay = func(casePath string) string {
		return textsafe.Command(append([]string{"mcpfuzz", "replay", "--case", casePath}, replayWords...)...)
	}
	if s.Baseline == "" {
		if s.Baseline = settings.Baseline; !filepath.IsAbs(s.Baseline) {
			s.Baseline = filepath.Join(pkg.Dir, s.Baseline)
		}
	}
	if s.Saved, err = testcase.ReadPath(filepath.Join(pkg.Dir, gotest.DataDir, runner.Func)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Close()
		return nil, err
	}
	return s, nil
}

// subjectOf returns the function's own target, or else the program that it names.
func subjectOf(
	ctx context.Context, opts Options, pkg gosource.Package, runner *testbin.Runner, settings testbin.Settings,
) (_ *campaign.Subject, err error) {
	if settings.Program != nil {
		runner.Close()
		program := goprogram.Options{Name: runner.Func, BuildFlags: opts.BuildFlags, Seed: opts.Seed, Sandbox: opts.Sandbox}
		if opts.Schema != "" {
			if program.Schema, err = schema.Load(opts.Schema); err != nil {
				return nil, err
			}
		}
		return goprogram.Open(ctx, settings, program)
	}
	s := &campaign.Subject{
		Name: runner.Func, Section: runner.Func, Runner: runner, Close: runner.Close,
		Base: settings.Profile, Strict: settings.Strict, Unit: "edges", SharesCode: true,
		NewRunner: func() trial.RunCloser { return another(runner) },
	}
	s.FindControl = func(_ context.Context, target *profile.Profile) (string, *control.Control, error) {
		if target.SDK == "" {
			return "", nil, nil
		}
		return target.SDK, gocontrol.ForFunction(pkg.Dir, opts.BuildFlags, pkg.Env...), nil
	}
	s.Fuzz = func(start campaign.Start) (campaign.Fuzzer, error) {
		opts := search.Options{Workers: start.Cores, NewRunner: func() trial.RunCloser { return another(runner, testbin.WorkerEnv()...) }}
		if start.Triager.Profile().RealClock != "" {
			opts.Workers *= realClockWorkers
		} else if start.Check {
			opts.Workers *= checkWorkers
		}
		return search.Start(start, opts), nil
	}
	return s, nil
}

// another returns a runner of the same function, with processes of its own.
func another(r *testbin.Runner, env ...string) *testbin.Runner {
	return &testbin.Runner{
		Binary: r.Binary, Dir: r.Dir, Func: r.Func, Args: r.Args, Env: slices.Concat(r.Env, env), Scratch: r.Scratch, Sandbox: r.Sandbox,
	}
}

// relative names a package by its folder, if that is below the working one.
func relative(pkg gosource.Package) string {
	here, _ := filepath.Abs(".")
	rel, err := filepath.Rel(here, pkg.Dir)
	if err != nil || !filepath.IsLocal(rel) {
		return pkg.ImportPath
	}
	return strings.TrimSuffix("./"+filepath.ToSlash(rel), "/.")
}
