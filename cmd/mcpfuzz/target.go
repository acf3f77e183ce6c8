package main

import (
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const targetHelp = `A target is one of:

  PACKAGES                     Go fuzz functions, guided by coverage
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

	funcs         *regexp.Regexp
	tags, modfile string
	race          bool
	realClock     bool
	// unguided leaves the coverage counters out of the build.
	unguided bool

	process processFlags
}

func (t *targetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&t.tools, "tools", nil, "also call the tools that match this `pattern`, though not read-only; '*' for all")
	flags.Func("revision", "test only this `revision`; may be repeated", func(s string) error {
		if t.revisions = append(t.revisions, schema.Revision(s)); schema.For(schema.Revision(s)) == nil {
			return fmt.Errorf("want one of %v", schema.Revisions())
		}
		return nil
	})
	flags.StringVar(&t.baseline, "baseline", "", "`file` of accepted findings (default: testdata/mcpfuzz/baseline.txt in a package, else mcpfuzz-baseline.txt)")
	flags.StringVar(&t.schema, "schema", "", "use this official or draft schema.json `file`")
	flags.DurationVar(&t.deadline, "deadline", 0, "how long a call may take on the real clock before it counts as never answered (default "+profile.DefaultDeadline.String()+")")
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

// subjects returns the targets, and what to call when they have been closed.
func (t *targetFlags) subjects(cmd *cobra.Command, args []string) ([]*campaign.Subject, func(), error) {
	if t.deadline < 0 {
		return nil, nil, usageError(cmd, "--deadline must be above zero")
	}
	if t.schema != "" {
		if _, err := schema.Load(t.schema); err != nil {
			return nil, nil, err
		}
	}
	if t.process.chosen(cmd) {
		subjects, err := t.process.subjects(cmd, args, t)
		return subjects, func() {}, err
	}
	opts, cleanup, err := t.goOptions(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	subjects, err := gofuzz.Subjects(cmd.Context(), opts)
	if err != nil {
		cleanup()
	}
	return subjects, cleanup, err
}

func (t *targetFlags) goOptions(cmd *cobra.Command, args []string) (opts gofuzz.Options, cleanup func(), err error) {
	if len(args) == 0 {
		return opts, nil, usageError(cmd, "no target: give Go packages, --url, or a command after --")
	}
	opts = gofuzz.Options{
		Patterns: args, Funcs: t.funcs, Tools: t.tools, Revisions: t.revisions, RealClock: t.realClock, Deadline: t.deadline,
		Baseline: t.baseline, Schema: t.schema, ReplayFlags: givenFlags(cmd, "tags", "modfile", "race", "real-time"),
	}
	if t.unguided {
		opts.Instrument = func([]string) []string { return nil }
	}
	if t.race {
		opts.BuildFlags = append(opts.BuildFlags, "-race")
	}
	if t.tags != "" {
		opts.BuildFlags = append(opts.BuildFlags, "-tags="+t.tags)
	}
	if t.modfile != "" {
		opts.BuildFlags = append(opts.BuildFlags, "-modfile="+t.modfile)
		if err := os.Setenv("GOWORK", "off"); err != nil { // the go command refuses the two together
			return opts, nil, err
		}
	}
	opts.Scratch, err = os.MkdirTemp("", "mcpfuzz-build-")
	return opts, func() { _ = os.RemoveAll(opts.Scratch) }, err
}

// givenFlags repeats, of the flags that the user gave, those named and those that any replay needs.
func givenFlags(cmd *cobra.Command, names ...string) (words []string) {
	for _, name := range append(names, "tools", "schema", "baseline", "strict", "deadline") {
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
