package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/search"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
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

func (t *targetFlags) processPlan(cmd *cobra.Command, args []string) (plan, error) {
	opts, err := t.processOptions(cmd, args)
	if err != nil {
		return plan{}, err
	}
	sets, err := t.readExamples()
	return plan{sandbox: opts.Command.Sandbox, usesNetwork: opts.UsesNetwork(), open: func() ([]*campaign.Subject, func(), error) {
		site, err := process.Open(cmd.Context(), opts)
		if err != nil {
			return nil, nil, err
		}
		words := t.replayFlags(cmd, "url", "transport", "client", "proxy", "config", "server", "header", "second-header", "env",
			"rate", "max-memory", "allow-remote", "name", "lanes", "coverage", "cover-packages",
			"authorization-server", "oauth-client", "oauth-second-client", "oauth-scope")
		words = slices.Concat(words, t.commandWords(cmd, args))
		for i, word := range words {
			words[i] = site.Hide(word)
		}
		subject := search.ProcessSubject(site, t.process.lanes)
		subject.Baseline = cmp.Or(t.baseline, filepath.Join(t.dir, "mcpfuzz-baseline.txt"))
		subject.Replay = func(path string) string {
			return textsafe.Command(append([]string{"mcpfuzz", "replay", "--case", path}, words...)...)
		}
		giveExamples(subject, sets)
		sayProtection(subject)
		return []*campaign.Subject{subject}, func() {}, nil
	}}, err
}

// sayProtection tells a user who has given a token if the rules for tokens will not be applied.
func sayProtection(s *campaign.Subject) {
	learned := s.Learned
	s.Learned = func(ctx context.Context, triager *triage.Triager) {
		switch p := triager.Profile().Protection; {
		case p.Bearer && p.Claim == profile.NoClaim:
			triager.Say("the server has no protected resource metadata, so the specification's rules for tokens are not applied")
		case p.Bearer && len(p.Guarded) == 0:
			triager.Say("the server allows initialize without a token, so a wrong token is a finding only on requests that need one")
		}
		learned(ctx, triager)
	}
}

func (t *targetFlags) processOptions(cmd *cobra.Command, args []string) (process.Options, error) {
	p := &t.process
	opts, err := p.Target(t.dir, args)
	if err != nil {
		return opts, usageError(cmd, "%w", err)
	}
	if p.lanes < 0 {
		return opts, usageError(cmd, "--lanes must be above zero")
	}
	opts.Name, opts.Tools, opts.Revisions, opts.Alone = cmp.Or(p.name, t.name, opts.Name), t.tools, t.revisions, p.lanes == 1
	if opts.Deadline = t.deadline; t.schema != "" {
		if opts.Schema, err = schema.Load(t.schema); err != nil {
			return opts, err
		}
	}
	if t.scratch.sandbox || cmd.Flags().Changed("sandbox") { // otherwise a host's config file has the say
		opts.Command.Sandbox = t.scratch.sandbox
	}
	if opts.Command.Scratch, err = t.scratch.seed(); err != nil {
		return opts, err
	}
	if err := opts.Check(); err != nil {
		return opts, usageError(cmd, "%w", err)
	}
	return opts, nil
}
