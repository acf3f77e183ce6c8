package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
)

func init() { subcommands = append(subcommands, replayCommand) }

func replayCommand() *cobra.Command {
	var opts campaign.Options
	var target targetFlags
	var paths []string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "replay [flags] --case PATH [TARGET]",
		Short: "Play saved cases against a target, and show the dialogue",
		Long:  "Play a case, or a folder of them, against a target, and show the dialogue.\n\n" + targetHelp + fileHelp,
	}
	cmd.Flags().StringArrayVar(&paths, "case", nil, "`path` of a case, or of a folder of cases; may be repeated")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show the whole dialogue of every case, as for a single one")
	cmd.Flags().StringVar(&opts.Out, "out", "", "also write the reports into this `folder`")
	addPolicyFlags(cmd, &opts)
	target.add(cmd)
	target.file.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(paths) == 0 {
			return usageError(cmd, "--case is required")
		}
		files, err := readCases(paths)
		if err != nil {
			return err
		}
		target.out = opts.Out
		subjects, cleanup, err := target.subjects(cmd, args)
		if err != nil {
			return err
		}
		defer cleanup()
		out := cmd.OutOrStdout()
		r, err := campaign.Replay(cmd.Context(), subjects, files, opts, verbose || len(files) == 1, out)
		if r != nil && r.Cases > 0 {
			_, _ = fmt.Fprintf(out, "%s replayed, %s\n", console.Count(r.Cases, "case"), console.Count(len(r.Findings), "finding"))
		}
		if r != nil && opts.Out != "" {
			err = errors.Join(err, r.Write(opts.Out))
		}
		return verdict(r, err)
	}
	return cmd
}
