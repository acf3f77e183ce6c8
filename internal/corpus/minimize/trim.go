package minimize

import (
	"context"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
)

// trim replaces each pick with one of fewer steps that does the same duty, where there is one.
// A case with a comment is left as it is, since the comment would no longer be true. So is one that was saved for a finding.
func (d *minimizer) trim(ctx context.Context, picks []pick) error {
	// next is the step to try without, from the last to the first.
	next := make([]int, len(picks))
	for i, p := range picks {
		if next[i] = -1; !p.trimmed && !p.checked && p.Comment == "" && p.Finds == "" {
			next[i], p.trimmed = len(p.Steps)-1, true
		}
	}
	for slices.ContainsFunc(next, func(step int) bool { return step >= 0 }) {
		var plays []measure.Play
		starts := make([]int, len(picks)+1)
		for i, p := range picks {
			if step := next[i]; step >= 0 {
				shorter := p.With(slices.Delete(slices.Clone(p.Steps), step, step+1))
				for _, t := range d.witnesses(p) {
					plays = append(plays, measure.Play{Case: shorter, On: t, Mutated: p.mutated})
				}
			}
			next[i], starts[i+1] = next[i]-1, len(plays)
		}
		outcomes, err := d.meter.Run(ctx, plays)
		if err != nil {
			return err
		}
		for i := range picks {
			d.adopt(&picks[i], plays[starts[i]:starts[i+1]], outcomes[starts[i]:starts[i+1]])
		}
	}
	return nil
}

// witnesses returns enough targets to see a pick do its duty.
func (d *minimizer) witnesses(p pick) (targets []*measure.Learned) {
	for _, t := range d.meter.Targets {
		if p.by[t].within(p.duty).len() > 0 {
			targets, p.duty = append(targets, t), p.duty.without(p.by[t])
		}
	}
	return targets
}

// adopt makes the case of plays the pick, if it did the duty.
func (d *minimizer) adopt(p *pick, plays []measure.Play, outcomes []measure.Outcome) {
	undone := p.duty
	for i, o := range outcomes {
		if undone = undone.without(d.showing(plays[i].On, o)); d.toShare && unfit(plays[i].Case, o) {
			return
		}
	}
	if undone.len() > 0 || len(plays) == 0 {
		return
	}
	// One that is known may have failed at this duty before.
	if known := d.named[plays[0].Case.Hash()]; known != nil && (known.checked || d.barred(known)) {
		return
	}
	for i, o := range outcomes {
		p.candidate = d.note(plays[i], o)
	}
	p.trimmed = true
}
