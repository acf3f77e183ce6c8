package explore

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A plan chooses the cases of one lane. It reads no clock and nothing of other lanes,
// so its choices follow from the seed and from the kinds of response alone.
//
// It begins with its share of the fixed pass. After each case that takes a process of its own, and each
// of the search, it plays a run of brisk ones: requests that need no waiting, and leave a session fit for the next.
type plan struct {
	seed, lane uint64
	profile    *profile.Profile
	seeds      []*testcase.Case
	briskRun   int
	// fixed is what is left of the pass, and fixedOnly says that nothing comes after it.
	fixed     []*testcase.Case
	fixedOnly bool
	// process says that the target is one, where a start is dear and a call that hangs costs real time.
	process bool

	turn       int
	kinds      kindSet
	corpus     []entry
	costBudget trial.CostBudget
}

type entry struct {
	*testcase.Case
	hash uint64
}

const (
	// A brisk case costs a fraction of a millisecond where another costs a new process, or a wait.
	briskRun, sparingBriskRun = 30, 2
	// stint is how many turns brisk cases keep to a revision, and so to a session.
	stint = 200
	// Limits for a target that never repeats itself.
	maxKinds, maxCorpus = 10_000, 2000
)

// newPlan takes the lane's share of the seeds. sparing says that each message is dear.
func newPlan(seed uint64, lane, lanes int, seeds []*testcase.Case, p *profile.Profile, sparing bool) *plan {
	pl := &plan{seed: seed, lane: uint64(lane), profile: p, kinds: kindSet{}, seeds: shareOf(seeds, lane, lanes)}
	switch {
	case p.Side == schema.Client:
	case sparing:
		pl.briskRun = sparingBriskRun
	default:
		pl.briskRun = briskRun
	}
	return pl
}

func shareOf(cases []*testcase.Case, lane, lanes int) (share []*testcase.Case) {
	for i := lane; i < len(cases); i += lanes {
		share = append(share, cases[i])
	}
	return share
}

// next returns a job, and whether it is one of the fixed pass. At the end of the plan the job has no case.
// It draws from a new source each turn, so that one different answer does not shift all later choices.
func (pl *plan) next() (job trial.Job, fixed bool) {
	round, brisk := pl.turn/(pl.briskRun+1), pl.turn%(pl.briskRun+1) > 0
	if !brisk && len(pl.fixed) > 0 {
		return pl.nextFixed(), true
	}
	if pl.fixedOnly {
		return job, false
	}
	r := rand.New(rand.NewPCG(pl.seed, pl.lane<<48|uint64(pl.turn)))
	pl.turn++
	job = trial.Job{Mutated: true, Quick: brisk || r.IntN(8) > 0}
	switch {
	case brisk:
		job.Case, job.Reuse, job.Avoid = pl.brisk(r), true, pl.slow
	case len(pl.seeds) > 0 && round%2 == 0:
		job.Case, pl.seeds = pl.seeds[0], pl.seeds[1:]
	default:
		job.Case = pl.affordable(r)
	}
	return job, false
}

func (pl *plan) nextFixed() trial.Job {
	job := trial.Job{Case: pl.fixed[0], Mutated: true}
	if pl.fixed = pl.fixed[1:]; !pl.process {
		return job
	}
	job.Reuse, job.Avoid = pass.SharesProcess(pl.profile, job.Case), pl.unfinished
	job.Quick = !job.Reuse || pl.profile.Transport == profile.Stdio // elsewhere the other sessions need no process
	if !job.Reuse && !pl.fixedOnly {
		pl.turn++
	}
	return job
}

func (pl *plan) draw(r *rand.Rand) *testcase.Case {
	fresh, ticket := r.IntN(2) == 0, r.Uint64()
	if fresh || len(pl.corpus) == 0 {
		return testcase.Random(r, pl.profile.Side)
	}
	// The entry nearest to a ticket wins, so one entry more or less changes few draws.
	parent := pl.corpus[0]
	for _, e := range pl.corpus {
		if e.hash^ticket < parent.hash^ticket {
			parent = e
		}
	}
	return trial.Trim(testcase.Mutate(r, parent.Case))
}

// affordable charges each case a nominal time, since a measured one would differ from run to run.
func (pl *plan) affordable(r *rand.Rand) *testcase.Case {
	for {
		c := pl.draw(r)
		if class, ok := pl.costBudget.Admit(c); ok {
			pl.costBudget.Spend(class, time.Duration(1+min(class, 1))*time.Second)
			return c
		}
	}
}

// brisk collects the requests of drawn cases, without their options.
func (pl *plan) brisk(r *rand.Rand) *testcase.Case {
	const length = 4
	revisions := pl.profile.Revisions
	c := &testcase.Case{Target: schema.Server, Revision: revisions[(pl.turn/stint+int(pl.lane))%len(revisions)]}
	for len(c.Steps) < length {
		for _, step := range pl.draw(r).Steps {
			request := !strings.HasPrefix(step.Method, "notifications/") && !slices.Contains([]string{"initialize", "subscriptions/listen"}, step.Method)
			if step.Options = nil; step.Verb == testcase.Send && request && len(c.Steps) < length {
				c.Steps = append(c.Steps, step)
			}
		}
	}
	return c
}

// toolOf returns the listed tool that a step calls, or nil.
func (pl *plan) toolOf(step testcase.Step) *profile.Tool {
	if step.Method != "tools/call" || step.Form != testcase.JSON {
		return nil
	}
	return pl.profile.Tool(jsontree.MustParse(step.Data).Get("name").Str())
}

// slow picks the steps that call a tool which would keep a brisk case waiting.
func (pl *plan) slow(step testcase.Step) bool {
	tool := pl.toolOf(step)
	return tool != nil && (tool.Slow() || jsontree.MustParse(step.Data).Get("task") != nil)
}

// unfinished picks the steps that wait for a tool which has not answered its plain call. That call is examined by itself.
func (pl *plan) unfinished(step testcase.Step) bool {
	tool := pl.toolOf(step)
	return tool != nil && tool.Unfinished && !step.Has(testcase.Hold)
}

// learn keeps a case that drew a new kind of response.
func (pl *plan) learn(c *testcase.Case, kinds []string) {
	if pl.kinds.add(kinds) && len(pl.corpus) < maxCorpus {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(c.Hash()))
		pl.corpus = append(pl.corpus, entry{c, hash.Sum64()})
	}
}

type kindSet map[string]bool

// add reports whether one of the kinds is new.
func (s kindSet) add(kinds []string) bool {
	before := len(s)
	for _, kind := range kinds {
		if len(s) < maxKinds {
			s[kind] = true
		}
	}
	return len(s) > before
}
