package search

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

type idleFuzzer struct{ campaign.Fuzzer }

func (idleFuzzer) Progress() (*trial.Tally, int) { return trial.NewTally(), 0 }
func (idleFuzzer) Stop() error                   { return nil }

func TestOnlyGrowthThatWasSeenHoldsUpTheEndOfARun(t *testing.T) {
	for _, test := range []struct {
		narrowing   bool
		needs, want time.Duration
	}{{false, time.Second, 0}, {true, time.Second, time.Second}, {true, time.Hour, leakGrace}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			l := &leakSearch{Fuzzer: idleFuzzer{}, start: campaign.Start{Triager: &triage.Triager{Say: t.Logf}}, cancel: cancel}
			l.narrowing.Store(test.narrowing)
			l.running.Go(func() {
				select {
				case <-ctx.Done():
				case <-time.After(test.needs):
				}
			})
			began := time.Now()
			if err := l.Stop(); err != nil || time.Since(began) != test.want {
				t.Errorf("%+v: stopped after %v, with %v", test, time.Since(began), err)
			}
		})
	}
}
