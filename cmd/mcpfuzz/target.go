package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/search/goprogram"
	"github.com/mcpfuzz/mcpfuzz/internal/target/examples"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const targetHelp = `A target is one of:

  PACKAGES                     Go fuzz functions, guided by coverage
  MAIN [-- ARGS]               a Go main package, built with coverage; it stands
                               for CMD below
  -- CMD ARGS                  a stdio server
  --url URL [-- CMD ARGS]      an HTTP server, which CMD starts if given
  --client http -- CMD ARGS    a client; the URL is added as its last argument
                               (also --client sse, and --client stdio)`

// targetFlags say what to test. They are the same for every subcommand that has a target.
type targetFlags struct {
	// These apply to every kind of target.
	tools     []string
	revisions []schema.Revision
	baseline  string
	schema    string
	deadline  time.Duration
	examples  string
	scratch   scratchFlags

	funcs         *regexp.Regexp
	tags, modfile string
	race          bool
	realClock     bool
	// unguided leaves the coverage counters out of the build.
	unguided bool
	// out is the folder for reports, if any.
	out string
	// mainPackage is set if the command is built from that.
	mainPackage string

	process processFlags

	file fileFlags
	// These are set for a target from the project's file: its name, the file's folder, and its examples.
	name, dir    string
	fileExamples []examples.Set
}

func (t *targetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&t.tools, "tools", nil, "also call the tools that match this `pattern`, though not read-only; '*' for all")
	flags.Func("revision", "test only this `revision` of MCP, such as 2025-11-25; may be repeated", func(s string) error {
		if t.revisions = append(t.revisions, schema.Revision(s)); schema.For(schema.Revision(s)) == nil {
			return fmt.Errorf("want one of %v", schema.Revisions())
		}
		return nil
	})
	flags.StringVar(&t.baseline, "baseline", "",
		"`file` of accepted findings (default: testdata/mcpfuzz/baseline.txt in a package, else mcpfuzz-baseline.txt)")
	flags.StringVar(&t.schema, "schema", "", "use this official or draft schema.json `file`")
	flags.DurationVar(&t.deadline, "deadline", 0,
		"how long a call may take on the real clock before it counts as never answered (default "+profile.DefaultDeadline.String()+")")
	flags.StringVar(&t.examples, "examples", "", "TOML `file` of arguments that are known to be good, in [examples] and [values]")
	t.scratch.add(flags)
	flags.Func("func", "Go: only the fuzz functions that match this `regexp`", func(s string) (err error) {
		t.funcs, err = regexp.Compile(s)
		return err
	})
	flags.BoolVar(&t.race, "race", false, "Go: build with the race detector")
	flags.StringVar(&t.tags, "tags", "", "Go: build `tags`")
	flags.StringVar(&t.modfile, "modfile", "", "Go: build with this `file` in place of go.mod")
	flags.BoolVar(&t.realClock, "real-time", false, "Go: never use the virtual clock")
	t.process.add(cmd)
}

// A plan is a target whose description has been checked. Nothing of it has been built or started.
type plan struct {
	// name is set for a target from the project's file.
	name                 string
	sandbox, usesNetwork bool
	// open returns the subjects, and what to call when they have been closed.
	open func() ([]*campaign.Subject, func(), error)
}

// subjects returns the targets, and what to call when they have been closed.
func (t *targetFlags) subjects(cmd *cobra.Command, args []string) (subjects []*campaign.Subject, cleanup func(), err error) {
	plans, err := t.plans(cmd, args)
	if err == nil {
		err = enterSandbox(plans)
	}
	if err != nil {
		return nil, nil, err
	}
	release, err := claimOut(t.out, report.Files...) // before a build, which may fail or take long
	if err != nil {
		return nil, nil, err
	}
	cleanups := []func(){release}
	cleanup = func() {
		for _, do := range cleanups {
			do()
		}
	}
	for i, p := range plans {
		opened, done, err := p.open()
		if err != nil {
			for _, s := range subjects {
				s.Close()
			}
			// Only its test says that a Go program serves HTTP.
			if cleanup(); errors.Is(err, goprogram.ErrNotIsolated) {
				plans[i].usesNetwork = true
				return nil, nil, cmp.Or(enterSandbox(plans), err)
			}
			if p.name != "" {
				err = fmt.Errorf("%s: %w", p.name, err)
			}
			return nil, nil, err
		}
		subjects, cleanups = append(subjects, opened...), append(cleanups, done)
	}
	return subjects, cleanup, nil
}

func (t *targetFlags) plans(cmd *cobra.Command, args []string) ([]plan, error) {
	isProcess := t.process.chosen(cmd)
	switch {
	case t.deadline < 0:
		return nil, usageError(cmd, "--deadline must be above zero")
	case t.file.allowed && !isProcess && len(args) == 0:
		return t.filePlans(cmd)
	case t.file.path+t.file.target != "":
		return nil, usageError(cmd, "--file and --target take the target from a file: leave out the one on the command line")
	case !isProcess:
		p, err := t.goPlan(cmd, args)
		return []plan{p}, err
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		p, err := t.mixedPlan(cmd, args)
		return []plan{p}, err
	}
	p, err := t.processPlan(cmd, args)
	return []plan{p}, err
}

// readExamples returns the examples of the project's file, and then those of --examples.
func (t *targetFlags) readExamples() ([]examples.Set, error) {
	if t.examples == "" {
		return t.fileExamples, nil
	}
	set, err := examples.Read(t.examples)
	return append(slices.Clip(t.fileExamples), set), err
}

// giveExamples also has the subject name those that it cannot use.
func giveExamples(s *campaign.Subject, sets []examples.Set) {
	for _, set := range sets {
		set.AddTo(s.Base)
	}
	learned := s.Learned
	s.Learned = func(ctx context.Context, triager *triage.Triager) {
		if unused := examples.Unused(triager.Profile()); unused != "" {
			triager.Say("%s", unused)
		}
		if excluded := triager.Profile().Excluded(); len(excluded) > 0 {
			triager.Say("not calling %s, which the config file excludes; --tools NAME overrides that", textsafe.Line(strings.Join(excluded, ", ")))
		}
		if learned != nil {
			learned(ctx, triager)
		}
	}
}

func (t *targetFlags) goPlan(cmd *cobra.Command, args []string) (plan, error) {
	if t.schema != "" {
		if _, err := schema.Load(t.schema); err != nil {
			return plan{}, err
		}
	}
	sets, err := t.readExamples()
	return plan{sandbox: t.scratch.sandbox, open: func() ([]*campaign.Subject, func(), error) {
		opts, cleanup, err := t.goOptions(cmd, args)
		if err != nil {
			return nil, nil, err
		}
		subjects, err := gofuzz.Subjects(cmd.Context(), opts)
		if err != nil {
			cleanup()
			return t.openMainInstead(cmd, args, err)
		}
		for _, s := range subjects {
			if giveExamples(s, sets); t.name != "" {
				s.Name = t.name + "." + s.Name // two targets may have the same functions
			}
		}
		return subjects, cleanup, nil
	}}, err
}

func (t *targetFlags) goOptions(cmd *cobra.Command, args []string) (opts gofuzz.Options, cleanup func(), err error) {
	if len(args) == 0 {
		return opts, nil, usageError(cmd, "no target: give Go packages, --url, or a command after --")
	}
	opts = gofuzz.Options{
		Patterns: args, Funcs: t.funcs, Tools: t.tools, Revisions: t.revisions, RealClock: t.realClock, Deadline: t.deadline,
		Baseline: t.baseline, Schema: t.schema, ReplayFlags: t.replayFlags(cmd, "tags", "modfile", "race", "real-time"),
		Dir: t.dir, ReplayByName: t.name != "", Sandbox: t.scratch.sandbox, Harness: mcpfuzz.Source,
	}
	if opts.Seed, err = t.scratch.seed(); err != nil {
		return opts, nil, err
	}
	if t.unguided {
		opts.Instrument = func([]string) []string { return nil }
	}
	if opts.BuildFlags, err = t.buildFlags(); err != nil {
		return opts, nil, err
	}
	opts.Scratch, err = os.MkdirTemp("", "mcpfuzz-build-")
	return opts, func() { _ = os.RemoveAll(opts.Scratch) }, err
}

// buildFlags returns the user's flags for the go command.
func (t *targetFlags) buildFlags() (flags []string, err error) {
	if t.race {
		flags = append(flags, "-race")
	}
	if t.tags != "" {
		flags = append(flags, "-tags="+t.tags)
	}
	if t.modfile == "" {
		return flags, nil
	}
	modfile := t.modfile
	if t.dir != "" { // the go command runs there
		if modfile, err = filepath.Abs(modfile); err != nil {
			return nil, err
		}
	}
	return append(flags, "-modfile="+modfile), os.Setenv("GOWORK", "off") // the go command refuses the two together
}

// givenFlags repeats, of the flags that the user gave, those named and those that any replay needs.
func givenFlags(cmd *cobra.Command, names ...string) []string {
	common := []string{"tools", "schema", "baseline", "strict", "deadline", "examples", "scratch", "scratch-from", "sandbox"}
	return flagWords(cmd, append(names, common...)...)
}

// flagWords repeats those of the named flags that the user gave.
func flagWords(cmd *cobra.Command, names ...string) (words []string) {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.NoOptDefVal == value {
				words = append(words, "--"+name)
			} else {
				words = append(words, "--"+name+"="+value)
			}
		}
	}
	return words
}
