package engine

import (
	"math/rand/v2"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// The engine plays every seed before it mutates one, which takes long on the real clock.
const realClockSeeds = 250

// SeedsFor returns the inputs that an engine starts from: calls of the target's own tools, which is where
// most of a user's code is; the fixed pass, marked and in its order; and the grammar's seeds and the cases.
func SeedsFor(p *profile.Profile, fixed, cases []*testcase.Case, seed uint64) [][]byte {
	r := rand.New(rand.NewPCG(seed, 0))
	shared := testcase.Seeds(p.Side)
	for _, c := range cases {
		if c.Target == p.Side && len(c.Before) == 0 { // an input is one session
			shared = append(shared, c.Encode())
		}
	}
	// The engine takes its inputs in turn, and a short run would never get to the last.
	r.Shuffle(len(shared), func(i, j int) { shared[i], shared[j] = shared[j], shared[i] })
	if p.RealClock != "" {
		shared = shared[:min(len(shared), realClockSeeds)]
	}
	for i := 0; p.HasSettings && i < len(shared); i += 3 {
		c := testcase.Decode(shared[i], p.Side)
		c.Settings = testcase.RandomSettings(r)
		shared[i] = c.Encode()
	}
	var own [][]byte
	tools, sequences := len(p.Callable()), pass.NewSequences(p)
	for i := 0; tools > 0 && i < max(len(shared)/3, min(2*tools, 2000)); i++ {
		rev := p.Nearest([]schema.Revision{schema.Rev20251125, schema.Rev20260728}[i/tools%2])
		call := testcase.RandomCall(r, i%tools)
		if rev >= schema.Rev20260728 && r.IntN(3) == 0 {
			call.Options = []testcase.Option{{Key: testcase.NoCaps}}
		}
		c := &testcase.Case{Target: p.Side, Revision: rev, Steps: []testcase.Step{call}}
		if i/tools%3 == 2 {
			c.Steps = sequences.Draw(r, p.Callable()[i%tools])
		}
		own = append(own, c.Encode())
	}
	for _, c := range fixed {
		own = append(own, mark(c.Encode()))
	}
	return append(own, shared...)
}
