package search

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A crew divides the work among the workers.
//
// To start a stdio server costs as much as hundreds of calls. So that calls do not queue behind starts, one worker in four
// only reuses its server. The system then shares the cores between the two kinds of work, and no plan has to read a clock.
type crew struct {
	workers int
	profile *profile.Profile
	divided bool
}

func newCrew(opts Options, p *profile.Profile) crew {
	stdioServer := opts.Process && p.Side == schema.Server && p.Transport == profile.Stdio
	hasQuickTool := slices.ContainsFunc(p.Callable(), func(tool *profile.Tool) bool { return !tool.Slow() })
	return crew{opts.Workers, p, stdioServer && opts.Workers > 1 && hasQuickTool && !opts.Sparing && !opts.fixedOnly}
}

func (c crew) reusesOnly(worker int) bool { return c.divided && worker%4 == 0 }

// share deals the cases out in turn, and returns those of one worker.
func (c crew) share(cases []*testcase.Case, worker int) (share []*testcase.Case) {
	next := 0
	for _, dealt := range cases {
		for c.reusesOnly(next) && !pass.SharesProcess(c.profile, dealt) {
			next = (next + 1) % c.workers
		}
		if next == worker {
			share = append(share, dealt)
		}
		next = (next + 1) % c.workers
	}
	return share
}
