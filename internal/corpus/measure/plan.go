package measure

import (
	"path/filepath"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/engine"
	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
)

// Plan says where to play each entry: on the target that a campaign kept it for,
// if that is here, and else on every target of its side.
func (s *Meter) Plan(entries []store.Entry) (plays []Play) {
	folders := map[*Learned]string{}
	for _, t := range s.Targets {
		folders[t] = filepath.Base(t.Dir("", ""))
	}
	for _, e := range entries {
		in := e.Folders()
		side, known := e.Side()
		for _, fits := range []func(*Learned) bool{
			func(t *Learned) bool { return slices.Contains(in, folders[t]) },
			func(t *Learned) bool { return t.Section == in[1] },
			func(t *Learned) bool { return !known || t.Base.Side == side },
		} {
			before := len(plays)
			for _, t := range s.Targets {
				if fits(t) {
					plays = t.plan(plays, e)
				}
			}
			if len(plays) > before {
				break
			}
		}
	}
	return plays
}

// PlanSeeds returns the plays with which a campaign starts, less its stored cases. An engine does not keep them.
func (s *Meter) PlanSeeds(seed uint64) (plays []Play) {
	for _, t := range s.Targets {
		for _, input := range engine.SeedsFor(t.triager.Profile(), pass.Cases(t.triager.Profile(), nil), nil, seed) {
			plays = t.plan(plays, store.Entry{Input: input})
		}
	}
	return plays
}

func (t *Learned) plan(plays []Play, e store.Entry) []Play {
	c := e.For(t.Base.Side)
	if c == nil {
		return plays
	}
	if e.Case != nil {
		return append(plays, Play{Case: c, On: t})
	}
	if _, ok := new(trial.CostBudget).Admit(c); !ok { // nor did the engine play it
		return plays
	}
	return append(plays, Play{Case: peer.Tame(c, t.triager.Profile()), On: t, Mutated: true})
}
