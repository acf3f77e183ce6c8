package search

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control/proccontrol"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// The workers for an HTTP server spend most of their time waiting. The others spend more of it starting processes.
const httpWorkers, startingWorkers, maxWorkers = 4, 2, 32

// ProcessSubject returns a site as the subject of a campaign, which takes over closing it. The caller adds
// Baseline and Replay. workers is how many cases are played side by side, or 0 for what suits the site.
func ProcessSubject(site *process.Site, workers int) *campaign.Subject {
	s := &campaign.Subject{
		Name: site.Name, Section: site.Name, Base: site.Base(), Unit: "response kinds",
		IsProcess: true, Unowned: len(site.Command.Args) == 0,
		Runner: site.NewRunner(), NewRunner: func() trial.RunCloser { return site.NewRunner() },
	}
	s.Close = func() { s.Runner.Close(); site.Close() }
	s.FindControl = func(ctx context.Context, target *profile.Profile) (string, *control.Control, error) {
		sdk, err := proccontrol.Find(ctx, site, target)
		if sdk == nil {
			return "", nil, err
		}
		return sdk.Name, sdk.Control(), nil
	}
	s.Lines = site.Lines
	s.Instrument = func(ctx context.Context, triager *triage.Triager) {
		if useAgents(ctx, site, triager) {
			s.Unit = "edges"
		}
	}
	s.Learned = func(ctx context.Context, triager *triage.Triager) {
		if site.TryTwoInstances(ctx, triager.Profile()) {
			triager.Say("a second process does not work beside the first, so there is one at a time")
		}
	}
	s.Fuzz = func(start campaign.Start) (campaign.Fuzzer, error) {
		n := workers
		switch {
		case site.Serial():
			n = 1
		case n > 0:
		case site.Side() == schema.Server && site.URL != "":
			n = min(httpWorkers*start.Cores, maxWorkers)
		default:
			n = min(startingWorkers*start.Cores, maxWorkers)
		}
		return Start(start, Options{Workers: n, NewRunner: s.NewRunner, Process: true, Sparing: site.Rate > 0 || site.AllowRemote}), nil
	}
	return s
}
