package search

import (
	"maps"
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

// A plan chooses the cases of one worker. It reads no clock, so its choices follow from the seed and from what the
// cases reached. It begins with its share of the fixed pass.
//
// Starting a server is slow, so most cases for a process reuse a running one: they are a few requests
// that need no waiting, and leave the session fit for the next case.
type plan struct {
	seed, worker uint64
	profile      *profile.Profile
	process      bool
	seeds        []*testcase.Case
	// reusingRun is how many cases reuse the server after each that does not.
	reusingRun int
	// reusesOnly says that it leaves the cases which start a process to the other workers.
	reusesOnly bool
	// fixed is what is left of the pass, and fixedOnly says that nothing comes after it.
	fixed     []*testcase.Case
	fixedOnly bool

	// turn counts the choices that were made, and played the cases that have ended.
	turn, played int
	corpus       *corpus
	bans         bans
	costBudget   trial.CostBudget
	sequences    *pass.Sequences
	// calls counts the calls of each tool.
	calls    map[string]int64
	allCalls int64
}

const (
	reusingRun, sparingReusingRun = 30, 2
	// lateReusingRun holds for a stdio server once the fixed pass, which needs many starts, is over.
	lateReusingRun = 120
	// turnsPerRevision is how long the reusing cases keep to a revision. On stdio a change takes a new process,
	// which also runs slowly until its code is compiled.
	turnsPerRevision, stdioTurnsPerRevision = 200, 3000
)

// newPlan takes the worker's share of the seeds.
func newPlan(seed uint64, worker int, opts Options, seeds []*testcase.Case, p *profile.Profile) *plan {
	crew := newCrew(opts, p)
	pl := &plan{
		seed: seed, worker: uint64(worker), profile: p, process: opts.Process,
		seeds: crew.share(seeds, worker), reusesOnly: crew.reusesOnly(worker), corpus: &corpus{}, bans: bans{},
		sequences: pass.NewSequences(p), calls: map[string]int64{},
	}
	switch {
	case p.Side == schema.Client || !opts.Process:
	case opts.Sparing:
		pl.reusingRun = sparingReusingRun
	default:
		pl.reusingRun = reusingRun
	}
	return pl
}

// next returns a job, and whether it is one of the fixed pass. At the end of the plan the job has no case.
// It draws from a new source each turn, so that one different answer does not shift all later choices.
func (pl *plan) next() (job trial.Job, fixed bool) {
	run := pl.reusingRun
	if run == reusingRun && len(pl.fixed) == 0 && pl.profile.Transport == profile.Stdio {
		run = lateReusingRun
	}
	round, reusing := pl.turn/(run+1), pl.turn%(run+1) > 0
	if !reusing && len(pl.fixed) > 0 {
		return pl.nextFixed(), true
	}
	if pl.fixedOnly {
		return job, false
	}
	seedsTurn := len(pl.seeds) > 0 && round%2 == 0
	r := rand.New(rand.NewPCG(pl.seed, pl.worker<<48|uint64(pl.turn)))
	pl.turn++
	// The other sessions cost more than the case itself, and seldom show anything.
	job = trial.Job{Mutated: true, Quick: reusing || r.IntN(8) > 0, Hasty: !pl.process, Banned: pl.bans.inForce(pl.played)}
	switch {
	case reusing || pl.reusesOnly && !seedsTurn:
		job.Quick = true
		job.Case, job.Reuse, job.Avoid = pl.reusing(r), true, pl.unwanted()
		job.Fresh = pl.profile.NeedsReset(pl.played)
	case seedsTurn:
		job.Case, pl.seeds = pl.seeds[0], pl.seeds[1:]
	default:
		job.Case = pl.affordable(r)
		if pl.profile.HasSettings && r.IntN(4) == 0 {
			job.Case.Settings = testcase.RandomSettings(r)
		}
	}
	return job, false
}

func (pl *plan) nextFixed() trial.Job {
	job := trial.Job{Case: pl.fixed[0], Mutated: true}
	if pl.fixed = pl.fixed[1:]; !pl.process {
		if !pl.fixedOnly {
			job.Hasty, job.Quick, job.Banned = true, len(pl.fixed)%8 > 0, pl.bans.inForce(pl.played)
		}
		return job
	}
	job.Reuse, job.Avoid = pass.SharesProcess(pl.profile, job.Case), pl.unfinished
	job.Fresh = job.Reuse && pl.profile.NeedsReset(pl.played)
	job.Quick = !job.Reuse || pl.profile.Transport == profile.Stdio // elsewhere the other sessions need no process
	if !job.Reuse && !pl.fixedOnly {
		pl.turn++
	}
	return job
}

// draw returns a fresh case, or a mutant of one from the corpus.
func (pl *plan) draw(r *rand.Rand) *testcase.Case {
	freshOneIn := 4
	if pl.process { // kinds of response tell less of which case is worth mutating
		freshOneIn = 2
	}
	if r.IntN(freshOneIn) == 0 {
		c := testcase.Random(r, pl.profile.Side)
		if len(pl.profile.Callable()) > 0 && r.IntN(6) == 0 {
			c.Steps = pl.sequence(r)
		}
		if pl.profile.SignIn != "" && r.IntN(2) == 0 {
			c = testcase.WithOAuth(r, c)
		}
		return c
	}
	parent := pl.corpus.pick(r)
	if parent == nil {
		return testcase.Random(r, pl.profile.Side)
	}
	c, donor := parent.played, pl.corpus.any(r).played
	if r.IntN(2) == 0 {
		c = parent.drawn
	}
	for range 1 + r.IntN(2)*r.IntN(4) {
		c = testcase.Mutate(r, c, donor)
	}
	return trial.Trim(c)
}

// sequence is about a tool that has had few calls.
func (pl *plan) sequence(r *rand.Rand) []testcase.Step {
	tools := pl.profile.Callable()
	tool, other := tools[r.IntN(len(tools))], tools[r.IntN(len(tools))]
	if pl.calls[other.Name] < pl.calls[tool.Name] && !other.Slow() {
		tool = other
	}
	return pl.sequences.Draw(r, tool)
}

func (pl *plan) affordable(r *rand.Rand) *testcase.Case {
	for {
		c := pl.draw(r)
		if _, ok := pl.costBudget.Admit(c); ok {
			return c
		}
	}
}

// reusing returns a sequence, or collects the requests of drawn cases, without their options.
func (pl *plan) reusing(r *rand.Rand) *testcase.Case {
	const length = 4
	c := &testcase.Case{Target: schema.Server, Revision: pl.revision()}
	if len(pl.profile.Callable()) > 0 && r.IntN(3) > 0 {
		return c.With(pl.sequence(r))
	}
	for len(c.Steps) < length {
		for _, step := range pl.draw(r).Steps {
			request := !strings.HasPrefix(step.Method, "notifications/") &&
				!slices.Contains([]string{"initialize", "subscriptions/listen"}, step.Method)
			if step.Options = nil; step.Verb == testcase.Send && request && len(c.Steps) < length {
				c.Steps = append(c.Steps, step)
			}
		}
	}
	return c
}

// revision returns that of the reusing cases. The first worker begins with the commonest, and each other with another.
func (pl *plan) revision() schema.Revision {
	turns, revisions := turnsPerRevision, pl.profile.Revisions
	if pl.profile.Transport == profile.Stdio {
		turns = stdioTurnsPerRevision
	}
	first := slices.Index(revisions, pl.profile.Nearest(schema.Rev20251125))
	return revisions[(first+int(pl.worker)+pl.turn/turns)%len(revisions)]
}

// toolOf returns the listed tool that a step calls, or nil.
func (pl *plan) toolOf(step testcase.Step) *profile.Tool {
	if step.Method != "tools/call" || step.Form != testcase.JSON {
		return nil
	}
	return pl.profile.Tool(jsontree.MustParse(step.Data).Get("name").Str())
}

// unwanted picks the steps that would keep a reusing case waiting or cost its process, and the calls of a tool that has had
// well over its share.
func (pl *plan) unwanted() func(testcase.Step) bool {
	calls, most := maps.Clone(pl.calls), 20+pl.allCalls*17/10/int64(max(len(pl.profile.Callable()), 1))
	return func(step testcase.Step) bool {
		if pl.risksProcess(step) {
			return true
		}
		tool := pl.toolOf(step)
		return tool != nil && (tool.Slow() || calls[tool.Name] > most || jsontree.MustParse(step.Data).Get("task") != nil)
	}
}

// risksProcess reports whether a step on stdio has a _meta of its own. An SDK may drop the request in silence if it dislikes
// that, and the process must then be replaced. So those are left to the cases that get a new one anyway.
func (pl *plan) risksProcess(step testcase.Step) bool {
	return pl.profile.Transport == profile.Stdio && step.Form == testcase.JSON && strings.Contains(step.Data, `"_meta":`) &&
		jsontree.MustParse(step.Data).Get("_meta") != nil
}

// unfinished picks the steps that wait for a tool which has not answered its plain call. That call is examined by itself.
func (pl *plan) unfinished(step testcase.Step) bool {
	tool := pl.toolOf(step)
	return tool != nil && tool.Unfinished && !step.Has(testcase.Hold)
}

// learn takes in what came of a case.
func (pl *plan) learn(c *testcase.Case, result trial.Result) {
	if pl.played++; result.Tally != nil {
		for name, n := range result.Tally.Tools {
			pl.calls[name], pl.allCalls = pl.calls[name]+n, pl.allCalls+n
		}
	}
	pl.bans.impose(result.Fatal, pl.played, result.Overran)
	cost := pl.cost(c, result)
	if len(pl.fixed) == 0 {
		class, _ := pl.costBudget.Admit(c)
		pl.costBudget.Spend(class, time.Duration(cost))
	}
	pl.corpus.add(c, result, cost)
}

// cost estimates a case's time in messages, since a measured time would differ from run to run.
func (pl *plan) cost(c *testcase.Case, result trial.Result) int {
	const session, processStart, bytesPerMessage = 10, 500, 1000
	cost := session + result.Messages
	if pl.process && !pass.SharesProcess(pl.profile, c) {
		cost += processStart
	}
	for _, step := range c.Steps {
		cost += step.Weight() / bytesPerMessage
	}
	return cost
}
