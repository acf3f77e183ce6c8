package rules_test

import (
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

var (
	randomCases = flag.Int("cases", 200, "random cases for each correct fixture")
	seed        = flag.Uint64("seed", 1, "seed of the random cases")
)

// A stall needs the real clock, and a heavy or endless step costs as much as a hundred others.
func costly(s testcase.Step) bool {
	return s.Verb == testcase.Stall || s.Weight() > 20_000 || s.Verb == testcase.Raw && s.Has(testcase.Forever)
}

// fuzz plays n cases as the job says, of which every other is a mutation of the one before.
func (b bench) fuzz(t *testing.T, n int, job trial.Job) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		r := rand.New(rand.NewPCG(*seed, 0))
		var c *testcase.Case
		for i := range n {
			if i%2 == 0 {
				c = testcase.Random(r, b.profile.Side)
			} else {
				c = testcase.Mutate(r, c, c)
			}
			c = c.With(slices.DeleteFunc(slices.Clone(c.Steps), costly))
			if job.Case, job.Mutated = c, true; !yield(b.play(t, job)) {
				return
			}
		}
	}
}

func TestCorrectTargetsAreNeverAccused(t *testing.T) {
	run := func(name string, s subject, via profile.Transport) {
		t.Run(name+"/"+string(via), func(t *testing.T) {
			b := newBench(t, s, via)
			want := schema.Revisions()
			if via == legacy {
				want = []schema.Revision{rev20241105, rev20250326, rev20250618, rev20251125}
			}
			if !slices.Equal(b.profile.Revisions, want) {
				t.Fatalf("got through the handshake in %v only", b.profile.Revisions)
			}
			for o := range b.fuzz(t, *randomCases, trial.Job{}) {
				if o.fails() {
					t.Fatal(o)
				}
			}
			for _, c := range testcase.Sweep(b.profile.Side, via != stdio, *seed) {
				if slices.ContainsFunc(c.Steps, costly) {
					continue
				}
				if o := b.play(t, trial.Job{Case: c, Mutated: true, Quick: true}); o.fails() {
					t.Error(o)
				}
			}
		})
	}
	for _, via := range transports {
		run("server", server{}, via)
		run("client", client{}, via)
	}
	run("server with JSON replies", server{JSON: true}, streamable)
}

func TestWhatACutCaseLacksIsNoFault(t *testing.T) {
	// A mutated case has room for two such answers.
	padding := strings.Repeat(" ", 5<<20)
	pad := func(method, frame string) string {
		if method == "ping" {
			return padding + frame
		}
		return frame
	}
	for _, via := range []profile.Transport{stdio, streamable} {
		for _, s := range []subject{says(pad), clientSays(pad)} {
			b, cut := newBench(t, s, via), 0
			for _, steps := range []string{"send ping repeat=4", "send ping batch\nsend ping batch\nsend ping\nsend ping", strings.Repeat("send ping\n", 3)} {
				c, err := testcase.Parse("case", fmt.Appendf(nil, "-- case --\nformat 1\ntarget %s\nrevision %s\n-- steps --\n%s", b.profile.Side, rev20250326, steps))
				if err != nil {
					t.Fatal(err)
				}
				run, err := b.executor.Play(b.profile, trial.Job{Case: c, Mutated: true})
				if err != nil {
					t.Fatal(err)
				}
				if run.Flood.Happened() {
					cut++
				}
				for _, v := range rules.Judge(run.Transcript, nil) {
					if v.Rule != "endless-traffic" { // a rerun with more room decides that
						t.Errorf("%s over %s, %q: %s", b.profile.Side, via, steps, v.Key)
					}
				}
			}
			if cut < 3 {
				t.Errorf("%s over %s: only %d cases were cut short", b.profile.Side, via, cut)
			}
		}
	}
}
