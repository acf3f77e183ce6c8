package minimize

import (
	"context"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// replays is how often a pick has to do its duty again before it is relied on.
const replays = 3

// check plays the picks again, and on every target of their side: one may then do for several.
func (d *minimizer) check(ctx context.Context, picks []pick) error {
	var plays []measure.Play
	var owners []*candidate
	// Plain go test generates other values than a run does, and those must not crash either.
	for _, bare := range []bool{false, true} {
		for _, p := range picks {
			witnesses := d.witnesses(p)
			generates := slices.ContainsFunc(p.Steps, func(s testcase.Step) bool { return s.Form.Generated() })
			for _, t := range d.meter.Targets {
				if p.checked || t.Base.Side != p.Target || bare && (!d.toShare || !generates || t.Go == nil) {
					continue
				}
				for i := 0; i == 0 || i < replays && !bare && slices.Contains(witnesses, t); i++ {
					// Once it is stored, it is played both as a seed and as any text case.
					plays = append(plays, measure.Play{Case: p.Case, On: t, Mutated: p.mutated && i != 1, Bare: bare})
					owners = append(owners, p.candidate)
				}
			}
		}
	}
	outcomes, err := d.meter.Run(ctx, plays)
	if err != nil {
		return err
	}
	for i, c := range owners {
		if c.unfit = c.unfit || unfit(c.Case, outcomes[i]); plays[i].Bare {
			continue
		}
		t := plays[i].On
		again := d.showing(t, outcomes[i])
		if before, played := c.by[t]; played {
			again = again.within(before)
		}
		c.by[t], c.checked, c.shows = again, true, showing{}
		for _, steady := range c.by {
			c.shows.include(steady)
		}
	}
	return nil
}
