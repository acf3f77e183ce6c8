// Package trial says what it is to try one case on a target, wherever that target
// runs, and learns a target's profile by trying plain ones.
package trial

import (
	"context"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/capture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Runner tries cases on one target, one at a time.
type Runner interface {
	// Run returns an error only if the target could not be tried at all.
	Run(context.Context, *profile.Profile, Job) (Result, error)
}

// A RunCloser is a runner with processes of its own. Close ends them, and a later job starts new ones.
type RunCloser interface {
	Runner
	Close()
}

// A Job is a case, and how to try it.
type Job struct {
	Case *testcase.Case
	// Fresh asks for a process that has seen no other case, where there can be one.
	Fresh bool
	// Patient waits several times as long on the real clock, as befits an accusation.
	Patient   bool
	RealClock bool
	// Symptom, if set, is the only one of the rule that the case is to find at which a sequence of sessions stops.
	Symptom finding.Key `json:",omitempty"`
	// Trace asks for the whole dialogue.
	Trace bool
	// Calls asks for how each call of a tool went.
	Calls bool `json:",omitempty"`
	// Capture asks for every frame in full.
	Capture bool
	// Count asks for the Tally of the case.
	Count bool
	// Cover asks a process for Edges. One that is started for such a job has an agent in it, and no other has.
	Cover bool `json:",omitempty"`
	// DeferEdges lets a server that goes on running leave them to the result of a later job.
	DeferEdges bool `json:"-"`
	// Banned are the signatures of steps that a Go function is to leave out.
	Banned []string `json:",omitempty"`
	// Hasty has a Go function give up at the low limits of a search, and set Unproven.
	Hasty bool
	// Crowd is how many runners share each core, and so how much slower a start may be.
	Crowd int
	// These are as in peer.Config. Only a process is asked for Reuse and Avoid.
	Quick, Mutated, Literal, Explore, Untried, Reuse bool
	Avoid                                            func(testcase.Step) bool `json:"-"`
}

// A Result is what came of a job.
type Result struct {
	// Case is the case as played.
	Case     *testcase.Case
	Findings []finding.Finding
	Dialogue []finding.Line
	Capture  []capture.Event `json:",omitempty"`
	Barred   []string
	Messages int
	// Traits are the departures of the case, in the words of keys.
	Traits []string
	Tally  *Tally `json:",omitempty"`
	// History is what the process had played before.
	History History      `json:"-"`
	Calls   []CallResult `json:",omitempty"`
	// Kinds names each kind of response that the target gave.
	Kinds []string
	// Edges are those that the case ran, but a Go function gives them only if one was new to its process.
	Edges []uint32 `json:",omitempty"`
	// Covered says that the case was played on a process with a coverage agent.
	Covered bool `json:"-"`
	// Fatal is the signature of the step at which a Go function's process was lost, and Overran says that it was to a time limit.
	Fatal   string `json:"-"`
	Overran bool   `json:"-"`
	// Unproven says that a hasty job met a limit, and has to be played again without it.
	Unproven bool `json:"-"`
	// Counters are the statement counters of this case alone, from a build made for package counters.
	Counters []byte `json:",omitempty"`

	// Revision is the one agreed on. If the handshake failed, it is empty and Problem says why.
	Revision schema.Revision
	Problem  string
	Sighting

	// Frozen says why the virtual clock could not go on. If ForGood is set, it will not for other cases either.
	Frozen  string
	ForGood bool
}

// A Sighting is what one case shows of a target's nature.
type Sighting struct {
	Catalog profile.Catalog
	SDK     string
	// Left are the places of goroutines that outlived the case.
	Left []string
	// Takes and Asks are of the case's first tool call.
	Takes            time.Duration
	Asks             string
	Latency, Startup time.Duration
	// Longest is the longest time that an answer of the main session took.
	Longest time.Duration
	// Unauthorized is set if a plain handshake or probe got 401 or 403, and no later one got through.
	Unauthorized bool
	Access       Access
	// SeeksSignIn is set if a client asked for an endpoint of OAuth, and SignedIn if it got a token.
	SeeksSignIn, SignedIn bool
	// These are as in profile.Profile.
	Undriven, Exits, Stateless, JSONReplies, HasSettings bool
}

// Config returns the peer's settings for the job.
func (j Job) Config(p *profile.Profile) peer.Config {
	return peer.Config{
		Profile: p, Pace: j.Pace(p), Quick: j.Quick, Hasty: !j.Patient,
		Mutated: j.Mutated, Literal: j.Literal, Explore: j.Explore, Untried: j.Untried,
	}
}

// Explain writes the dialogue of a verdict.
func Explain(t *transcript.Transcript, v rules.Verdict) finding.Finding {
	v.Dialogue = transcript.Excerpt(t.Turns(v.Blamed...))
	if t.SentCredentials.Any() {
		mask(t.SentCredentials.Hide).finding(&v.Finding)
	}
	return v.Finding
}

// Conclude judges a run. It counts the rules that applied in exercised, which may be nil.
func Conclude(run *peer.Run, job Job, exercised map[string]int64) Result {
	r := Result{Case: run.Case, Barred: run.Barred, Messages: run.Sent(), Traits: run.Traits, Sighting: Sighting{Catalog: run.Catalog}}
	r.HasSettings = run.HasSettings
	if job.Count {
		r.Tally = NewTally()
		r.Tally.Count(run)
		exercised = r.Tally.Rules
	}
	for _, v := range rules.Judge(run.Transcript, exercised) {
		r.Findings = append(r.Findings, Explain(run.Transcript, v))
	}
	for _, leak := range run.Leaks {
		if leak.Kind == "goroutine" {
			r.Left = append(r.Left, leak.Place)
		}
	}
	r.Unauthorized, r.Access = unauthorized(run.Transcript), observeAccess(run.Transcript)
	s := run.Main()
	if s == nil {
		r.Problem = "it did not start"
		return r
	}
	if r.observe(s); job.Capture {
		r.Capture = capture.Of(run.Transcript)
	}
	if job.Calls {
		r.Calls = callResults(s)
	}
	if job.Trace || r.Revision == "" && job.Explore {
		for _, turn := range run.Turns() {
			if !turn.Aside {
				r.Dialogue = append(r.Dialogue, turn.Line)
			}
		}
	}
	if run.SentCredentials.Any() {
		r.hideCredentials(run.SentCredentials.Hide)
	}
	return r
}

// Died is the Problem of an aborted case.
const Died = "the target died"

// Aborted builds the result of a case whose process died or had to be given up. played and
// turns are what was seen of it; mark adds the cause to an otherwise empty transcript.
func Aborted(p *profile.Profile, played *testcase.Case, turns []transcript.Turn, mark func(*transcript.Transcript)) Result {
	t := transcript.New(p)
	mark(t)
	r := Result{Case: played, Problem: Died}
	for _, v := range rules.Judge(t, nil) {
		v.Dialogue = transcript.Excerpt(turns)
		r.Findings = append(r.Findings, v.Finding)
	}
	for _, turn := range turns {
		r.Dialogue = append(r.Dialogue, turn.Line)
	}
	return r
}
