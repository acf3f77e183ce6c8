package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// No test here is parallel: an executor finds leaks by counting the goroutines of the process.

const (
	rev20241105, rev20250326, rev20250618 = schema.Rev20241105, schema.Rev20250326, schema.Rev20250618
	rev20251125, rev20260728              = schema.Rev20251125, schema.Rev20260728

	stdio, streamable, legacy = profile.Stdio, profile.HTTP, profile.SSE
)

var transports = []profile.Transport{stdio, streamable, legacy}

// A subject is a server or a client, or an *inproc.Code for what their hooks cannot do.
type subject any

type (
	server = fixture.Server
	client = fixture.Client
)

func targetOf(s subject, via profile.Transport) *inproc.Code {
	target := &inproc.Code{Transport: via, Path: "/mcp"}
	switch s := s.(type) {
	case server:
		switch via {
		case stdio:
			target.Serve = s.ServeStdio
		case streamable:
			target.Handler = s.HTTPHandler
		case legacy:
			target.Handler = s.SSEHandler
		}
	case client:
		switch via {
		case stdio:
			target.ConnectStdio = fixture.As[inproc.Session](s.ConnectStdio)
		case streamable:
			target.ConnectHTTP = fixture.As[inproc.Session](s.ConnectHTTP)
		case legacy:
			target.ConnectHTTP = fixture.As[inproc.Session](s.ConnectSSE)
		}
	default:
		return s.(*inproc.Code)
	}
	return target
}

// A bench is a target on the virtual clock, with its profile learned.
type bench struct {
	executor *inproc.Executor
	profile  *profile.Profile
}

func newBench(t *testing.T, s subject, via profile.Transport) bench {
	t.Helper()
	target := targetOf(s, via)
	// The watchdog goes by the real clock, and would take a loaded machine for a spinning target.
	executor := &inproc.Executor{Target: target, T: t, Unhurried: true}
	p := &profile.Profile{Side: target.Side(), Transport: via, Allowed: []string{"store_*"}}
	// A target that gets through no handshake keeps the empty profile.
	if learned, _, err := trial.Learn(t.Context(), executor, p); err == nil {
		p = learned
	}
	return bench{executor, p}
}

// An outcome is the result of a case, and the rules that had something to judge in it.
type outcome struct {
	trial.Result
	exercised map[string]int64
	// flooded is set if the case was cut short, after which the ledger may release the target from everything.
	flooded bool
}

func (b bench) play(t *testing.T, job trial.Job) outcome {
	t.Helper()
	run, err := b.executor.Play(b.profile, job)
	if err != nil {
		t.Fatalf("%v\n%s", err, job.Case.Text())
	}
	exercised := map[string]int64{}
	return outcome{trial.Conclude(run, job, exercised), exercised, run.Flood.Happened()}
}

// A scenario is a text case, with "; " between its steps, and the transport to play it on.
type scenario struct {
	via   profile.Transport
	rev   schema.Revision
	steps string
}

func (sc scenario) play(t *testing.T, s subject) outcome {
	t.Helper()
	b := newBench(t, s, sc.via)
	// The fault may be in the handshake of this very revision.
	untried := !slices.Contains(b.profile.Revisions, sc.rev)
	b.profile.Revisions = slices.Compact(slices.Sorted(slices.Values(append(b.profile.Revisions, sc.rev))))
	if sc.steps != "" {
		sc.steps += "; wait for=1ms" // so that no stray frame can lose a race with the probe
	}
	text := fmt.Sprintf("-- case --\nformat %d\ntarget %s\nrevision %s\n-- steps --\n%s\n",
		testcase.Format, b.profile.Side, sc.rev, strings.ReplaceAll(sc.steps, "; ", "\n"))
	c, err := testcase.Parse(t.Name(), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return b.play(t, trial.Job{Case: c, Trace: true, Untried: untried})
}

// find returns the first finding of a rule, or nil.
func (o outcome) find(rule string) *finding.Finding {
	if i := slices.IndexFunc(o.Findings, func(f finding.Finding) bool { return f.Rule == rule }); i >= 0 {
		return &o.Findings[i]
	}
	return nil
}

func (o outcome) fails() bool {
	return slices.ContainsFunc(o.Findings, func(f finding.Finding) bool { return f.Level.AtLeast(finding.Violation) })
}

func lines(dialogue []finding.Line) string {
	var b strings.Builder
	for _, line := range dialogue {
		fmt.Fprintf(&b, "  %-6s %s\n", line.From, line.Text)
	}
	return b.String()
}

func (o outcome) String() string {
	var b strings.Builder
	for _, f := range o.Findings {
		fmt.Fprintf(&b, "%s [%s]: %s\n%s\n", f.Level, f.Key, f.Title, f.Detail)
		if o.Dialogue == nil {
			b.WriteString(lines(f.Dialogue))
		}
	}
	return fmt.Sprintf("%s%s%s", b.String(), o.Case.Text(), lines(o.Dialogue))
}
