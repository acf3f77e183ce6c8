// Package explore fuzzes a target that shows no coverage. It keeps the cases that draw a new kind of response.
package explore

import (
	"github.com/mcpfuzz/mcpfuzz/internal/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/process"
)

// Subject returns a site as the subject of a campaign, which takes over closing it. The caller adds
// Baseline and Replay. lanes is how many cases are played side by side, or 0 for what suits the site.
func Subject(site *process.Site, lanes int) *campaign.Subject {
	runner := site.NewRunner()
	return &campaign.Subject{
		Name: site.Name, Section: site.Name, Runner: runner, Base: site.Base(), Unit: "response kinds",
		Fuzz:  func(start campaign.Start) (campaign.Fuzzer, error) { return newFuzzer(site, start, lanes), nil },
		Close: func() { runner.Close(); site.Close() },
	}
}
