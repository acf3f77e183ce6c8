package process

import (
	"context"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// TryTwoInstances finds out whether a server can run beside itself, which one with a lock file or a port of its own
// cannot. Until then there is one process at a time. It must be called before runners work side by side,
// and reports whether the server turned out to need that.
func (s *Site) TryTwoInstances(ctx context.Context, p *profile.Profile) (onlyOne bool) {
	if s.sideBySide || s.Alone || s.fixedPort() {
		return false
	}
	first, second := s.NewRunner(), &Runner{site: s, executor: s.newExecutor()}
	defer s.shared.close()
	defer second.Close()
	serves := func(ctx context.Context, r *Runner) bool {
		plain := &testcase.Case{Target: schema.Server, Revision: p.Nearest(schema.Rev20251125)}
		result, err := r.Run(ctx, p, trial.Job{Case: plain, Quick: true, Reuse: true, Patient: true, Untried: true})
		return err == nil && result.Revision != ""
	}
	began := time.Now()
	if !serves(ctx, first) {
		return false
	}
	// The second may wait for the lock, where it might have given up.
	limited, cancel := context.WithTimeout(ctx, 5*(time.Since(began)+p.Startup)+10*time.Second)
	defer cancel()
	if s.sideBySide = serves(limited, second); s.sideBySide {
		return false
	}
	s.shared.close()
	second.Close()
	s.Alone = s.URL == "" // one process of an HTTP server takes several cases at once, as on a fixed port
	return serves(ctx, second)
}
