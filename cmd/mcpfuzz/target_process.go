package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/search"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A stdio client starts this program as its server.
func init() { relay.Main() }

// processFlags name a target that is a command or a URL.
type processFlags struct {
	process.Flags
	name  string
	lanes int
}

func (p *processFlags) add(cmd *cobra.Command) {
	p.Add(cmd.Flags())
	cmd.Flags().StringVar(&p.name, "name", "", "the `name` of a command or URL in reports and the baseline")
	cmd.Flags().IntVar(&p.lanes, "lanes", 0, "play this `number` of cases side by side; 1 also keeps to one process at a time")
}

func (p *processFlags) chosen(cmd *cobra.Command) bool { return cmd.ArgsLenAtDash() >= 0 || p.Given() }

func (p *processFlags) subjects(cmd *cobra.Command, args []string, common *targetFlags) ([]*campaign.Subject, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return nil, usageError(cmd, "a command goes after --, and Go packages cannot be mixed with it")
	}
	if p.lanes < 0 {
		return nil, usageError(cmd, "--lanes must be above zero")
	}
	t, err := p.Target("", args)
	if err != nil {
		return nil, usageError(cmd, "%w", err)
	}
	t.Name, t.Tools, t.Revisions, t.Alone = cmp.Or(p.name, t.Name), common.tools, common.revisions, p.lanes == 1
	if t.Deadline = common.deadline; common.schema != "" {
		if t.Schema, err = schema.Load(common.schema); err != nil {
			return nil, err
		}
	}
	site, err := process.Open(cmd.Context(), t)
	if err != nil {
		return nil, err
	}
	words := givenFlags(cmd, "url", "transport", "client", "proxy", "config", "server", "header", "env", "rate",
		"max-memory", "allow-remote", "name", "lanes")
	if len(args) > 0 {
		words = slices.Concat(words, []string{"--"}, args)
	}
	for i, word := range words {
		words[i] = site.Hide(word)
	}
	subject := search.ProcessSubject(site, p.lanes)
	subject.Baseline = cmp.Or(common.baseline, "mcpfuzz-baseline.txt")
	subject.Replay = func(path string) string {
		return textsafe.Command(append([]string{"mcpfuzz", "replay", "--case", path}, words...)...)
	}
	return []*campaign.Subject{subject}, nil
}
