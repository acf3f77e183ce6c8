package main

import (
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
	cmd.Flags().BoolVar(&opts.OSSFuzz, "oss-fuzz", false, "also write a project to submit to OSS-Fuzz, in oss-fuzz/")
	cmd.Flags().BoolVar(&opts.ClusterFuzzLite, "clusterfuzzlite", false, "also write .clusterfuzzlite/ and its GitHub workflow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			opts.Dir = args[0]
		}
		result, err := scaffold.Init(cmd.Context(), opts)
		if err != nil {
			return err
		}
		printf(cmd, "found a %s on %s: %s\n", result.Side, result.SDK, result.Origin)
		printf(cmd, "%s %s\n", map[bool]string{true: "kept", false: "wrote"}[result.Kept], result.File)
		for _, path := range result.Changed {
			printf(cmd, "wrote %s\n", path)
		}
		for _, note := range result.Notes {
			printf(cmd, "note: %s\n", note)
		}
		printf(cmd, "next: mcpfuzz run %s\n", result.ImportPath)
		return nil
	}
	return cmd
}
