package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// CheckHealth has the triager find out whether the target still serves a plain session.
func (d *Triager) CheckHealth() {
	p := d.Profile()
	s := Unexplained(&testcase.Case{Target: p.Side, Revision: p.Nearest(schema.Rev20251125)})
	s.Finding.Title = "whether the target still serves an ordinary session"
	if !slices.ContainsFunc(d.open(), s.sharesSymptom) {
		d.Submit(s)
	}
}

// servesPlainSession reports whether a new process gets through a handshake. If not, the result shows how it failed.
func (d *Triager) servesPlainSession(ctx context.Context, runner trial.Runner) (first trial.Result, served bool, err error) {
	p := d.Profile()
	revisions := []schema.Revision{p.Nearest(schema.Rev20251125), p.Revisions[0], p.Nearest(schema.Rev20260728)}
	for i, rev := range revisions {
		if slices.Index(revisions, rev) < i {
			continue
		}
		job := trial.Job{Case: &testcase.Case{Target: p.Side, Revision: rev}, Fresh: true, Patient: true, Quick: true, Trace: true,
			Untried: i > 0}
		result, err := d.RunOn(ctx, runner, job)
		if err != nil || result.Revision != "" {
			return result, err == nil, err
		}
		if i == 0 {
			first = result
		}
		if slices.ContainsFunc(result.Findings, stopsServing) { // which has waited, and tried again
			return result, false, nil
		}
	}
	return first, false, nil
}

func stopsServing(f finding.Finding) bool { return f.Rule == trial.StopsServing }

// cannotStart explains a plain session that got through no handshake.
func cannotStart(what string, result trial.Result) error {
	const mostLines = 8
	var b strings.Builder
	b.WriteString(what + ": even an ordinary handshake fails")
	for _, line := range result.Dialogue[:min(len(result.Dialogue), mostLines)] {
		fmt.Fprintf(&b, "\n  %s", textsafe.Line(line.String()))
	}
	for _, f := range result.Findings {
		if f.Level != finding.Crash {
			continue
		}
		fmt.Fprintf(&b, "\n%s\n%s", textsafe.Line(f.Title), textsafe.Block(f.Detail))
		for _, frame := range f.Stack[:min(len(f.Stack), 1)] {
			fmt.Fprintf(&b, "\n  at %s  %s:%d", textsafe.Line(frame.Func), textsafe.Line(frame.File), frame.Line)
		}
	}
	return errors.New(b.String())
}

// requireHealth is for when a new process has failed a plain handshake. Nothing that a target shows
// in that state is a finding of its case, so it returns an error unless the target has come back.
// A server that cannot be restarted has been left in that state by this run, and that is a finding.
func (x *examination) requireHealth() error {
	result, served, err := x.servesPlainSession(x.ctx, x.runner)
	if err != nil || served {
		return err
	}
	i := slices.IndexFunc(result.Findings, stopsServing)
	if !x.Unowned || i < 0 {
		return cannotStart("the target no longer starts", result)
	}
	dead := Confirmed{Finding: result.Findings[i], Script: result.Case.With(nil), Seen: x.suspect.seen}
	dead.Script.Before, dead.Script.Finds = result.History.Sessions(result.History.Played), dead.Rule
	dead.Owner, dead.Recurred, dead.Reruns = finding.OwnerTarget, 1, 1
	dead.Detail += "\nThe saved case holds the sessions that led here. " +
		"Give the server's command after -- so that mcpfuzz can restart it and narrow them down."
	x.mu.Lock()
	defer x.mu.Unlock()
	x.admit(dead, nil)
	return trial.ErrGone
}
