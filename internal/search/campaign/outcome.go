package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// inProcessRules can see a fault only in a Go function, whose goroutines and HTTP client are at hand.
var inProcessRules = []string{"goroutine-leak", "body-leak", "deadlock", "spin"}

func (c *campaign) report(seconds float64, interrupted bool) (*report.Report, error) {
	r := &report.Report{Version: report.Version, Seconds: seconds, Seed: c.Seed, Check: c.Check, Interrupted: interrupted}
	var errs []error
	var all []sighting
	exercised := map[string]int64{}
	runFails := c.fails() && !c.Accept
	for _, e := range c.entries {
		problem := e.problem(interrupted, runFails)
		// What a target shows that cannot even start must not be accepted, or it would pass from then on.
		sightings, err := c.conclude(e, c.Accept && e.failure() == nil)
		if all = append(all, sightings...); problem == nil && !interrupted && e.checked() == e.passSize {
			r.Stale = append(r.Stale, c.stale(e, sightings)...)
		}
		for id, n := range e.tally.Rules {
			if !e.IsProcess || !slices.Contains(inProcessRules, id) {
				exercised[id] += n
			}
		}
		r.Cases, r.Messages = r.Cases+e.tally.Cases, r.Messages+e.tally.Messages
		r.Targets, errs = append(r.Targets, e.describe(seconds, problem)), append(errs, problem, err)
	}
	r.Findings = append(byCause(all), c.neverSucceeded()...)
	for _, rule := range rules.All() {
		if slices.ContainsFunc(c.entries, func(e *entry) bool { return rule.Reaches(e.Base) }) {
			r.Rules = append(r.Rules, report.Rule{ID: rule.ID, Level: rule.Level, Doc: rule.Doc, Source: rule.Source, Exercised: exercised[rule.ID]})
		}
	}
	return r, errors.Join(errs...)
}

// stale names the accepted keys that did not occur. One that is for every target may occur on any, and is named once.
func (c *campaign) stale(e *entry, sightings []sighting) (names []string) {
	var findings []finding.Finding
	for _, s := range sightings {
		findings = append(findings, s.Finding)
	}
	kin := slices.DeleteFunc(slices.Clone(c.entries), func(other *entry) bool { return other.Baseline != e.Baseline })
	for _, accepted := range e.triager.Policy.Stale(findings) {
		occurs := func(other *entry) bool {
			return slices.ContainsFunc(other.triager.Findings(), func(found triage.Confirmed) bool { return accepted.Excuses(found.Finding) })
		}
		if len(accepted.Section) > 0 || e == kin[0] && !slices.ContainsFunc(kin, occurs) {
			names = append(names, e.Name+": "+string(accepted.Key))
		}
	}
	return names
}

// placedInCode reports whether a key names a function, which any target with that code may reach.
func placedInCode(f finding.Finding) bool {
	return len(f.Stack) > 0 && slices.Contains([]string{"crash", "spin", "goroutine-leak"}, f.Rule)
}

// conclude saves an entry's findings, and adds those that fail to its baseline if accept is set.
func (c *campaign) conclude(e *entry, accept bool) (sightings []sighting, err error) {
	var shared, own []finding.Finding
	for _, found := range e.triager.Findings() {
		f, saveErr := c.save(e, found)
		if err = errors.Join(err, saveErr); f.Failing && accept {
			if e.SharesCode && placedInCode(f) {
				shared = append(shared, f)
			} else {
				own = append(own, f)
			}
			f.Failing, f.Excuse = false, finding.Accepted
		}
		found.Finding = f
		sightings = append(sightings, sighting{found, e})
	}
	if n := len(shared) + len(own); n > 0 {
		err = errors.Join(err, baseline.Accept(e.Baseline, "", shared), baseline.Accept(e.Baseline, e.Section, own))
		c.say(e, "accepted %s into %s", console.Count(n, "finding"), e.Baseline)
	}
	return sightings, err
}

func (e *entry) describe(seconds float64, problem error) report.TargetResult {
	t := report.TargetResult{
		Name: e.Name, Side: e.Base.Side.String(), Transport: string(e.Base.Transport), Clock: "real",
		Seconds: e.ran.Seconds(), Cases: e.tally.Cases, Messages: e.tally.Messages, Parsed: e.tally.Parsed,
		Methods: e.tally.Methods, Tools: e.tally.Tools,
		CoverageUnit: e.Unit, Coverage: append(e.samples, report.Sample{Seconds: seconds, Covered: e.covered}),
	}
	if t.Pass = (report.Pass{Cases: e.passSize, Played: e.checked()}); problem != nil {
		t.Error = problem.Error()
	}
	if e.Lines != nil {
		t.LineCoverage = report.NewLineCoverage(e.Lines())
	}
	p := e.triager.Profile()
	if p == nil {
		return t
	}
	if t.Transport, t.SkippedTools = string(p.Transport), p.Skipped(); p.RealClock == "" {
		t.Clock = "virtual"
	}
	t.SDK, t.ListErrors = p.SDK, p.ListErrors
	for _, tool := range p.Callable() {
		t.Tools[tool.Name] += 0
	}
	describeOutcomes(&t, p, e.tally)
	for _, rev := range p.Revisions {
		t.Revisions = append(t.Revisions, string(rev))
		for _, side := range []schema.Side{p.Side, p.Side.Other()} {
			for _, m := range schema.For(rev).Methods(side) {
				if side != p.Side || !m.Notification {
					t.Methods[m.Name] += 0
				}
			}
		}
	}
	return t
}

func describeOutcomes(t *report.TargetResult, p *profile.Profile, tally *trial.Tally) {
	type byName = map[string]report.Outcomes
	t.ToolOutcomes, t.PromptOutcomes, t.ResourceOutcomes = byName{}, byName{}, byName{}
	byKind := map[string]byName{trial.Tool: t.ToolOutcomes, trial.Prompt: t.PromptOutcomes, trial.Resource: t.ResourceOutcomes}
	t.CommonestErrors = map[string]string{}
	for _, handler := range trial.Handlers(p) {
		kind, name := handler.Split()
		o := tally.Of(handler)
		byKind[kind][name] = report.Outcomes{OK: o.OK, Rejected: o.Rejected, Failed: o.Failed, Unanswered: o.Unanswered}
		if text := o.CommonestError(); text != "" {
			t.CommonestErrors[string(handler)] = text
		}
	}
}

// neverSucceeded returns a failing finding for each tool of which no call succeeded, if the user asks for that. It has no case.
func (c *campaign) neverSucceeded() (findings []finding.Finding) {
	rule := rules.ByID(rules.NeverSucceedsID)
	for _, e := range c.entries {
		if !c.RequireSuccess || e.failure() != nil {
			continue
		}
		for _, name := range e.tally.NeverSucceeded(e.triager.Profile()) {
			o := e.tally.Of(trial.Handler(trial.Tool + " " + name))
			f := finding.Finding{
				Rule: rule.ID, Level: rule.Level, Target: e.Name, Owner: finding.OwnerTarget, Key: finding.NewKey(rule.ID, "tool:"+name),
				Title:  fmt.Sprintf("%s never succeeded, in %s", name, console.Count(o.Calls(), "call")),
				Detail: "got:  " + cmp.Or(o.CommonestError(), "no answer") + "\nwant: " + rule.Doc, Baseline: e.Baseline,
			}
			if f = e.triager.Policy.Apply(f, e.triager.Profile()); f.Failing {
				c.status.Print(func(w io.Writer, color bool) { console.PrintFinding(w, f, color) })
			}
			findings = append(findings, f)
		}
	}
	return findings
}
