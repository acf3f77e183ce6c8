package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/config"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/gomain"
)

const fileHelp = "\n\nWith none of these, the targets are those of " + config.Name + "."

// fileFlags choose targets from a project's file.
type fileFlags struct {
	path, target string
	// allowed is set for the subcommands that read the file.
	allowed bool
	// These are what the file has said, once it is read.
	requireSuccess bool
	cases          []string
}

func (f *fileFlags) add(cmd *cobra.Command) {
	f.allowed = true
	cmd.Flags().StringVar(&f.path, "file", "", "take the targets from this TOML `file` (default: "+config.Name+")")
	cmd.Flags().StringVar(&f.target, "target", "", "take only the target of this `name` from the TOML file")
}

// filePlans returns the targets of the project's file.
func (t *targetFlags) filePlans(cmd *cobra.Command) (plans []plan, err error) {
	path := cmp.Or(t.file.path, config.Name)
	file, err := config.Read(path)
	if errors.Is(err, fs.ErrNotExist) && t.file.path+t.file.target == "" {
		return nil, usageError(cmd, "no target: give Go packages, --url, or a command after --, or write %s", config.Name)
	} else if err != nil {
		return nil, err
	}
	t.file.requireSuccess, t.file.cases = file.RequireSuccess, file.Cases
	targets, err := file.Pick(t.file.target)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(targets) > 1 && t.process.name != "" {
		return nil, usageError(cmd, "--name is for one target: pick it with --target")
	}
	for _, target := range targets {
		own, err := t.withSettings(cmd, target)
		if err != nil {
			return nil, err
		}
		own.dir = file.Dir
		var p plan
		switch {
		case target.IsProgram:
			p, err = own.mainPlan(cmd, target.Packages, target.Args)
		case len(target.Packages) > 0:
			p, err = own.goPlan(cmd, target.Packages)
		default:
			p, err = own.processPlan(cmd, target.Command)
		}
		if errors.Is(err, gomain.ErrNotMain) {
			err = fmt.Errorf("it has keys for a process, but %s is %w", target.Packages[0], err)
		}
		if err != nil {
			return nil, target.Errorf("target %s: %w", target.Name, err)
		}
		p.name = target.Name
		plans = append(plans, p)
	}
	return plans, nil
}

// withSettings returns a copy of the flags, in which a target's settings fill what the command line has left open.
func (t *targetFlags) withSettings(cmd *cobra.Command, target config.Target) (*targetFlags, error) {
	own, holder := &targetFlags{}, &cobra.Command{}
	own.add(holder)
	*own = *t // after add, which writes the defaults
	own.name, own.fileExamples = target.Name, target.Examples
	given := cmd.Flags()
	for _, s := range target.Settings {
		flag := holder.Flags().Lookup(s.Flag)
		// Variables and headers are overridden one by one, so that a token can be added to those in the file.
		additive := s.Flag == "env" || s.Flag == "header" || s.Flag == "second-header"
		unseeded := s.Flag == "scratch-from" && given.Changed("scratch") && !t.scratch.empty
		if given.Changed(s.Flag) && !additive || unseeded {
			continue
		}
		if err := s.Apply(flag.Value.Set); err != nil {
			return nil, err
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok && additive && len(list.GetSlice()) > 0 {
			values, _ := given.GetStringArray(s.Flag)
			_ = list.Replace(slices.Concat(list.GetSlice(), values)) // any strings will do
		}
	}
	return own, nil
}

// replayFlags returns the given flags that a replay needs: the common ones, those named, and what picks the target from the file.
func (t *targetFlags) replayFlags(cmd *cobra.Command, names ...string) []string {
	words := givenFlags(cmd, append(names, "file")...)
	if t.name != "" {
		words = append(words, "--target="+t.name)
	}
	return words
}
