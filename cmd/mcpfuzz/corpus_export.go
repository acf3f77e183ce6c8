package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/store"
)

func exportCommand() *cobra.Command {
	var source sourceFlags
	var out, format string
	cmd := &cobra.Command{
		Use:   "export [flags] --format FORMAT --out PATH --case PATH",
		Short: "Write cases for an engine",
		Args:  cobra.NoArgs,
	}
	source.add(cmd, true)
	cmd.Flags().StringVarP(&out, "out", "o", "", "`path` to write")
	cmd.Flags().StringVar(&format, "format", "text", "one of the `format`s above")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write := map[string]func(string, []*script.Case) error{"text": store.WriteText, "go": store.WriteGo, "libfuzzer": store.WriteLibFuzzer}[format]
		files, err := source.cases(cmd, nil)
		if err != nil {
			return err
		}
		printf(cmd, "wrote %s to %s\n", console.Count(len(files), "case"), out)
		return write(out, script.Cases(files))
	}
	return cmd
}
