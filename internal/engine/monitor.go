package engine

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A Monitor follows the workers of one fuzz function, and hands what they find to a desk.
// It is safe for concurrent use, and must be closed.
type Monitor struct {
	desk *triage.Desk
	dir  workdir

	mu      sync.Mutex
	file    *os.File
	notes   *bufio.Reader
	partial []byte
	profile *profile.Profile
	advice  advice
	written []byte
	tally   *trial.Tally
	edges   int
	// bans is how long each kind of step was last left out for.
	bans     map[string]time.Duration
	pausedAt time.Time
	frozen   map[string]int
}

// NewMonitor makes the shared folder. seeds are for an engine that runs in another process.
func NewMonitor(desk *triage.Desk, seeds [][]byte) (*Monitor, error) {
	dir, err := os.MkdirTemp("", "mcpfuzz-")
	if err != nil {
		return nil, err
	}
	m := &Monitor{
		desk: desk, dir: workdir(dir), tally: trial.NewTally(), bans: map[string]time.Duration{}, frozen: map[string]int{},
		advice: advice{Avoid: map[string]time.Time{}},
	}
	if m.file, err = os.Create(m.dir.path("notes")); err == nil {
		m.notes = bufio.NewReader(m.file)
		err = errors.Join(m.write("seeds", seeds), m.Poll())
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Env returns the variable that makes a test binary join the monitor.
func (m *Monitor) Env() (name, value string) { return dirEnv, string(m.dir) }

// Seeds returns the seeds of the monitor that this process has joined.
func Seeds() (seeds [][]byte, err error) {
	err = joined().read("seeds", &seeds)
	return seeds, err
}

// Close removes the shared folder.
func (m *Monitor) Close() {
	_ = m.file.Close()
	_ = os.RemoveAll(string(m.dir))
}

func (m *Monitor) write(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return atomicfile.Write(m.dir.path(name), data)
}

// Pause holds the workers between two of the engine's calls, or lets them go on. It takes effect at the next Poll.
func (m *Monitor) Pause(paused bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if paused && !m.advice.Paused {
		m.pausedAt = time.Now()
	} else if !paused && m.advice.Paused { // a ban counts the target's own time
		for step, until := range m.advice.Avoid {
			m.advice.Avoid[step] = until.Add(time.Since(m.pausedAt))
		}
	}
	m.advice.Paused = paused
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

// Progress returns what the workers have tried, and how many edges they have covered.
func (m *Monitor) Progress() (*trial.Tally, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	tally := trial.NewTally()
	tally.Add(m.tally)
	return tally, m.edges
}

// Poll reads new notes, and brings the advice up to date. An error means that fuzzing cannot go on.
func (m *Monitor) Poll() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var failure error
	for {
		piece, err := m.notes.ReadBytes('\n')
		if m.partial = append(m.partial, piece...); err != nil {
			break
		}
		var n note
		if json.Unmarshal(m.partial, &n) == nil {
			if err := m.take(n); failure == nil {
				failure = err
			}
		}
		m.partial = nil
	}
	if p := m.desk.Profile(); p != m.profile {
		m.profile, m.advice.RealClock = p, p.RealClock != ""
		failure = errors.Join(failure, m.write("profile", p))
	}
	m.advice.Stop = m.advice.Stop || failure != nil
	m.advice.Confirmed, m.advice.Noise = m.desk.Settled()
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
		m.desk.Submit(*n.Suspect)
	case n.Input != nil || n.Abort != nil || n.Exit != "":
		return m.takeLoss(n)
	}
	m.edges = max(m.edges, n.Edges)
	return nil
}

// takeLoss handles an input that cost a worker.
func (m *Monitor) takeLoss(n note) error {
	m.ban(n.Step, n.Abort != nil && n.Abort.Spinning != nil)
	m.tally.Cases++
	c := trial.Trim(script.Decode(n.Input, m.profile.Side))
	var result trial.Result
	switch {
	case n.Abort != nil:
		result = n.Abort.Result(m.profile, c, nil)
	case strings.Contains(n.Stderr, "panic: deadlocked!"): // the engine's limit of 10 s, on a busy machine
	default:
		var err error
		if result, err = testbin.Death(m.profile, c, nil, n.Stderr, errors.New(n.Exit)); err != nil {
			return err
		}
	}
	for _, f := range result.Findings {
		m.desk.Submit(triage.Suspect{Case: c, Finding: f, Mutated: true})
	}
	const rerunsPerFreeze = 3
	if m.frozen[result.Frozen+n.Step]++; result.ForGood {
		m.desk.UseRealClock(result.Frozen)
	} else if result.Frozen != "" && m.frozen[result.Frozen+n.Step] <= rerunsPerFreeze {
		suspect := triage.Unexplained(c)
		suspect.Mutated, suspect.RealClock = true, true
		m.desk.Submit(suspect)
	}
	return nil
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
