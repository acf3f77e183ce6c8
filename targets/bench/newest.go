package main

import (
	"context"
	"log"
	"maps"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// trust says how far the findings of a campaign can be believed.
type trust struct {
	// Unlisted are the keys of failing findings that the list of known SDK faults lacks.
	Unlisted []string `json:"unlisted"`
	Saved    int      `json:"saved"`
	// Lost are the saved cases, by target and key, that did not show their finding at the first replay.
	Lost []string `json:"lost"`
}

func (b *bench) scoreNewest(ctx context.Context, c campaign, t *trial) (err error) {
	if t.Trust, err = b.checkTrust(ctx, c); err != nil {
		return err
	}
	log.Printf("%s: unlisted %q; %d saved cases, of which these did not replay: %q",
		c.release.name, t.Trust.Unlisted, t.Trust.Saved, t.Trust.Lost)
	t.Coverage, err = b.cover(ctx, c)
	log.Printf("%s: statements %v", c.release.name, t.Coverage)
	return err
}

func (b *bench) checkTrust(ctx context.Context, c campaign) (*trust, error) {
	saved, err := c.evidence()
	if err != nil {
		return nil, err
	}
	t := &trust{Saved: len(saved)}
	for _, f := range c.report.Findings {
		if f.Failing && f.Cause == "" {
			t.Unlisted = append(t.Unlisted, string(f.Key))
		}
	}
	paths := map[string][]string{}
	for _, e := range saved {
		if !slices.Contains(paths[e.Target], e.Case) { // a second replay would be a second try
			paths[e.Target] = append(paths[e.Target], e.Case)
		}
	}
	var again []finding.Finding
	for _, target := range slices.Sorted(maps.Keys(paths)) {
		findings, err := b.replay(ctx, c.release, target, paths[target]...)
		if err != nil {
			return nil, err
		}
		again = append(again, findings...)
	}
	for _, e := range saved {
		if !slices.ContainsFunc(again, func(f finding.Finding) bool { return f.Case == e.Case && f.Key == e.Key }) {
			t.Lost = append(t.Lost, e.Target+": "+string(e.Key))
		}
	}
	return t, nil
}
