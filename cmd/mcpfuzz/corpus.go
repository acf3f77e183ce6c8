package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func init() { subcommands = append(subcommands, corpusCommand) }

const sourceHelp = `Cases are read from text cases, bundles (.cases), archives (.zip), the files and
zips of Go's engine, libFuzzer and ClusterFuzz, and folders of any of these, such
as the --out folder of a run.`

const destinationHelp = "`path` to write: a bundle (.cases), an archive (.zip), or else a folder"

func corpusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "corpus",
		Short: "Minimize, measure, convert and share corpora",
		Long:  "Minimize, measure, convert and share corpora.\n\n" + sourceHelp,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(minCommand(), coverCommand(), mergeCommand(), importCommand(), exportCommand(), showCommand())
	return cmd
}

// sourceFlags say which cases to read.
type sourceFlags struct {
	paths   []string
	shipped bool
	side    *schema.Side
}

// add adds the flags. A command that has a target takes its paths by --case, and the others as arguments.
func (s *sourceFlags) add(cmd *cobra.Command, hasTarget bool) {
	if hasTarget {
		cmd.Flags().StringArrayVar(&s.paths, "case", nil, "`path` of cases, in any form; may be repeated")
	}
	cmd.Flags().BoolVar(&s.shipped, "shipped", false, "also take the cases that ship with mcpfuzz")
	const sideHelp = "take only the cases for a `server` or a client; needed for the binary inputs of go test -fuzz and libFuzzer"
	cmd.Flags().Func("side", sideHelp, func(name string) error {
		side, err := parseSide(name)
		s.side = &side
		return err
	})
}

func parseSide(name string) (side schema.Side, err error) {
	for _, side = range []schema.Side{schema.Server, schema.Client} {
		if strings.EqualFold(name, side.String()) {
			return side, nil
		}
	}
	return side, errors.New("want server or client")
}

func (s *sourceFlags) given() bool { return len(s.paths) > 0 || s.shipped }

func (s *sourceFlags) entries() ([]store.Entry, error) {
	entries, err := store.Read(s.paths...)
	if err == nil && s.shipped {
		var files []testcase.File
		files, err = shipped.Cases()
		entries = append(store.Entries(files), entries...)
	}
	if err != nil || s.side == nil {
		return entries, err
	}
	return store.OfSide(entries, *s.side), nil
}

// cases returns the cases in paths, as text.
func (s *sourceFlags) cases(cmd *cobra.Command, paths []string) ([]testcase.File, error) {
	if s.paths = slices.Concat(s.paths, paths); !s.given() {
		return nil, usageError(cmd, "no cases: give a path, or --shipped")
	}
	entries, err := s.entries()
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("none of the cases is for a %s", s.side)
	}
	return store.Text(entries)
}

// readCases returns the cases in paths, in whatever form they are.
func readCases(paths []string) ([]testcase.File, error) {
	entries, err := store.Read(paths...)
	if err != nil {
		return nil, err
	}
	return store.Text(entries)
}

func printf(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), format, args...)
}
