package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/coverage"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/minimize"
	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/gofuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// measureFlags say which cases to play on which targets, and what to count.
type measureFlags struct {
	source   sourceFlags
	target   targetFlags
	packages []string
	seeds    bool
}

const measureHelp = "\n\n" + sourceHelp +
	"\nA case that a run kept for one of the targets is played on that one, and any other on\nall of its side.\n\n" + targetHelp

func (f *measureFlags) add(cmd *cobra.Command) {
	f.source.add(cmd, true)
	f.target.add(cmd)
	cmd.Flags().StringSliceVar(&f.packages, "packages", nil,
		"Go: count the statements of the packages that match this `pattern` (default: those that a run measures)")
	cmd.Flags().BoolVar(&f.seeds, "seeds", false, "also take the generated cases that every run starts from, which it does not store")
}

// subjects opens the targets that the arguments name.
func (f *measureFlags) meter(cmd *cobra.Command, args []string, do func(*measure.Meter, []measure.Play) error) error {
	if !f.source.given() && !f.seeds {
		return usageError(cmd, "no cases: give --case, --shipped or --seeds")
	}
	entries, err := f.source.entries()
	if err != nil {
		return err
	}
	subjects, cleanup, err := f.subjects(cmd, args)
	if err != nil {
		return err
	}
	defer cleanup()
	s, err := measure.Open(cmd.Context(), subjects)
	if err != nil {
		return err
	}
	defer s.Close()
	plays := s.Plan(entries)
	if f.seeds {
		plays = append(plays, s.PlanSeeds(f.runSeed())...)
	}
	if len(plays) == 0 {
		return errors.New("none of the cases is for the side of a target")
	}
	if f.packages != nil && !s.Counts() {
		return fmt.Errorf("--packages: no Go fuzz function is built from a package that matches %s", strings.Join(f.packages, ", "))
	}
	said := time.Now()
	s.Progress = func(done, all int) {
		if time.Since(said) > 10*time.Second {
			said = time.Now()
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "played %s of %s\n", console.Number(done), console.Number(all))
		}
	}
	return do(s, plays)
}

// subjects builds Go targets with statement counters.
func (f *measureFlags) subjects(cmd *cobra.Command, args []string) ([]*campaign.Subject, func(), error) {
	if f.target.process.chosen(cmd) {
		return f.target.subjects(cmd, args)
	}
	opts, cleanup, err := f.target.goOptions(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	opts.Instrument = func(packages []string) []string {
		if f.packages != nil {
			packages = f.packages
		}
		return counters.BuildFlags(opts.BuildFlags, packages)
	}
	subjects, err := gofuzz.Subjects(cmd.Context(), opts)
	if err != nil {
		cleanup()
		return f.target.openMainInstead(cmd, args, err)
	}
	return subjects, cleanup, nil
}

// runSeed returns the seed of the run whose folder is among the sources, or 0.
func (f *measureFlags) runSeed() uint64 {
	var r report.Report
	for _, path := range f.source.paths {
		if data, err := os.ReadFile(filepath.Join(path, "report.json")); err == nil && json.Unmarshal(data, &r) == nil {
			break
		}
	}
	return r.Seed
}

func minCommand() *cobra.Command {
	var flags measureFlags
	var out string
	var toShare bool
	const short = "Keep the fewest, smallest cases that reach and find the same"
	cmd := &cobra.Command{Use: "min [flags] --case PATH --out PATH TARGET", Short: short, Long: short + "." + measureHelp}
	flags.add(cmd)
	cmd.Flags().StringVarP(&out, "out", "o", "", destinationHelp+"; a file is replaced, and a folder must be empty")
	cmd.Flags().BoolVar(&toShare, "to-share", false,
		"leave out every case that crashes a target, keeps it busy for good, or needs the real clock")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return usageError(cmd, "--out is required")
		}
		if held, _ := os.ReadDir(out); len(held) > 0 {
			return fmt.Errorf("%s is not empty: name a new folder, a bundle (.cases) or an archive (.zip)", out)
		}
		return flags.meter(cmd, args, func(s *measure.Meter, plays []measure.Play) error {
			r, err := minimize.Minimize(cmd.Context(), s, plays, toShare)
			if err == nil {
				err = store.WriteText(out, r.Cases)
			}
			if err != nil {
				return err
			}
			printf(cmd, "kept %s of %s in %s, for %s %s and %s\n", console.Number(len(r.Cases)), console.Count(r.Read, "case"), out,
				console.Number(r.Reached), s.Unit(), console.Count(r.Findings, "finding"))
			if r.Unsteady > 0 {
				printf(cmd, "%d of those showed only in some replays; a few cases are kept for each\n", r.Unsteady)
			}
			if r.Unfit > 0 {
				printf(cmd, "left out %s as unfit to share\n", console.Count(r.Unfit, "case"))
			}
			return nil
		})
	}
	return cmd
}

func coverCommand() *cobra.Command {
	var flags measureFlags
	var unreached, asJSON bool
	var profile, lcov string
	const short = "Report the statements that a corpus reaches, by package and file"
	cmd := &cobra.Command{Use: "cover [flags] --case PATH TARGET", Short: short, Long: short + "." + measureHelp}
	flags.add(cmd)
	cmd.Flags().BoolVar(&unreached, "unreached", false, "list the lines that no case reached")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().StringVar(&profile, "profile", "", "also write this `file` for go tool cover")
	cmd.Flags().StringVar(&lcov, "lcov", "", "also write the lines of a command to this LCOV `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.meter(cmd, args, func(s *measure.Meter, plays []measure.Play) error {
			if profile != "" && !s.Counts() {
				return errors.New("--profile needs a Go fuzz function; for a command or a main package there is --lcov")
			}
			r, err := coverage.Measure(cmd.Context(), s, plays)
			if err == nil && profile != "" {
				err = atomicfile.Write(profile, r.Profile())
			}
			if err == nil && lcov != "" {
				err = errors.New("--lcov needs a command that reports its coverage; for a Go function there is --profile")
				if data := r.LCOV(); data != nil {
					err = atomicfile.Write(lcov, data)
				}
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return json.NewEncoder(cmd.OutOrStdout()).Encode(r)
			}
			printf(cmd, "%s", r.Text(unreached))
			return nil
		})
	}
	return cmd
}
