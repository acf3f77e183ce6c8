package engine

import (
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// The engine plays every seed before it mutates one, which takes long on the real clock.
const realClockSeeds, maxSweptTools = 250, 200

// SeedsFor returns the inputs that an engine starts from: calls of the target's own
// tools, which is where most of a user's code is; the grammar's seeds and its sweep; and cases.
func SeedsFor(p *profile.Profile, cases []*script.Case, seed uint64) [][]byte {
	r := rand.New(rand.NewPCG(seed, 0))
	shared := script.Seeds(p.Side)
	for _, c := range cases {
		if c.Target == p.Side && len(c.Before) == 0 { // an input is one session
			shared = append(shared, c.Encode())
		}
	}
	if p.RealClock != "" && len(shared) > realClockSeeds {
		r.Shuffle(len(shared), func(i, j int) { shared[i], shared[j] = shared[j], shared[i] })
		shared = shared[:realClockSeeds]
	}
	var own [][]byte
	tools := len(p.Callable())
	for i := 0; tools > 0 && i < max(len(shared)/3, min(2*tools, 2000)); i++ {
		rev := p.Nearest([]schema.Revision{schema.Rev20251125, schema.Rev20260728}[i/tools%2])
		call := script.RandomCall(r, i%tools)
		if rev >= schema.Rev20260728 && r.IntN(3) == 0 {
			call.Options = []script.Option{{Key: script.NoCaps}}
		}
		own = append(own, (&script.Case{Target: p.Side, Revision: rev, Steps: []script.Step{call}}).Encode())
	}
	// The engine takes its inputs in turn, and a short run would never get to the last.
	rest := slices.Concat(shared, sweep(p, seed))
	r.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return append(own, rest...)
}

// sweep returns the grammar's sweep as sealed inputs, less the cases that are one and the same for this target.
func sweep(p *profile.Profile, seed uint64) (inputs [][]byte) {
	seen := map[string]bool{}
	for _, c := range append(script.Sweep(p.Side, p.Transport != profile.Stdio, seed), script.SweepTools(min(len(p.Callable()), maxSweptTools))...) {
		steps := string(c.Encode()[1:])
		if c.Revision >= schema.Rev20260728 && p.Nearest(c.Revision) != c.Revision && seen[steps] {
			continue
		}
		seen[steps], inputs = true, append(inputs, seal(c.Encode()))
	}
	if p.RealClock != "" {
		return inputs[:min(len(inputs), realClockSeeds)]
	}
	return inputs
}
