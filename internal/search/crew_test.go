package search

import (
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

func stdioServer() *profile.Profile {
	p := server.Clone()
	p.Transport, p.Tools = profile.Stdio, []*profile.Tool{{Name: "echo", ReadOnly: true}}
	return p
}

func TestEachCaseOfThePassHasOneWorker(t *testing.T) {
	p := stdioServer()
	cases, _ := pass.ForProcess(p, pass.Cases(p, nil))
	for workers := 1; workers <= 9; workers++ {
		c, dealt := newCrew(Options{Workers: workers, Process: true}, p), map[*testcase.Case]int{}
		for worker := range workers {
			for _, each := range c.share(cases, worker) {
				if dealt[each]++; c.reusesOnly(worker) && !pass.SharesProcess(p, each) {
					t.Fatalf("worker %d of %d has to start a process for:\n%s", worker, workers, each.Text())
				}
			}
		}
		for _, each := range cases {
			if dealt[each] != 1 {
				t.Fatalf("%d of %d workers get:\n%s", dealt[each], workers, each.Text())
			}
		}
	}
}

func TestNoWorkerIsKeptForCallsThatItWouldAvoid(t *testing.T) {
	p := stdioServer()
	p.Tools[0].Takes = time.Minute
	if newCrew(Options{Workers: 2, Process: true}, p).reusesOnly(0) {
		t.Error("a worker is kept for a server whose only tool is slow")
	}
}

func TestCallsDoNotQueueBehindStarts(t *testing.T) {
	starts := func(worker int, opts Options) (n int) {
		opts.Process = true
		for pl := newPlan(1, worker, opts, nil, stdioServer()); pl.turn < 250; {
			if job, _ := pl.next(); !job.Reuse {
				n++
			}
		}
		return n
	}
	if n := starts(0, Options{Workers: 2}); n != 0 {
		t.Errorf("the first of two workers starts %d processes", n)
	}
	if starts(1, Options{Workers: 2}) == 0 || starts(0, Options{Workers: 1}) == 0 || starts(0, Options{Workers: 2, Sparing: true}) == 0 {
		t.Error("no worker plays the cases that need a process of their own")
	}
}
