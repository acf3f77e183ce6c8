package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console/terminal"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func init() { subcommands = append(subcommands, runCommand) }

func runCommand() *cobra.Command {
	var opts campaign.Options
	var target targetFlags
	cmd := &cobra.Command{
		Use:   "run [flags] [TARGET]",
		Short: "Fuzz a target, and report what fails",
		Long:  "Fuzz a target, and report what fails. A run begins with the cases of mcpfuzz check.\n\n" + targetHelp + fileHelp,
	}
	flags := cmd.Flags()
	flags.DurationVar(&opts.Time, "time", time.Minute, "how long to fuzz, for all targets together")
	flags.Uint64Var(&opts.Seed, "seed", 0, "seed of the random choices (default: a random one, which is printed)")
	flags.BoolVar(&opts.NoCorpus, "no-corpus", false, "ignore the cases that come with mcpfuzz, and those of earlier runs")
	addCampaignFlags(cmd, &opts)
	target.add(cmd)
	target.file.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.Time <= 0 || opts.Cores <= 0 {
			return usageError(cmd, "--time and --jobs must be above zero")
		}
		if !flags.Changed("seed") {
			opts.Seed = uint64(rand.Uint32())
		}
		return runCampaign(cmd, args, &target, opts)
	}
	return cmd
}

// addCampaignFlags adds the flags that run and check share.
func addCampaignFlags(cmd *cobra.Command, opts *campaign.Options) {
	flags := cmd.Flags()
	flags.IntVar(&opts.Cores, "jobs", runtime.GOMAXPROCS(0), "how many cores to use")
	flags.BoolVar(&opts.Accept, "accept", false, "add the failing findings to the baseline file, so that they no longer fail")
	flags.BoolVar(&opts.RequireSuccess, "require-success", false, "fail if a tool that was called never succeeded")
	flags.StringArray("case", nil, "also play the case, or the folder of cases, at this `path`; may be repeated")
	flags.StringVar(&opts.Out, "out", defaultOut, "`folder` for the reports, the cases and the corpus")
	addPolicyFlags(cmd, opts)
}

func runCampaign(cmd *cobra.Command, args []string, target *targetFlags, opts campaign.Options) error {
	target.out = opts.Out
	subjects, cleanup, err := target.subjects(cmd, args)
	if err != nil {
		return err
	}
	defer cleanup()
	if !cmd.Flags().Changed("require-success") {
		opts.RequireSuccess = target.file.requireSuccess
	}
	paths, _ := cmd.Flags().GetStringArray("case") // addCampaignFlags has defined it
	if err := addCases(subjects, append(paths, target.file.cases...)); err != nil {
		return err
	}
	out, targets := cmd.OutOrStdout(), console.Count(len(subjects), "target")
	if opts.Check {
		_, _ = fmt.Fprintf(out, "checking %s\n", targets)
	} else {
		_, _ = fmt.Fprintf(out, "fuzzing %s for %v, seed %d\n", targets, opts.Time, opts.Seed)
	}
	r, err := campaign.Run(cmd.Context(), subjects, opts, out)
	if r != nil {
		r.PrintSummary(out, terminal.Color(out))
		_, _ = fmt.Fprintf(out, "report: %s\n", filepath.Join(opts.Out, "report.html"))
	}
	return verdict(r, err)
}

// addCases gives each subject the user's own cases. After an error it has closed them.
func addCases(subjects []*campaign.Subject, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	files, err := readCases(paths)
	for _, s := range subjects {
		if s.Saved = append(s.Saved, files...); err != nil {
			s.Close()
		}
	}
	return err
}

// addPolicyFlags adds the flags that decide which findings fail.
func addPolicyFlags(cmd *cobra.Command, opts *campaign.Options) {
	cmd.Flags().BoolVar(&opts.Strict, "strict", false, "fail on the faults of the SDK too")
	const levels = "mildest `level` that fails: crash, hang, recovery, leak, violation (default), warning or note"
	cmd.Flags().Func("fail-on", levels, func(s string) (err error) {
		opts.FailOn, err = finding.ParseLevel(s)
		return err
	})
}
