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
)

// ProcessSubject makes a command or URL into the subject of a campaign, which will close the site. The caller adds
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
			triager.Say("two copies of it do not work side by side, so they are run one at a time, which is slower")
		}
	}
	s.Fuzz = func(start campaign.Start) (campaign.Fuzzer, error) {
		n := workers
		if n == 0 || site.Serial() {
			n = site.Workers(start.Triager.Profile(), start.Cores)
		}
		opts := Options{Workers: n, NewRunner: s.NewRunner, Process: true, Sparing: site.Rate > 0 || site.AllowRemote}
		return withLeakSearch(Start(start, opts), start, site), nil
	}
	return s
}
