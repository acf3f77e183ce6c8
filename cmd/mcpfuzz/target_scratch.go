package main

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/target/sandbox"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
)

// scratchFlags say where a target of any kind may be destructive.
type scratchFlags struct {
	empty, sandbox bool
	from           string
}

func (s *scratchFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&s.empty, "scratch", false, "give each process an empty working folder and HOME, whose path is "+scratch.Mark)
	flags.StringVar(&s.from, "scratch-from", "", "like --scratch, but each starts as a copy of this `folder`")
	flags.BoolVar(&s.sandbox, "sandbox", false, "like --scratch, and cut the network and all other writes (Linux, with bubblewrap)")
}

// seed returns nil if no scratch folder is asked for.
func (s *scratchFlags) seed() (*scratch.Seed, error) {
	if !s.empty && !s.sandbox && s.from == "" {
		return nil, nil
	}
	return scratch.ReadSeed(s.from)
}

// An exitStatus is that of a copy of this program, which has done the work and said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// enterSandbox returns nil if this process can run the plans. To reach a confined target over TCP it has to share that
// one's network. It then runs the whole command again in such a network, and returns an exitStatus.
func enterSandbox(plans []plan) error {
	var inside, outside string
	for _, p := range plans {
		if p.sandbox {
			if err := sandbox.Check(); err != nil {
				return err
			}
		}
		if !p.sandbox {
			outside = p.name
		} else if p.usesNetwork {
			inside = p.name
		}
	}
	isolate := slices.ContainsFunc(plans, func(p plan) bool { return p.sandbox && p.usesNetwork })
	if !isolate || sandbox.Isolated() {
		return nil
	}
	if outside != "" {
		return fmt.Errorf("the sandbox of %s uses HTTP, and so cuts the network of the whole run, but %s has no sandbox: "+
			"give --sandbox, or pick one with --target", inside, outside)
	}
	status, err := sandbox.Isolate()
	if err != nil {
		return err
	}
	return exitStatus(status)
}
