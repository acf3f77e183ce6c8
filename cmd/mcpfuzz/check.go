package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
)

func init() { subcommands = append(subcommands, checkCommand) }

func checkCommand() *cobra.Command {
	opts, target := campaign.Options{Check: true}, targetFlags{unguided: true}
	cmd := &cobra.Command{
		Use:   "check [flags] [TARGET]",
		Short: "Play a fixed list of cases, with the same verdict each time; for CI",
		Long: "Play your saved cases, call each tool that may be called, and play the fixed cases,\n" +
			"each of which changes one thing in an ordinary session. " +
			"They are the same each time, and so is the verdict.\n\n" + targetHelp + fileHelp,
	}
	addCampaignFlags(cmd, &opts)
	target.add(cmd)
	target.file.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.Cores <= 0 {
			return usageError(cmd, "--jobs must be above zero")
		}
		return runCampaign(cmd, args, &target, opts)
	}
	return cmd
}
