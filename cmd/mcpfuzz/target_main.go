package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/gosource/harvest"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/search/goprogram"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/gomain"
)

// mainPlan returns the plan to build a main package and to run it as a command with these arguments.
// For any other patterns the error is gomain.ErrNotMain.
func (t *targetFlags) mainPlan(cmd *cobra.Command, patterns, args []string) (plan, error) {
	if len(patterns) != 1 || t.funcs != nil {
		return plan{}, gomain.ErrNotMain
	}
	flags, err := t.buildFlags()
	if err != nil {
		return plan{}, err
	}
	program, err := gomain.Find(cmd.Context(), t.dir, patterns[0], flags)
	if err != nil {
		return plan{}, err
	}
	own := *t
	own.mainPackage = patterns[0]
	// The flags are checked before the build, which may take minutes.
	p, err := own.processPlan(cmd, append([]string{program.Name}, args...))
	p.open = func() ([]*campaign.Subject, func(), error) {
		dir, err := os.MkdirTemp("", "mcpfuzz-build-")
		if err != nil {
			return nil, nil, err
		}
		remove := func() { _ = os.RemoveAll(dir) }
		subjects, cleanup, err := own.openMain(cmd, program, dir, args)
		if err != nil {
			remove()
			return nil, nil, err
		}
		return subjects, func() { cleanup(); remove() }, nil
	}
	return p, err
}

// openMain builds a program in a folder, and opens it.
func (t *targetFlags) openMain(
	cmd *cobra.Command, program *gomain.Program, dir string, args []string,
) ([]*campaign.Subject, func(), error) {
	binary, uncounted, err := program.Build(cmd.Context(), dir)
	if err != nil {
		return nil, nil, err
	}
	if uncounted != "" {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "%s is fuzzed without code coverage, which finds less: %s\n", t.mainPackage, uncounted)
	}
	if t.race {
		if err := os.Setenv("GORACE", goprogram.RaceSettings+" "+os.Getenv("GORACE")); err != nil {
			return nil, nil, err
		}
	}
	p, err := t.processPlan(cmd, append([]string{binary}, args...))
	if err != nil {
		return nil, nil, err
	}
	subjects, cleanup, err := p.open()
	var tags []string
	if t.tags != "" {
		tags = []string{"-tags=" + t.tags}
	}
	for _, s := range subjects {
		s.Base.Constants, _ = harvest.Constants(program.Dir, tags...) // fuzzing works without them
	}
	return subjects, cleanup, err
}

// openMainInstead opens the main package that the patterns name, if it has turned out to have no fuzz function.
// Otherwise it returns fuzzErr, the error from looking for those.
func (t *targetFlags) openMainInstead(cmd *cobra.Command, patterns []string, fuzzErr error) ([]*campaign.Subject, func(), error) {
	if !errors.Is(fuzzErr, gofuzz.ErrNoFunction) {
		return nil, nil, fuzzErr
	}
	p, err := t.mainPlan(cmd, patterns, nil)
	if errors.Is(err, gomain.ErrNotMain) {
		return nil, nil, fmt.Errorf("%w\nOr name one main package, such as ./cmd/server, to run it as a process", fuzzErr)
	} else if err != nil {
		return nil, nil, err
	}
	return p.open()
}

// mixedPlan is for a command line with words before any --, and with what only a process takes.
func (t *targetFlags) mixedPlan(cmd *cobra.Command, args []string) (plan, error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(args)
	}
	p, err := t.mainPlan(cmd, args[:dash], args[dash:])
	if errors.Is(err, gomain.ErrNotMain) {
		return p, usageError(cmd, "a command goes after --, and only one Go main package can go before it: %s is %w", args[0], err)
	}
	return p, err
}

// commandWords returns the end of a command line that repeats a run of this command.
func (t *targetFlags) commandWords(cmd *cobra.Command, command []string) (words []string) {
	if t.mainPackage != "" {
		words = flagWords(cmd, "tags", "modfile", "race")
	}
	switch {
	case t.name != "" || len(command) == 0:
		return words
	case t.mainPackage == "":
		return slices.Concat([]string{"--"}, command)
	case len(command) == 1 && !t.process.chosen(cmd):
		return append(words, t.mainPackage)
	}
	return slices.Concat(words, []string{t.mainPackage, "--"}, command[1:])
}
