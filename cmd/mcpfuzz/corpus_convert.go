package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

func mergeCommand() *cobra.Command {
	return addingCommand(&cobra.Command{
		Use:   "merge [flags] --out PATH SOURCE...",
		Short: "Add corpora to another, each case once",
	}, false)
}

func importCommand() *cobra.Command {
	return addingCommand(&cobra.Command{
		Use:   "import [flags] --out PATH SOURCE...",
		Short: "Turn the binary inputs of go test -fuzz or libFuzzer into text cases",
	}, true)
}

// addingCommand makes cmd add its sources to a corpus, and if asked list them.
func addingCommand(cmd *cobra.Command, list bool) *cobra.Command {
	var source sourceFlags
	var out string
	cmd.Long = cmd.Short + ".\n\n" + sourceHelp
	source.add(cmd, false)
	cmd.Flags().StringVarP(&out, "out", "o", "", destinationHelp+"; what it holds is kept")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return usageError(cmd, "--out is required")
		}
		files, err := source.cases(cmd, args)
		if err != nil {
			return err
		}
		var held []testcase.File
		if _, err := os.Stat(out); store.IsFile(out) && !errors.Is(err, fs.ErrNotExist) {
			if held, err = store.ReadOwn(out); err != nil {
				return err
			}
		}
		if err := store.WriteText(out, testcase.Cases(append(held, files...))); err != nil {
			return err
		}
		for i := 0; list && i < len(files); i++ {
			printf(cmd, "%s -> %s\n", textsafe.Line(files[i].Path), filepath.Join(out, store.TextName(files[i].Case)))
		}
		printf(cmd, "wrote %s to %s\n", console.Count(len(store.Distinct(testcase.Cases(files))), "case"), out)
		return nil
	}
	return cmd
}

func showCommand() *cobra.Command {
	var source sourceFlags
	var summary bool
	cmd := &cobra.Command{Use: "show [flags] SOURCE...", Short: "Print cases as text", Long: "Print cases as text.\n\n" + sourceHelp}
	source.add(cmd, false)
	cmd.Flags().BoolVar(&summary, "summary", false, "print only how many there are, by side, revision and step")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := source.cases(cmd, args)
		if err != nil {
			return err
		}
		if summary {
			printf(cmd, "%s", textsafe.Block(store.Summary(testcase.Cases(files))))
			return nil
		}
		for _, f := range files {
			if len(files) > 1 {
				printf(cmd, "== %s\n", textsafe.Line(f.Path))
			}
			printf(cmd, "%s", textsafe.Block(string(f.Text())))
		}
		return nil
	}
	return cmd
}
