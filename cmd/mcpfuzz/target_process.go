package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/campaign"
)

// processFlags name a target that is a command or a URL.
type processFlags struct{}

func (p *processFlags) add(*cobra.Command) {}

func (p *processFlags) chosen(cmd *cobra.Command) bool { return cmd.ArgsLenAtDash() >= 0 }

func (p *processFlags) subjects(cmd *cobra.Command, _ []string, _ *targetFlags) ([]*campaign.Subject, error) {
	return nil, usageError(cmd, "only Go packages can be targets")
}
