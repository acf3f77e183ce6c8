package trial

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file looks for a recipe for each tool: calls after which a call of it succeeds.

// A CallResult is how the call of one step went.
type CallResult struct {
	Step      int
	Succeeded bool
	Error     string `json:",omitempty"`
}

func callResults(s *transcript.Session) (results []CallResult) {
	for _, m := range s.Messages {
		if text, failed := m.ErrorText(); m.RunsHandler() && m.Step >= 0 && (failed || m.Succeeded()) {
			results = append(results, CallResult{m.Step, !failed, textsafe.Clip(text, 1000)})
		}
	}
	return results
}

const (
	// Each round gives each tool that has no recipe yet one case, with callsPerTry calls of it.
	recipeRounds, callsPerTry = 24, 4
	// mostLosses is how many processes the tries of one tool may cost.
	mostLosses       = 2
	mostTries        = 600
	longestRecipe    = 7
	recipeBudget     = 8 * time.Second
	mostAlternatives = 40
)

// recipes goes in rounds, so that a tool can build on those that have succeeded before it.
func (l *learner) recipes() error {
	began := time.Now()
	l.losses, l.paired = map[string]int{}, map[[2]string]int{}
	r := rand.New(rand.NewPCG(1, 0))
	for round := range recipeRounds {
		for n, tool := range l.p.Callable()[:min(len(l.p.Callable()), maxTimedTools)] {
			costly := l.p.RealClock != "" && tool.Slow() && (round > 1 || tool.Takes > time.Second)
			if tool.Unfinished || costly || l.losses[tool.Name] >= mostLosses || !needsRecipe(tool, round) ||
				l.tries >= mostTries || time.Since(began) > recipeBudget {
				continue
			}
			if err := l.tryRecipe(r, n, round); err != nil {
				return err
			}
		}
	}
	return nil
}

// needsRecipe gives a second chance to a tool that has succeeded alone, since one that deletes or searches may do so on nothing.
func needsRecipe(tool *profile.Tool, round int) bool {
	if input, _ := tool.Schemas(); input == nil || len(tool.Input) > 20_000 {
		return tool.Recipe == nil && round == 0 // there is nothing to choose, or each choice is dear
	}
	if round > 3 && tool.InputTree().Get("properties") == nil {
		return false
	}
	takesArguments := len(tool.InputTree().Get("required").List()) > 0
	return tool.Recipe == nil || len(tool.Recipe) == 1 && round == 2 && takesArguments && !arguments.Creates(tool)
}

func (l *learner) tryRecipe(r *rand.Rand, n, round int) error {
	tool := l.p.Callable()[n]
	c := &testcase.Case{Target: schema.Server, Revision: l.p.Nearest(schema.Rev20251125)}
	if round > 0 {
		c.Steps = l.setup(r, tool, round)
	}
	setup := len(c.Steps)
	for _, example := range l.p.Examples[tool.Name] {
		c.Steps = append(c.Steps, arguments.Step(`{"name":`+jsontree.Quote(tool.Name)+`,"arguments":`+example+"}"))
	}
	for i := range callsPerTry {
		style := arguments.Rich
		if round > 2 && i%2 == 1 {
			style = arguments.Filled
		}
		c.Steps = append(c.Steps, arguments.CallOf(r, n, style))
	}
	c.Steps = append(c.Steps, PlainCall(l.p, tool, c.Revision).Steps[:min(round/4, 1)]...)
	job := Job{Case: c, Quick: true, Mutated: true, Reuse: true, Hasty: true, Calls: true}
	l.tries++
	job.Fresh = l.p.NeedsReset(l.tries * 8)
	result, err := l.runner.Run(l.ctx, l.p, job)
	if err != nil {
		return err
	}
	hangOrWorse := func(f finding.Finding) bool { return f.Level.AtLeast(finding.Hang) }
	if slices.ContainsFunc(result.Findings, hangOrWorse) && len(l.suspects) < mostAlternatives {
		l.suspects = append(l.suspects, peer.Tame(result.Case, l.p))
	}
	if result.Problem == Died {
		l.losses[tool.Name]++
	}
	if result.Unproven || result.Frozen != "" { // the cause may be the plain call, which the process has had before
		l.losses[tool.Name] = mostLosses
		plain := PlainCall(l.p, tool, c.Revision).Steps
		l.suspects = append(l.suspects, c.With(slices.Concat(plain, plain)))
	}
	l.p = l.p.Clone()
	l.p.Tools = slices.Clone(l.p.Tools)
	l.p.Tools[slices.Index(l.p.Tools, tool)] = withRecipe(tool, result, setup)
	return nil
}

// withRecipe returns a tool with what a case has shown of it. The first steps of the case are the setup.
func withRecipe(tool *profile.Tool, result Result, setup int) *profile.Tool {
	tool = tool.Clone()
	var recipe []string
	best := ""
	for _, call := range result.Calls {
		params := result.Case.Steps[call.Step].Data
		switch {
		case call.Step < setup && call.Succeeded:
			recipe = append(recipe, params)
		case call.Step < setup:
		case !call.Succeeded && len(tool.Alternatives) < mostAlternatives:
			sent := func(value string) bool {
				return strings.Contains(params, jsontree.Quote(value)) || slices.Contains(tool.Alternatives, value)
			}
			tool.Alternatives = slices.Concat(tool.Alternatives, slices.DeleteFunc(arguments.Mentioned(call.Error), sent))
		case call.Succeeded && !strings.Contains(params, "${"+tool.Name):
			if best == "" || arguments.Traceable(params) > arguments.Traceable(best) {
				best = params
			}
		}
	}
	if best != "" && (tool.Recipe == nil || strings.Contains(best, "${")) {
		tool.Recipe = append(needed(recipe, best), best)
	}
	return tool
}

// needed drops the end of a setup, as far as params refer to earlier calls only.
func needed(setup []string, params string) []string {
	for n := len(setup); n > 0; n-- {
		if strings.Contains(params, "${"+jsontree.MustParse(setup[n-1]).Get("name").Str()) {
			return setup[:n]
		}
	}
	return setup
}

// setup returns the recipes of some tools that may feed this one.
func (l *learner) setup(r *rand.Rand, tool *profile.Tool, round int) (steps []testcase.Step) {
	feeders := slices.DeleteFunc(arguments.Related(tool, l.p.Callable()), func(other *profile.Tool) bool {
		return other.Recipe == nil || arguments.Removes(other) || l.p.RealClock != "" && other.Slow()
	})
	// After the first rounds, three ways to choose take turns.
	var chosen []*profile.Tool
	switch {
	case round < 3:
	case round%3 == 0:
		chosen = feederOfEachArgument(r, tool, feeders)
	case round%3 == 1:
		chosen = l.nextWriter(tool, feeders)
	}
	if chosen == nil {
		chosen = likelyFeeders(r, feeders, round)
	}
	for _, feeder := range chosen {
		if more := arguments.After(steps, feeder.Recipe, r); len(more) < longestRecipe {
			steps = more
		}
	}
	return steps
}

// likelyFeeders takes the likeliest in the first rounds, and any in later ones.
func likelyFeeders(r *rand.Rand, feeders []*profile.Tool, round int) (chosen []*profile.Tool) {
	creators := slices.DeleteFunc(slices.Clone(feeders), func(other *profile.Tool) bool { return !arguments.Creates(other) })
	if len(creators) > 0 {
		chosen = append(chosen, creators[r.IntN(min(len(creators), max(1, round-1)))])
	}
	for i := 0; len(feeders) > 0 && (len(chosen) == 0 || round > 2) && i <= round%2; i++ {
		chosen = append(chosen, feeders[r.IntN(min(len(feeders), round))])
	}
	return chosen
}

// feederOfEachArgument is for a tool that joins several things, such as a book and a member. It returns nil for any other.
func feederOfEachArgument(r *rand.Rand, tool *profile.Tool, feeders []*profile.Tool) (chosen []*profile.Tool) {
	for _, name := range tool.InputTree().Get("required").List() {
		if suppliers := arguments.Suppliers(name.Str(), feeders); len(suppliers) > 0 {
			chosen = append(chosen, suppliers[r.IntN(len(suppliers))])
		}
	}
	if len(chosen) < 2 {
		return nil
	}
	return chosen
}

// nextWriter returns the feeder that changes something and has been tried least with this tool, or nil. Its name need not
// say what it makes: a loan may come of checkout_book. Long recipes come first, since they make the most things.
func (l *learner) nextWriter(tool *profile.Tool, feeders []*profile.Tool) []*profile.Tool {
	writers := slices.DeleteFunc(slices.Clone(feeders), arguments.Observes)
	if len(writers) == 0 {
		return nil
	}
	pair := func(writer *profile.Tool) [2]string { return [2]string{writer.Name, tool.Name} }
	writer := slices.MinFunc(writers, func(a, b *profile.Tool) int {
		return cmp.Or(l.paired[pair(a)]-l.paired[pair(b)], len(b.Recipe)-len(a.Recipe))
	})
	l.paired[pair(writer)]++
	return []*profile.Tool{writer}
}
