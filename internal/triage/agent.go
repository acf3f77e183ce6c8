package triage

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// needsAgent reports whether a suspect that did not recur without a coverage agent does so each time with one.
// The fault is then ours.
func (x *examination) needsAgent() bool {
	s := x.suspect
	if !s.Covered || !s.urgent {
		return false
	}
	job := x.job(s.Case)
	job.Mutated, job.Cover = s.Mutated, true
	for range reruns {
		result, err := x.RunOn(x.ctx, x.runner, job)
		if err != nil || !slices.ContainsFunc(result.Findings, s.Finding.SameCause) {
			return false
		}
	}
	x.Say("not reported, since it happens only while coverage is measured: %s", textsafe.Line(s.Finding.Title))
	return true
}

// describeActivity adds to a confirmed hang whether its process spins or waits, and where. The key stays as it is.
func (x *examination) describeActivity(found *Confirmed) {
	watcher, ok := x.runner.(trial.Watcher)
	if !ok || x.Unowned || !unresponsive(found.Finding) || len(found.Script.Before) > 0 || !x.decide(found.Finding).Failing {
		return
	}
	result, activity, err := watcher.Watch(x.ctx, x.Profile(), x.job(found.Script))
	if err != nil || !slices.ContainsFunc(result.Findings, unresponsive) || !activity.Spins && !activity.Waits {
		return
	}
	text := "The process waits: it uses next to no processor time."
	if activity.Spins {
		text = "The process spins: it keeps a processor busy."
	}
	found.Detail = strings.TrimSpace(found.Detail + "\n" + text)
	if len(found.Stack) == 0 {
		found.Stack = activity.Stack
	}
}
