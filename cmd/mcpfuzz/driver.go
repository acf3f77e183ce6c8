package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/driverlib"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

func init() { subcommands = append(subcommands, driverCommand) }

func driverCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "driver javascript|python",
		Short: "Write the library with which a client takes its calls from mcpfuzz",
	}
	cmd.Flags().StringVar(&dir, "out", ".", "`folder` to write it to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		library, ok := driverlib.ByLanguage[strings.ToLower(strings.Join(args, " "))]
		if !ok {
			return usageError(cmd, "want one language: javascript, which serves TypeScript too, or python")
		}
		path := filepath.Join(dir, library.Name)
		if err := atomicfile.Write(path, library.Source); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Its first lines show how to use it.\n", path)
		return err
	}
	return cmd
}
