package process

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/growth"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	// A screening ends after screeningTime or screeningRepeats. A proof, which a patient job asks for, gets proofTime.
	screeningTime, proofTime = time.Second, 15 * time.Second
	screeningRepeats         = 1500
	// longestProof is how many times its time a proof gets if that would decide it, since a Python server answers slowly.
	longestProof = 3
	// leastRepeats gives the readings that a verdict needs, however long they take.
	leastRepeats = 16
	// If a reading of the heap takes longer than slowReading, as in Python, a screening takes only
	// two more: after warmedUp repeats, which is one of the counts of growth.Next, and at its end.
	slowReading, warmedUp = 100 * time.Millisecond, 33
	// stepsAtOnce is about how many steps one session gets, since a session costs more than a step.
	stepsAtOnce = 32
)

// A repetition plays one case again and again in one process, and reads what that holds.
type repetition struct {
	*Runner
	ctx     context.Context
	profile *profile.Profile
	job     Job
	// discount is the growth that does not count, by resource.
	discount func(transcript.Resource) float64

	process *child.Process
	repeats int
	// dialogue is that of the first session, which is the shortest.
	dialogue []finding.Line
	series   []*growth.Series
	// swollen says that the process has had all the memory that it is to get.
	swollen bool
	// last is the latest session. If broken is set, the process did not get through it, or cannot be measured.
	last   Played
	broken bool
	// abandoned holds the ids of the first sessions.
	abandoned []string
}

// CanMeasure reports whether the site has a process of ours that outlives a case, and can be sent many requests.
func (s *Site) CanMeasure() bool {
	return len(s.Command.Args) > 0 && s.Rate == 0 && !s.AllowRemote && (s.Upstream == "" || s.reusable.Load())
}

// Shares reports whether other runners use the same process, and so wait while it is measured.
func (r *Runner) Shares() bool { return r.turns != nil }

// measure plays a case that is to find a leak. Without patience it is a screening, whose findings are only suspects.
func (r *Runner) measure(ctx context.Context, p *profile.Profile, job Job, exercised map[string]int64) (Played, error) {
	subjects, storesNothing := growth.Subjects(p, job.Case)
	if !storesNothing {
		job.Case = job.Case.Alone()
		return r.Play(ctx, p, job, exercised)
	}
	m := &repetition{Runner: r, ctx: ctx, profile: p, job: job, discount: func(transcript.Resource) float64 { return 0 }}
	if m.abandons() {
		m.discount = sessionAllowance
	}
	err := m.exclusively(func() error {
		if err := m.repeat(); err != nil || m.broken || m.abandons() {
			return err
		}
		defer m.discardIfGrown()
		return m.rest()
	})
	if err != nil || m.broken {
		return m.last, err
	}
	grown := m.growth()
	linear := slices.ContainsFunc(grown, func(g transcript.Growth) bool { return g.Linear })
	switch {
	case m.abandons():
		m.awaitExpiry(grown)
		err = m.exclusively(func() error { m.discardIfGrown(); return nil })
	case linear && slices.ContainsFunc(subjects, func(word string) bool { return word != "ping" }):
		err = m.compareWithPings(grown)
	}
	for i := range grown {
		grown[i].Of = subjects
	}
	run := &peer.Run{Transcript: transcript.New(p), Case: job.Case}
	run.Growth = grown
	judged := trial.Conclude(run, trial.Job{}, exercised)
	result := m.last.Result
	result.Case, result.History, result.Findings = job.Case, trial.History{}, judged.Findings
	result.Dialogue = m.dialogue
	r.site.hideResult(&result)
	return Played{Result: result, Run: m.last.Run}, err
}

func (m *repetition) abandons() bool { return m.job.Case.Finds == rules.AbandonedLeakID }

// exclusively keeps other runners from a shared process, since what they leave would be counted.
func (m *repetition) exclusively(do func() error) error {
	if m.turns != nil {
		if err := m.turns.Acquire(m.ctx, allTurns); err != nil {
			return err
		}
		defer m.turns.Release(allTurns)
	}
	return do()
}

// repeat goes on until each resource has levelled off, one has grown enough, or the time is up.
func (m *repetition) repeat() error {
	limit := screeningTime
	if m.job.Patient {
		limit = proofTime
	}
	var spent, starved time.Duration
	for {
		began, first, waited := time.Now(), m.repeats == 0, m.process.Starved()
		for goal := growth.Next(m.repeats); m.repeats < goal; {
			if err := m.playOnce(goal - m.repeats); err != nil || m.broken {
				return err
			}
		}
		if !first { // neither the start of the process counts, nor a reading
			spent, starved = spent+time.Since(began), starved+m.process.Starved()-waited
		}
		skipsHeap := m.sparse() && m.repeats != warmedUp
		m.read(!skipsHeap, func(s *growth.Series, amount int64) { s.Add(m.repeats, amount) })
		// A loaded machine gets more time, so that it comes to the same verdict.
		allowed := limit + min(starved, 3*limit)
		late := spent > allowed && !m.nearsProof(float64(longestProof*allowed)/float64(spent))
		if m.broken || m.swollen || m.settled() || m.repeats >= leastRepeats && late {
			if skipsHeap {
				heap, collected := Heap(m.process)
				m.series[len(m.series)-1].Add(m.repeats, heap)
				m.broken = m.broken || !collected
			}
			return nil
		}
	}
}

// nearsProof reports whether so many times the repeats would turn a warning into a leak.
func (m *repetition) nearsProof(times float64) bool {
	return m.job.Patient && !m.abandons() && times > 1 &&
		slices.ContainsFunc(m.sought(), func(s *growth.Series) bool { return s.WouldBeUnbounded(times) })
}

func (m *repetition) sparse() bool {
	return slices.ContainsFunc(m.series, func(s *growth.Series) bool { return s.Sparse })
}

// playOnce plays one session, with up to so many copies of the steps.
func (m *repetition) playOnce(most int) (err error) {
	job, steps, copies := m.job, m.job.Case.Steps, 1
	if len(steps) > 0 && !m.abandons() {
		copies = min(most, max(1, stepsAtOnce/len(steps)))
	}
	job.Case = job.Case.Alone().With(slices.Repeat(steps, copies))
	job.Fresh, job.Abandon = job.Fresh && m.repeats == 0, m.abandons()
	job.Reuse, job.Quick, job.Cover, job.DeferEdges = true, true, true, true
	// One late answer would end the repeats. Patience costs nothing with a server, and with a client several pauses in each session.
	job.Patient = m.site.Upstream == ""
	job.Crowd = max(job.Crowd, 1) // which starts no spare process
	if m.last, err = m.playSession(m.ctx, m.profile, job, nil); err != nil {
		return err
	}
	if m.repeats == 0 {
		m.process, m.dialogue = m.last.process, m.last.Dialogue
	}
	crashed := slices.ContainsFunc(m.last.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash })
	// Requests that are left unanswered hold memory with good reason.
	stuck := slices.ContainsFunc(m.last.Findings, func(f finding.Finding) bool { return rules.Unresponsive(f.Rule) })
	if m.broken = crashed || stuck || m.last.Revision == "" || m.process == nil || m.last.process != m.process; m.broken {
		return nil
	}
	if m.repeats += copies; m.abandons() && len(m.abandoned) < expiryLooks {
		m.abandoned = append(m.abandoned, m.last.Run.Main().ID)
	}
	return nil
}

// keepsGarbage names runtimes that may fill much of the machine's memory before they collect any.
var keepsGarbage = []string{"java", "dotnet"}

// read passes on how much the process holds of each resource.
func (m *repetition) read(withHeap bool, take func(*growth.Series, int64)) {
	var heap int64
	collected, began := false, time.Now()
	if withHeap { // first, since a collection may close files
		heap, collected = Heap(m.process)
	}
	slow := time.Since(began) > slowReading
	h, alive := m.process.Holdings()
	if m.series == nil {
		resources := []transcript.Resource{transcript.Children, transcript.Files, transcript.Sockets}
		if collected {
			resources = append(resources, transcript.Heap)
		} else if !slices.ContainsFunc(h.Processes, func(name string) bool { return slices.Contains(keepsGarbage, name) }) {
			resources = append(resources, transcript.Resident)
		}
		for _, resource := range resources {
			sparse := resource == transcript.Heap && slow && !m.job.Patient
			m.series = append(m.series, &growth.Series{Resource: resource, Discount: m.discount(resource), Sparse: sparse})
		}
	}
	amounts := map[transcript.Resource]int64{
		transcript.Heap: heap, transcript.Resident: h.Resident,
		transcript.Files: int64(h.Files), transcript.Sockets: int64(h.Sockets), transcript.Children: int64(len(h.Processes)),
	}
	for _, s := range m.series {
		if s.Resource == transcript.Heap && !withHeap {
			continue
		}
		take(s, amounts[s.Resource])
		m.broken = m.broken || !alive || s.Resource == transcript.Heap && !collected
	}
	m.swollen = h.Resident > m.process.MaxMemory()/2
}

// sought returns the series that the job is about. A screening is about all.
func (m *repetition) sought() []*growth.Series {
	return slices.DeleteFunc(slices.Clone(m.series), func(s *growth.Series) bool {
		return m.job.Patient && !m.abandons() && rules.GrowthRule(transcript.Growth{Resource: s.Resource}) != m.job.Case.Finds
	})
}

func (m *repetition) settled() bool {
	sought := m.sought()
	if !slices.ContainsFunc(sought, func(s *growth.Series) bool { return !s.Level() }) {
		return true
	}
	if m.job.Patient && !m.abandons() {
		return slices.ContainsFunc(sought, (*growth.Series).Unbounded) || m.series[0].Unbounded() // more children would swamp the machine
	}
	return slices.ContainsFunc(sought, (*growth.Series).Telling) || !m.job.Patient && m.repeats >= screeningRepeats
}

// rest lets timers, idle connections and short-lived children end before a proof is final.
func (m *repetition) rest() error {
	if m.job.Patient && slices.ContainsFunc(m.sought(), (*growth.Series).Telling) {
		if !sleep(m.ctx, m.profile.CallDeadline()*2/5) {
			return m.ctx.Err()
		}
		m.read(true, (*growth.Series).Revise)
	}
	return nil
}

// discardIfGrown ends a process in which the memory that was freed would hide the next leak.
func (m *repetition) discardIfGrown() {
	if m.swollen || slices.ContainsFunc(m.series, (*growth.Series).Telling) {
		m.executor.close()
	}
}

func (m *repetition) growth() (all []transcript.Growth) {
	children := m.series[0]
	for _, s := range m.sought() {
		g := s.Growth()
		if g.Linear = s.Suspect(); m.job.Patient {
			g.Linear, g.Short = s.Telling() || s.Unbounded(), !s.Unbounded()
		}
		if s != children && children.Linear() { // each child brings its own files and memory
			g.Linear = false
		}
		g.Abandoned = m.abandons()
		all = append(all, g)
	}
	return all
}

// compareWithPings clears the steps of any growth that the session, or any request at all, would bring.
func (m *repetition) compareWithPings(grown []transcript.Growth) error {
	ping := testcase.Step{Verb: m.job.Case.Steps[0].Verb, Method: "ping"}
	plain := &repetition{Runner: m.Runner, ctx: m.ctx, profile: m.profile, job: m.job, discount: m.discount}
	plain.job.Case = m.job.Case.With(slices.Repeat([]testcase.Step{ping}, len(m.job.Case.Steps)))
	plain.job.Patient, plain.job.Fresh = false, false
	err := m.exclusively(func() error { defer plain.discardIfGrown(); return plain.repeat() })
	if err != nil || plain.broken {
		return err
	}
	for i := range grown {
		for _, s := range plain.series {
			if g := &grown[i]; s.Resource == g.Resource && s.Linear() {
				g.Plain = s.Growth().Each
				g.Linear = g.Linear && g.Each > 2*g.Plain
			}
		}
	}
	return nil
}
