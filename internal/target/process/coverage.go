package process

import (
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/agent"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
)

// answerLimit is how long an agent gets to answer. One that shares a thread with a handler that hangs never does.
const answerLimit = time.Second

// coverage is what the agents in a site's processes have reported.
type coverage struct {
	mu    sync.Mutex
	edges map[uint32]bool
	lines linecov.Set
	// problem is why an agent could not work.
	problem string
}

// start starts a command, with agents if the job asks for coverage.
func (s *Site) start(c child.Command, job Job) (*child.Process, error) {
	if !s.covers(job) {
		return child.Start(c)
	}
	link, err := agent.Listen()
	if err != nil {
		s.coverage.note(agent.Report{Error: err.Error()})
		return child.Start(c)
	}
	c.Env, c.Agent = append(slices.Clip(c.Env), link.Env()), link
	p, err := child.Start(c)
	if err != nil {
		link.Close()
	}
	return p, err
}

func (s *Site) covers(job Job) bool { return job.Cover && !s.NoCoverage && len(s.Command.Args) > 0 }

// readEdges returns the edges that the processes have run since they were last read.
func (s *Site) readEdges(processes ...*child.Process) (edges []uint32) {
	for _, p := range processes {
		if p == nil || p.Agent == nil {
			continue
		}
		report, _ := p.Agent.Ask(agent.Edges, answerLimit)
		if edges = append(edges, report.Edges...); s.coverage.note(report) {
			report, _ = p.Agent.Ask(agent.Lines, answerLimit)
			s.coverage.note(report)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// note takes in a report, and says whether it has a new edge.
func (c *coverage) note(r agent.Report) (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.edges == nil {
		c.edges, c.lines = map[uint32]bool{}, linecov.Set{}
	}
	known := len(c.edges)
	for _, edge := range r.Edges {
		c.edges[edge] = true
	}
	if c.lines.Add(r.Files...); r.Error != "" {
		c.problem = r.Error
	}
	return len(c.edges) > known
}

// Lines returns the line coverage of all the jobs that asked for coverage.
func (s *Site) Lines() []linecov.File {
	s.coverage.mu.Lock()
	defer s.coverage.mu.Unlock()
	return s.coverage.lines.Files()
}

// Heap returns the bytes that are live in a process after a collection, if it has an agent that can tell.
func Heap(p *child.Process) (bytes int64, ok bool) {
	if p == nil || p.Agent == nil {
		return 0, false
	}
	report, answered := p.Agent.Ask(agent.Heap, 10*answerLimit)
	return report.Bytes, answered && report.Bytes > 0
}
