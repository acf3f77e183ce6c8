package ledger

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file says how long an answer may take. The specification sets no deadline.

const (
	// hastyDeadline stands in for the user's deadline while fuzzing, where a late call is only a suspect.
	hastyDeadline = 2 * time.Second
	// A call may take slowdown times as long as its plain form did, and margin times what its arguments may ask for.
	slowdown, margin = 3, 4
	// longestVirtual is the most virtual time that the peer lets pass.
	longestVirtual = 5 * 365 * 24 * time.Hour
)

// RunsHandler reports whether the answer to a message waits for the user's code.
func RunsHandler(m *message) bool {
	return m.Answer() == nil && slices.Contains([]string{"tools/call", "resources/read", "prompts/get", "tasks/result"}, m.Method)
}

// Deadline returns how long the user's code may run without an answer or progress.
// On the real clock it is at most the profile's deadline for a call.
func Deadline(t *transcript.Transcript) time.Duration {
	switch {
	case t.Virtual:
		return t.Patience
	case t.Hasty:
		return min(max(hastyDeadline, t.Patience), t.Profile.CallDeadline())
	}
	return t.Profile.CallDeadline()
}

// Allowance returns how long the peer must wait for the answer to a message before it counts as late. It reports false
// if no wait is long enough, because the arguments may ask for more time than the peer can wait, as in a long sleep.
func Allowance(t *transcript.Transcript, m *message) (time.Duration, bool) {
	if !RunsHandler(m) || t.Profile.Side != schema.Server {
		return t.Patience, true
	}
	if task := awaitedTask(t, m); task != nil { // a task is meant to outlast any deadline, so only years of virtual time show that it is stuck
		allowance, known := TaskAllowance(t, task)
		return allowance, known && t.Virtual
	}
	// Virtual time costs nothing, so there a number may even count hours.
	unit, longest := time.Second, t.Profile.CallDeadline()
	if t.Virtual {
		unit, longest = time.Hour, longestVirtual
	}
	allowance, asked := Deadline(t), margin*largestAsk(t, m)*float64(unit)
	if tool := t.Profile.Tool(m.Params.Get("name").Str()); tool != nil && m.Method == "tools/call" {
		allowance = max(allowance, slowdown*tool.Takes)
		if tool.Takes > 0 && m.Params.Get("arguments").String() == tool.PlainArguments {
			asked = 0 // this very call was timed
		}
	}
	if asked > float64(longest) {
		return 0, false
	}
	return min(max(allowance, time.Duration(asked)), longest), true
}

// largestAsk returns how many units of time a request may be asking for: the product of its
// numbers, as a count of steps and the length of each would be. It is 0 if there are none.
func largestAsk(t *transcript.Transcript, m *message) (product float64) {
	count := func(text string) {
		n, err := strconv.ParseFloat(text, 64)
		if d, notDuration := time.ParseDuration(text); notDuration == nil {
			n, err = d.Seconds(), nil
		}
		if tooLarge := math.IsInf(n, 0); (err == nil || tooLarge) && n != 0 && !math.IsNaN(n) {
			product = max(product, 1) * max(math.Abs(n), 1)
		}
	}
	m.Params.Get("arguments").Walk(func(v *jsontree.Value) {
		if v.Is(jsontree.Number) {
			count(v.Text)
		} else if v.Is(jsontree.String) {
			count(strings.TrimSpace(v.Str()))
		}
	})
	if uri := m.Params.Get("uri").Str(); !slices.Contains(t.Profile.Resources, uri) {
		for _, digits := range strings.FieldsFunc(uri, func(r rune) bool { return !unicode.IsDigit(r) }) {
			count(digits)
		}
	}
	return product
}

// QuietSince returns when a wait that began at since was last restarted, by the request or by progress for it.
func QuietSince(m *message, since time.Duration) time.Duration {
	if len(m.Progress) > 0 {
		since = max(since, m.Progress[len(m.Progress)-1].At)
	}
	return max(since, m.At)
}

// OutOfTime reports whether the peer waited for the whole [Allowance] of a message before it gave up.
func OutOfTime(t *transcript.Transcript, m *message) bool {
	if !m.Wait.Happened() {
		return false
	}
	unanswered := *m // as it was when the peer gave up
	unanswered.Answers = slices.DeleteFunc(slices.Clone(m.Answers), func(a *message) bool { return m.Wait.Until.Before(a.Moment) })
	allowance, known := Allowance(t, &unanswered)
	return known && m.Wait.Until.At-QuietSince(m, m.Wait.Since.At) >= allowance
}

// Overdue reports whether a message that the peer gave up on is late beyond doubt. On the real clock a busy
// machine delays everything. So an answer that needs no handler counts as late only if a later probe was
// answered, or if the peer waited twice as long as usual.
func (l *Ledger) Overdue(m *message) bool {
	if !OutOfTime(l.Case, m) {
		return false
	}
	probed := l.Probe.Passed() && m.Wait.Until.Before(l.Probe.Moment)
	waitedLong := max(l.Teardown.At, m.Wait.Until.At)-m.Wait.Since.At >= 2*l.Case.Patience
	return l.Case.Virtual || RunsHandler(m) || probed || waitedLong
}

func (l *Ledger) waitedOut(s *Subject) bool {
	m := s.Message
	if m == nil && len(s.Stream.Up) > 0 {
		m = s.Stream.Up[0]
	}
	return m == nil || !m.Wait.Happened() || l.Overdue(m)
}

// handlersDone reports whether the handlers that a server may wait for, cancelled ones too, have had the time that they may need.
func (l *Ledger) handlersDone(*Subject) bool {
	if !l.Lingers.Happened() || AwaitsPeer(l.Session) {
		return true
	}
	return !slices.ContainsFunc(l.Asked, func(m *message) bool {
		allowance, known := Allowance(l.Case, m)
		return RunsHandler(m) && largestAsk(l.Case, m) > 0 && (!known || l.Lingers.Until.At-m.At < allowance)
	})
}

// modestDepth is nesting that the usual JSON parsers take, and modestSize a frame that is large by nothing else.
const modestDepth, modestSize = 256, 16 << 10

// MerelyDeep reports whether the only flaw of a request is nesting that the usual JSON parsers accept. JSON lets a
// parser limit the depth, so it reports false if the target has since sent an error without an id, which may be a refusal.
func MerelyDeep(s *transcript.Session, m *message) bool {
	if m.Kind != transcript.Request || !slices.Equal(m.Flaws, []transcript.Flaw{transcript.Oversize}) {
		return false
	}
	refusal := func(r *message) bool {
		return r.From == transcript.Target && m.Before(r.Moment) && r.Error != nil && r.Request == nil
	}
	return len(m.Frame) <= modestSize && m.Depth() <= modestDepth && !slices.ContainsFunc(s.Messages, refusal)
}
