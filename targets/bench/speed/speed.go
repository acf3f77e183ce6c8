// Package speed measures what the harness costs. It plays generated cases against
// a server, and then feeds that server the same frames with nothing around them.
package speed

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Loop is what one way of feeding a target got done.
type Loop struct {
	Seconds  float64 `json:"seconds"`
	Cases    int     `json:"cases"`
	Messages int     `json:"messages"`
	// Heard counts the bytes that the target wrote, in the loops that only count them.
	Heard int64 `json:"heard,omitempty"`
}

// CaseRate returns the cases per second.
func (l Loop) CaseRate() float64 { return float64(l.Cases) / l.Seconds }

// MessageRate returns the messages per second.
func (l Loop) MessageRate() float64 { return float64(l.Messages) / l.Seconds }

// A Result compares the three loops on one target.
type Result struct {
	Harness Loop `json:"harness"`
	Bare    Loop `json:"bare"`
	Bytes   Loop `json:"bytes"`
	// Mutants counts the frames that byte mutation changed, and StillJSON those of them that parse.
	Mutants   int `json:"mutants"`
	StillJSON int `json:"stillJSON"`
}

// Add adds the work of another process.
func (r *Result) Add(other Result) {
	for sum, l := range map[*Loop]Loop{&r.Harness: other.Harness, &r.Bare: other.Bare, &r.Bytes: other.Bytes} {
		*sum = Loop{sum.Seconds + l.Seconds, sum.Cases + l.Cases, sum.Messages + l.Messages, sum.Heard + l.Heard}
	}
	r.Mutants, r.StillJSON = r.Mutants+other.Mutants, r.StillJSON+other.StillJSON
}

// Seconds returns the time that the loops took together.
func (r *Result) Seconds() float64 { return r.Harness.Seconds + r.Bare.Seconds + r.Bytes.Seconds }

// batch is how many cases one loop plays before the next has its turn. Short
// turns spread the machine's other load evenly over the three.
const batch = 100

// maxGoroutines is where a campaign would replace its worker: what a target has leaked
// makes every later search for leaks slower.
const maxGoroutines = 400

// Measure runs the loops in turns, at least once, until they have taken d together or
// the process is exhausted. The rest of d then has to be spent in a new process.
func Measure(t *testing.T, target *inproc.Code, d time.Duration, seed uint64) (Result, error) {
	h := harness{executor: &inproc.Executor{Target: target, T: t}, rand: rand.New(rand.NewPCG(seed, 0)), tally: trial.NewTally()}
	var err error
	unlearned := &profile.Profile{Side: schema.Server, Transport: target.Transport}
	if h.profile, _, err = trial.Learn(context.Background(), h.executor, unlearned); err != nil {
		return Result{}, err
	}
	var r Result
	for r.Harness.Cases == 0 || r.Seconds() < d.Seconds() && runtime.NumGoroutine() < maxGoroutines {
		captures, err := h.turn(&r.Harness)
		if err != nil {
			return r, err
		}
		for _, capture := range captures {
			r.Bare.time("bare", func() { err = errors.Join(err, capture.feed(t, target, &r.Bare)) })
		}
		for _, capture := range captures {
			var mutants []string
			r.Bytes.time("bytes", func() {
				mutants = capture.mutate(h.rand)
				err = errors.Join(err, capture.feed(t, target, &r.Bytes))
			})
			r.countMutants(mutants)
		}
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r *Result) countMutants(frames []string) {
	for _, frame := range frames {
		if r.Mutants++; json.Valid([]byte(frame)) {
			r.StillJSON++
		}
	}
}

// time charges the loop for do, under a label by which a CPU profile can be split.
func (l *Loop) time(label string, do func()) {
	began := time.Now()
	pprof.Do(context.Background(), pprof.Labels("loop", label), func(context.Context) { do() })
	l.Seconds += time.Since(began).Seconds()
}

// A harness does for each input what a worker of a campaign does.
type harness struct {
	executor   *inproc.Executor
	profile    *profile.Profile
	rand       *rand.Rand
	tally      *trial.Tally
	costBudget trial.CostBudget
}

// turn plays a batch of cases, and returns what was sent in each.
func (h *harness) turn(loop *Loop) (captures []*capture, err error) {
	for len(captures) < batch {
		// Making the input is the engine's work, and is not timed.
		input := testcase.Random(h.rand, schema.Server).Encode()
		var run *peer.Run
		loop.time("harness", func() { run, err = h.play(input) })
		if abort := (*inproc.Abort)(nil); err != nil && !errors.As(err, &abort) {
			return nil, err
		}
		if err == nil && run != nil {
			captures = append(captures, record(run.Transcript))
			loop.Cases, loop.Messages = loop.Cases+1, loop.Messages+run.Sent()
		}
	}
	return captures, nil
}

// play returns no run for a case that it skips.
func (h *harness) play(input []byte) (*peer.Run, error) {
	c := trial.Trim(testcase.Decode(input, schema.Server))
	class, ok := h.costBudget.Admit(c)
	if !ok || c.Uses(testcase.Stall) { // a stall waits on the real clock, which would drown both loops
		return nil, nil
	}
	began := time.Now()
	run, err := h.executor.Play(h.profile, trial.Job{Case: c, Mutated: true, Quick: h.rand.IntN(8) != 0})
	h.costBudget.Spend(class, time.Since(began))
	if err == nil {
		h.tally.Count(run)
		rules.Judge(run.Transcript, h.tally.Rules)
	}
	return run, err
}
