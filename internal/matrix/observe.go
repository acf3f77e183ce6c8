package matrix

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Run is what came of playing a case once.
type Run struct {
	Call     Outcome  `json:"call"`
	Recovery Recovery `json:"recovery"`
	// CleanupMs is how long the target took to let go, if the case itself ends the session in good order.
	CleanupMs *int64 `json:"cleanupMs,omitempty"`
}

// An Outcome is what came of the first call of a case.
type Outcome string

const (
	result    Outcome = "result"
	failure   Outcome = "error"
	timeout   Outcome = "timeout"
	cancelled Outcome = "cancelled"
	noAnswer  Outcome = "no answer"
	hang      Outcome = "hang"
	notMade   Outcome = "n/a"
)

// A Recovery is the least that it took to get an answer from the target again.
type Recovery string

const (
	sameSession Recovery = "same session"
	newSession  Recovery = "new session"
	restart     Recovery = "restart"
	notAtAll    Recovery = "not at all"
	// oneCall is for a client that takes no orders, and so cannot be probed.
	oneCall Recovery = "not probed"
)

// observe leaves Recovery empty if it takes another session to tell.
func observe(c *testcase.Case, played process.Played) Run {
	s, p := played.Run.Main(), played.Run.Profile
	var run Run
	switch {
	case p.Side == schema.Server:
		run.Call = serverOutcome(c, p, s)
	case p.Undriven:
		run.Call = undrivenOutcome(c, played)
	default:
		run.Call = clientOutcome(s)
	}
	handshakes := 0
	for _, m := range s.Messages {
		if m.From == transcript.Target && m.Method == "initialize" {
			handshakes++
		}
	}
	switch {
	case p.Undriven:
		run.Recovery = oneCall
	case played.Renewed || lives(s) && handshakes > 1 && !p.Relays:
		run.Recovery = newSession
	case lives(s) && !played.Died:
		run.Recovery = sameSession
	}
	if played.Downstream != nil && played.Downstream.Main() != nil {
		s = played.Downstream.Main()
	}
	if took, ok := cleanup(s); ok && !p.Undriven &&
		slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return s.Is(testcase.How, "delete") }) {
		ms := took.Milliseconds()
		run.CleanupMs = &ms
	}
	return run
}

// lives reports whether a session passed its probe. A client that has started
// another server gets its answer from that one, where the probe does not see it.
func lives(s *transcript.Session) bool {
	if s.Probe != nil {
		return s.Probe.Passed()
	}
	return slices.ContainsFunc(s.Calls, func(c *transcript.Call) bool {
		return c.Step < 0 && c.Method == "tools/call" && c.Returned.Happened() && !c.Failed
	})
}

// equipped reports whether the server has each kind of tool that the case asks for.
func equipped(c *testcase.Case, p *profile.Profile) bool {
	return !slices.ContainsFunc(c.Steps, func(step testcase.Step) bool {
		return step.Method == "tools/call" && !slices.ContainsFunc(p.Callable(), func(t *profile.Tool) bool {
			return (t.Slow() || !strings.Contains(step.Data, "$slow-tool")) && (t.Asks != "" || !strings.Contains(step.Data, "$asking-tool"))
		})
	})
}

func serverOutcome(c *testcase.Case, p *profile.Profile, s *transcript.Session) Outcome {
	i := slices.IndexFunc(s.Messages, func(m *transcript.Message) bool {
		return m.From == transcript.Peer && m.Kind == transcript.Request && m.Step >= 0
	})
	if i < 0 || !equipped(c, p) {
		return notMade
	}
	switch m := s.Messages[i]; {
	case m.Outcome() != nil && m.Outcome().Get("isError").Source() != "true":
		return result
	case m.Answer() != nil || m.Stream != nil && m.Stream.Status >= 400:
		return failure
	case m.Wait.Happened():
		return hang
	}
	return noAnswer
}

func clientOutcome(s *transcript.Session) Outcome {
	i := slices.IndexFunc(s.Calls, func(c *transcript.Call) bool { return c.Step >= 0 && c.Method != transcript.Close })
	if i < 0 && !s.Calls[0].Failed && s.Calls[0].Returned.Happened() {
		return notMade
	}
	switch c := s.Calls[max(i, 0)]; { // with no call made, it is connecting that failed
	case c.Unsupported:
		return notMade
	case c.Late.Happened() || !c.Returned.Happened():
		return hang
	case !c.Failed:
		return result
	case c.Cancelled.Happened():
		return cancelled
	case c.TimedOut():
		return timeout
	}
	return failure
}

// undrivenOutcome goes by what the client has printed of its call, or else by its exit status.
func undrivenOutcome(c *testcase.Case, played process.Played) Outcome {
	s := played.Run.Main()
	if c.Uses(testcase.Cancel) {
		return notMade
	}
	for _, call := range s.Calls {
		if !slices.ContainsFunc(c.Steps, func(step testcase.Step) bool { return step.Method == call.Method }) {
			continue
		}
		if call.Failed {
			return failure
		}
		return result
	}
	switch {
	case played.Exit.Killed:
		return noAnswer
	case played.Exit.Code != 0:
		return failure
	}
	return result
}

func cleanup(s *transcript.Session) (time.Duration, bool) {
	for _, c := range s.Calls {
		if c.Method == transcript.Close {
			return c.Returned.At - c.Started.At, c.Returned.Happened()
		}
	}
	for _, st := range s.Streams {
		if st.Verb == "DELETE" {
			return st.Ended.At - st.Opened.At, st.Done()
		}
	}
	return s.Closed.At - s.Left.At, s.Left.Before(s.Closed) && s.Closed.Happened()
}
