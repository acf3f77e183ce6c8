package campaign

import (
	"errors"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// sameCause reports whether findings of two targets are one fault. A stack shows
// that; without one, the same SDK has to be on the same side.
func sameCause(a *entry, f finding.Finding, b *entry, other finding.Finding) bool {
	pa, pb := a.desk.Profile(), b.desk.Profile()
	switch {
	case f.Rule != other.Rule || f.Level != other.Level || f.Failing != other.Failing:
		return false
	case f.Level == finding.Crash && len(f.Stack) > 0 && len(other.Stack) > 0: // inlining can give one line two names
		return f.Stack[0].File == other.Stack[0].File && f.Stack[0].Line == other.Stack[0].Line
	}
	return f.Key == other.Key && pa.SDK != "" && pa.SDK == pb.SDK && pa.Side == pb.Side
}

// elsewhere returns the finding by which another entry has the same fault, or nil.
func (c *campaign) elsewhere(e *entry, f finding.Finding) *triage.Confirmed {
	for _, other := range c.entries {
		for _, found := range other.desk.Findings() {
			if other != e && sameCause(e, f, other, found.Finding) {
				return &found
			}
		}
	}
	return nil
}

func (c *campaign) report(seconds float64, interrupted bool) (*report.Report, error) {
	r := &report.Report{Version: report.Version, Seconds: seconds, Seed: c.Seed, Interrupted: interrupted}
	var errs []error
	var owners []*entry
	exercised := map[string]int64{}
	for _, e := range c.entries {
		findings, err := c.conclude(e)
		for _, f := range findings {
			same := -1
			for i, other := range r.Findings {
				if owners[i] != e && sameCause(e, f, owners[i], other) {
					same = i
				}
			}
			if same < 0 {
				r.Findings, owners = append(r.Findings, f), append(owners, e)
			} else {
				r.Findings[same].Also = append(r.Findings[same].Also, e.Name)
				r.Findings[same].Seconds = min(r.Findings[same].Seconds, f.Seconds)
			}
		}
		if e.failure() == nil && !interrupted {
			r.Stale = append(r.Stale, c.stale(e, findings)...)
		}
		for id, n := range e.tally.Rules {
			exercised[id] += n
		}
		r.Cases, r.Messages = r.Cases+e.tally.Cases, r.Messages+e.tally.Messages
		failure := e.failure()
		if errors.Is(failure, trial.ErrGone) && len(findings) > 0 { // its death is the finding
			failure = nil
		}
		r.Targets, errs = append(r.Targets, e.describe(seconds)), append(errs, failure, err)
	}
	slices.SortStableFunc(r.Findings, finding.Compare)
	for _, rule := range rules.All() {
		if slices.ContainsFunc(c.entries, func(e *entry) bool { return rule.Reaches(e.Base) }) {
			r.Rules = append(r.Rules, report.Rule{ID: rule.ID, Level: rule.Level, Doc: rule.Doc, Source: rule.Source, Exercised: exercised[rule.ID]})
		}
	}
	return r, errors.Join(errs...)
}

// stale names the accepted keys that did not occur. One that is for every target may occur on any, and is named once.
func (c *campaign) stale(e *entry, findings []finding.Finding) (names []string) {
	kin := slices.DeleteFunc(slices.Clone(c.entries), func(other *entry) bool { return other.Baseline != e.Baseline })
	for _, accepted := range e.desk.Policy.Stale(findings) {
		occurs := func(other *entry) bool {
			return slices.ContainsFunc(other.desk.Findings(), func(found triage.Confirmed) bool { return accepted.Excuses(found.Finding) })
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

// conclude saves an entry's findings, and accepts them if that was asked for.
func (c *campaign) conclude(e *entry) (findings []finding.Finding, err error) {
	var shared, own []finding.Finding
	for _, found := range e.desk.Findings() {
		f, saveErr := c.save(e, found)
		if err = errors.Join(err, saveErr); f.Failing && c.Accept {
			if e.SharesCode && placedInCode(f) {
				shared = append(shared, f)
			} else {
				own = append(own, f)
			}
			f.Failing, f.Excuse = false, finding.Accepted
		}
		findings = append(findings, f)
	}
	if n := len(shared) + len(own); n > 0 {
		err = errors.Join(err, baseline.Accept(e.Baseline, "", shared), baseline.Accept(e.Baseline, e.Section, own))
		c.say(e, "accepted %d into %s", n, e.Baseline)
	}
	return findings, err
}

func (e *entry) describe(seconds float64) report.Target {
	t := report.Target{
		Name: e.Name, Side: e.Base.Side.String(), Transport: string(e.Base.Transport), Clock: "real",
		Seconds: e.ran.Seconds(), Cases: e.tally.Cases, Messages: e.tally.Messages, Parsed: e.tally.Parsed,
		Methods: e.tally.Methods, Tools: e.tally.Tools,
		CoverageUnit: e.Unit, Coverage: append(e.samples, report.Sample{Seconds: seconds, Covered: e.covered}),
	}
	if err := e.failure(); err != nil {
		t.Error = err.Error()
	}
	p := e.desk.Profile()
	if p == nil {
		return t
	}
	if t.Transport, t.SkippedTools = string(p.Transport), p.Skipped(); p.RealClock == "" {
		t.Clock = "virtual"
	}
	for _, tool := range p.Callable() {
		t.Tools[tool.Name] += 0
	}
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
