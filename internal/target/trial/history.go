package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A History is what one process has played. A fault that does not recur alone is looked for in it.
type History struct {
	// Recent are the latest cases, oldest first.
	Recent []*testcase.Case `json:",omitempty"`
	// Played counts all of them.
	Played int `json:",omitempty"`
}

const maxRecent = 4096

// Add notes a case that the process has begun.
func (h *History) Add(c *testcase.Case) {
	if len(h.Recent) == 2*maxRecent {
		h.Recent = slices.Clone(h.Recent[maxRecent:])
	}
	h.Recent, h.Played = append(h.Recent, c), h.Played+1
}

// Snapshot returns the history so far, which later cases do not change. It copies nothing.
func (h History) Snapshot() History {
	return History{slices.Clip(h.Recent[max(0, len(h.Recent)-maxRecent):]), h.Played}
}

// Sessions returns the last n cases in the form of Case.Before.
func (h History) Sessions(n int) (sessions []testcase.Earlier) {
	for _, c := range h.Recent[max(0, len(h.Recent)-n):] {
		sessions = AppendSession(sessions, c)
	}
	return sessions
}

// AppendSession adds a case to sessions, which it may change. One that is like the last counts as a repeat of it.
func AppendSession(sessions []testcase.Earlier, c *testcase.Case) []testcase.Earlier {
	if n := len(sessions); n > 0 && sessions[n-1].Revision == c.Revision && testcase.SameSteps(sessions[n-1].Steps, c.Steps) {
		sessions[n-1].Times++
		return sessions
	}
	return append(sessions, testcase.Earlier{Times: 1, Revision: c.Revision, Steps: c.Steps})
}

// StopsServing is the rule of a target that no longer gets through a plain handshake.
const StopsServing = "stops-serving"

// Repeated is the departure of a finding that takes the same session several times.
const Repeated = "repeated"

// PlayInOrder plays the sessions that come before a case and then the case, all in one new process.
// It stops at a session that crashes the target, leaves it unable to serve, or shows the rule
// that the case is to find. The case of the result holds exactly the sessions that were played.
func PlayInOrder(job Job, play func(Job) (Result, error)) (Result, error) {
	whole := job.Case
	if len(whole.Before) == 0 {
		return play(job)
	}
	var before []testcase.Earlier
	var traits []string
	job.Fresh, job.Reuse = true, true
	conclude := func(result Result, err error) (Result, error) {
		if err == nil {
			result.follow(whole, before, traits)
		}
		return result, err
	}
	for _, earlier := range whole.Before {
		session := job
		session.Case = &testcase.Case{Target: whole.Target, Revision: earlier.Revision, Steps: earlier.Steps, Settings: whole.Settings}
		session.Quick = true
		for range earlier.Times {
			session.Fresh = len(before) == 0
			result, err := play(session)
			if err != nil || result.Frozen != "" || slices.ContainsFunc(result.Findings, endsSequence(whole.Finds, job.Symptom)) {
				return conclude(result, err)
			}
			before, traits = AppendSession(before, result.Case), union(traits, result.Traits)
		}
	}
	job.Case = &testcase.Case{Target: whole.Target, Revision: whole.Revision, Steps: whole.Steps, Settings: whole.Settings}
	job.Fresh = len(before) == 0
	return conclude(play(job))
}

func endsSequence(rule string, symptom finding.Key) func(finding.Finding) bool {
	return func(f finding.Finding) bool {
		return f.Level == finding.Crash || f.Rule == StopsServing || f.Rule == rule && (symptom == "" || f.Symptom() == symptom)
	}
}

func union(words, more []string) []string {
	for _, word := range more {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// follow makes the result of one session that of a sequence, in which the others came before it.
func (r *Result) follow(whole *testcase.Case, before []testcase.Earlier, traits []string) {
	r.Case = r.Case.With(r.Case.Steps)
	r.Case.Before, r.Case.Finds = before, whole.Finds
	if slices.ContainsFunc(before, func(e testcase.Earlier) bool { return e.Times > 1 }) {
		traits = append(slices.Clip(traits), Repeated)
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Dialogue = append(describeEarlier(before), f.Dialogue...)
		// A stack or the name of a handler says more about the cause than the history can.
		if rule := rules.ByID(f.Rule); len(f.Stack) == 0 && (rule == nil || !rule.Own) {
			*f = f.WithDepartures(traits...)
		}
	}
	if len(r.Dialogue) > 0 {
		r.Dialogue = append(describeEarlier(before), r.Dialogue...)
	}
}

// describeEarlier says what the process had played, in lines for the top of a dialogue.
func describeEarlier(before []testcase.Earlier) (lines []finding.Line) {
	const mostShown = 3
	if n := len(before) - mostShown; n > 0 {
		lines = append(lines, finding.Line{Text: fmt.Sprintf("the same process has played %d other cases, which the saved case holds", n)})
		before = before[n:]
	}
	for _, earlier := range before {
		var steps []string
		for _, step := range earlier.Steps {
			steps = append(steps, step.String())
		}
		text := "earlier, in the same process: "
		if earlier.Times > 1 {
			text = fmt.Sprintf("earlier, %d times in the same process: ", earlier.Times)
		}
		text += cmp.Or(strings.Join(steps, "; "), "an ordinary session")
		lines = append(lines, finding.Line{Text: textsafe.Clip(text, 200)})
	}
	return lines
}
