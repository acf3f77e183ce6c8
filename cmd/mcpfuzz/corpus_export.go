package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/export"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

const exportHelp = `Write cases for another tool. The formats are:

  text        a bundle (.cases), an archive (.zip), or else a folder of text cases
  go          a folder such as testdata/fuzz/FuzzServer
  libfuzzer   a corpus folder, or a seed zip
  jsonl       JSON Lines: each case as it is played on TARGET, for tests in any language
  oss-fuzz    the seed zip, dictionary, options and notes of each fuzz function in
              TARGET; for each it prints the package, the function, the fuzzer's
              name, and the packages to instrument

Without a target, the paths of the cases may be given as arguments.

` + sourceHelp + "\n\n" + targetHelp

type exportFlags struct {
	source      sourceFlags
	target      targetFlags
	out, format string
}

func exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export [flags] --format FORMAT --out PATH --case PATH [TARGET]",
		Short: "Write cases for another tool",
		Long:  exportHelp,
	}
	f.source.add(cmd, true)
	f.target.add(cmd)
	cmd.Flags().StringVarP(&f.out, "out", "o", "", "`path` to write")
	cmd.Flags().StringVar(&f.format, "format", "text", "the `format` to write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		formats := []string{"text", "go", "libfuzzer", "jsonl", "oss-fuzz"}
		if f.format = strings.ToLower(f.format); !slices.Contains(formats, f.format) {
			return usageError(cmd, "unknown format %q: want one of %s", f.format, strings.Join(formats, ", "))
		}
		if f.out == "" {
			return usageError(cmd, "--out is required")
		}
		do, paths := f.convert, args
		switch f.format {
		case "jsonl":
			do, paths = f.jsonLines, nil
		case "oss-fuzz":
			do, paths = f.ossFuzz, nil
		}
		files, err := f.source.cases(cmd, paths)
		if err != nil {
			return err
		}
		return do(cmd, args, store.Distinct(testcase.Cases(files)))
	}
	return cmd
}

func (f *exportFlags) convert(cmd *cobra.Command, _ []string, cases []*testcase.Case) error {
	written, err := f.write(cmd, cases)
	if err == nil {
		printf(cmd, "wrote %s to %s\n", console.Count(written, "case"), f.out)
	}
	return err
}

func (f *exportFlags) write(cmd *cobra.Command, cases []*testcase.Case) (written int, err error) {
	if f.format == "text" {
		return len(cases), store.WriteText(f.out, cases)
	}
	inputs, leftOut, err := store.Inputs(cases)
	if err != nil {
		return 0, err
	}
	warnOfEarlierSessions(cmd, leftOut)
	switch {
	case len(inputs) == 0:
		return 0, errors.New("no case can be written as an engine's input")
	case f.format == "go":
		return len(inputs), store.WriteGoInputs(f.out, inputs)
	}
	return len(inputs), store.WriteInputs(f.out, inputs)
}

// warnOfEarlierSessions names those of the cases that the byte form cannot hold.
func warnOfEarlierSessions(cmd *cobra.Command, cases []*testcase.Case) {
	for _, c := range cases {
		if len(c.Before) > 0 {
			cmd.PrintErrf("left out case %s: an engine's input cannot hold its \"-- before --\" sessions, so keep it as text\n", c.Hash())
		}
	}
}

func (f *exportFlags) jsonLines(cmd *cobra.Command, args []string, cases []*testcase.Case) error {
	subjects, cleanup, err := f.target.subjects(cmd, args)
	if err != nil {
		return err
	}
	defer cleanup()
	for _, s := range subjects {
		defer s.Close()
	}
	written, lost, err := export.JSONLines(cmd.Context(), f.out, subjects, cases)
	if err != nil {
		return err
	}
	if printf(cmd, "wrote %s to %s\n", console.Count(written, "session"), f.out); lost > 0 {
		printf(cmd, "left out %s that the target did not survive\n", console.Count(lost, "case"))
	}
	return nil
}

func (f *exportFlags) ossFuzz(cmd *cobra.Command, args []string, cases []*testcase.Case) error {
	if f.target.process.chosen(cmd) {
		return usageError(cmd, "only Go packages can be built for OSS-Fuzz")
	}
	opts, cleanup, err := f.target.goOptions(cmd, args)
	if err != nil {
		return err
	}
	defer cleanup()
	packages, err := gofuzz.Find(cmd.Context(), opts)
	if err != nil {
		return err
	}
	warnOfEarlierSessions(cmd, cases)
	taken := map[string]string{}
	for _, pkg := range packages {
		var guiding []string
		opts.Patterns, opts.Instrument = []string{pkg.ImportPath}, func(packages []string) []string {
			guiding = packages
			return nil
		}
		subjects, err := gofuzz.Subjects(cmd.Context(), opts)
		if err != nil {
			return err
		}
		for _, s := range subjects {
			defer s.Close()
		}
		for _, s := range subjects {
			if s.IsProcess {
				return fmt.Errorf("%s runs a program, which libFuzzer cannot: write a function that builds the server, "+
					"or leave this one out with --func", s.Name)
			}
			name := export.FuzzerName(pkg.ImportPath, s.Section)
			if other, clash := taken[name]; clash {
				return fmt.Errorf("%s and %s.%s would both be called %s: rename one", other, pkg.ImportPath, s.Section, name)
			}
			taken[name] = pkg.ImportPath + "." + s.Section
			warnOfEarlierSessions(cmd, testcase.Cases(s.Saved))
			if err := export.OSSFuzz(cmd.Context(), f.out, name, s, cases); err != nil {
				return err
			}
			printf(cmd, "%s %s %s %s\n", pkg.ImportPath, s.Section, name, strings.Join(guiding, " "))
		}
	}
	return nil
}
