package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/scaffold"
)

func init() { subcommands = append(subcommands, initCommand) }

func initCommand() *cobra.Command {
	opts := scaffold.Options{Dir: "."}
	cmd := &cobra.Command{
		Use:   "init [flags] [DIR]",
		Short: "Write a fuzz test for the Go server or client in a module",
		Long:  "Find the function that builds the MCP server or client in a Go module, write a fuzz test\nfor it, and add mcpfuzz to go.mod. Nothing is overwritten.",
		Args:  cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&opts.Source, "source", "", "`folder` of the mcpfuzz clone (default: the one that this command was built from)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			opts.Dir = args[0]
		}
		result, err := scaffold.Init(cmd.Context(), opts)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		_, _ = fmt.Fprintf(out, "found a %s on %s: %s\n", result.Side, result.SDK, result.Origin)
		for _, path := range result.Changed {
			_, _ = fmt.Fprintln(out, "wrote", path)
		}
		for _, note := range result.Notes {
			_, _ = fmt.Fprintln(out, "note:", note)
		}
		_, _ = fmt.Fprintln(out, "next: mcpfuzz run", result.ImportPath)
		return nil
	}
	return cmd
}
