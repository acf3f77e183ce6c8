package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Monitor follows the workers of one fuzz function, and hands what they find to a triager.
// It is safe for concurrent use, and must be closed.
type Monitor struct {
	triager *triage.Triager
	dir     workdir

	mu      sync.Mutex
	profile *profile.Profile
	advice  advice
	written []byte
	tally   *trial.Tally
	// bans is how long each kind of step was last left out for.
	bans map[string]time.Duration
	// reruns counts the cases that were handed on without a finding, by their reason and last step.
	reruns map[string]int
	// checked holds the ids of the marked inputs that were played. An engine may play one again.
	checked map[string]bool
}

// NewMonitor makes the shared folder.
func NewMonitor(triager *triage.Triager) (*Monitor, error) {
	dir, err := os.MkdirTemp("", "mcpfuzz-")
	if err != nil {
		return nil, err
	}
	m := &Monitor{
		triager: triager, dir: workdir(dir), tally: trial.NewTally(), bans: map[string]time.Duration{}, reruns: map[string]int{},
		checked: map[string]bool{}, advice: advice{Avoid: map[string]time.Time{}},
	}
	if err = os.Mkdir(m.dir.path(notesDir), 0o700); err == nil {
		err = m.Poll()
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Env returns the variable that makes a test binary join the monitor.
func (m *Monitor) Env() (name, value string) { return dirEnv, string(m.dir) }

// Close removes the shared folder.
func (m *Monitor) Close() { _ = os.RemoveAll(string(m.dir)) }

func (m *Monitor) write(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return atomicfile.Write(m.dir.path(name), data)
}

// Stop holds the workers for good, from the next Poll on. The engine ends when it is interrupted.
func (m *Monitor) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advice.Stop = true
}

// Stopped reports whether Stop was called, or Poll has failed.
func (m *Monitor) Stopped() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.advice.Stop
}

// Tally returns what the workers have tried.
func (m *Monitor) Tally() *trial.Tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	tally := trial.NewTally()
	tally.Add(m.tally)
	return tally
}

// Poll reads new notes, and brings the advice up to date. An error means that fuzzing cannot go on.
func (m *Monitor) Poll() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes, failure := m.dir.takeNotes()
	for _, n := range notes {
		if err := m.take(n); failure == nil {
			failure = err
		}
	}
	if p := m.triager.Profile(); p != m.profile {
		m.profile, m.advice.RealClock = p, p.RealClock != ""
		failure = errors.Join(failure, m.write("profile", p))
	}
	m.advice.Stop = m.advice.Stop || failure != nil
	m.advice.Confirmed, m.advice.Noise = m.triager.Settled()
	if data, _ := json.Marshal(m.advice); !bytes.Equal(data, m.written) {
		m.written = data
		failure = errors.Join(failure, atomicfile.Write(m.dir.path("advice"), data))
	}
	return failure
}

func (m *Monitor) take(n note) error {
	switch {
	case n.Err != "":
		return errors.New(n.Err)
	case n.Tally != nil:
		m.tally.Add(n.Tally)
	case n.Suspect != nil:
		m.triager.Submit(*n.Suspect)
	case n.Loss != nil:
		return m.takeLoss(n.Loss)
	}
	m.check(n.Fixed)
	return nil
}

func (m *Monitor) check(marked string) {
	if marked != "" && !m.checked[marked] {
		m.checked[marked] = true
		m.tally.Checked++
	}
}

// takeLoss handles an input that cost a worker.
func (m *Monitor) takeLoss(l *loss) error {
	m.ban(l.Attempt.Step, l.Abort != nil && l.Abort.Spinning != nil)
	m.tally.Cases++
	m.check(l.Attempt.Fixed)
	c := trial.Trim(testcase.Decode(l.Attempt.Input, m.profile.Side))
	if l.Abort != nil {
		m.takeAbort(l, c)
		return nil
	}
	if strings.Contains(l.Stderr, "panic: deadlocked!") {
		m.rerunFew(l, c, "the engine's own limit of 10 s", false)
		return nil
	}
	result, err := testbin.Death(m.profile, c, nil, l.Stderr, errors.New(l.Exit))
	switch {
	case testbin.Overflowed(l.Stderr): // at the low limit, which proves nothing
		if !slices.ContainsFunc(result.Findings, m.confirmed) {
			m.rerun(l, c, false)
		}
	case err != nil:
		return err
	case result.ForGood:
		m.triager.UseRealClock(result.Frozen)
	default:
		m.submit(l, c, result.Findings)
	}
	return nil
}

func (m *Monitor) takeAbort(l *loss, c *testcase.Case) {
	switch a := l.Abort; {
	case a.ForGood:
		m.triager.UseRealClock(a.Frozen)
	case a.Frozen != "" || a.Overrun != "":
		m.rerunFew(l, c, a.Frozen+a.Overrun, true)
	default:
		m.submit(l, c, a.Result(m.profile, c, nil).Findings)
	}
}

func (m *Monitor) confirmed(f finding.Finding) bool {
	return slices.ContainsFunc(m.advice.Confirmed, func(known finding.Finding) bool { return known.SameCause(f) })
}

func (m *Monitor) submit(l *loss, c *testcase.Case, findings []finding.Finding) {
	for _, f := range findings {
		m.triager.Submit(triage.Suspect{Case: c, Finding: f, Mutated: true, History: l.History})
	}
}

// rerun hands on a case that has met one of a worker's limits, to be played without it.
func (m *Monitor) rerun(l *loss, c *testcase.Case, realClock bool) {
	suspect := triage.Unexplained(c)
	suspect.Mutated, suspect.RealClock, suspect.History = true, realClock, l.History
	m.triager.Submit(suspect)
}

// rerunFew is rerun for the first few cases with one reason, since each may take long.
func (m *Monitor) rerunFew(l *loss, c *testcase.Case, reason string, realClock bool) {
	const few = 3
	key := reason + l.Attempt.Step
	if m.reruns[key]++; m.reruns[key] <= few {
		m.rerun(l, c, realClock)
	}
}

// ban leaves a kind of step out for a while, longer each time. It is not for
// good, since another fault may lie behind the same step.
func (m *Monitor) ban(step string, spun bool) {
	first, longest := time.Second, 15*time.Second
	if spun { // which has cost seconds, where a crash costs milliseconds
		first, longest = 30*time.Second, 2*time.Minute
	}
	if now := time.Now(); step != "" && now.After(m.advice.Avoid[step]) {
		m.bans[step] = min(max(2*m.bans[step], first), longest)
		m.advice.Avoid[step] = now.Add(m.bans[step])
	}
}
