package process

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/agent"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// answerLimit is how long an agent gets to answer. One that shares a thread with a handler that hangs never does.
const answerLimit = time.Second

// coverage is what the agents in a site's processes have reported.
type coverage struct {
	// unavailable is set once agents have turned out not to work.
	unavailable atomic.Bool

	mu    sync.Mutex
	edges map[uint32]bool
	lines linecov.Set
	// problem is why an agent could not work.
	problem string
}

// TryAgents plays a plain session with agents, and leaves them out from then on if that gives no coverage.
// It reports whether it does. An error says why not, for a command that was expected to.
func (s *Site) TryAgents(ctx context.Context, p *profile.Profile) (bool, error) {
	plain := &testcase.Case{Target: p.Side, Revision: p.Nearest(schema.Rev20251125)}
	job := trial.Job{Case: plain, Cover: true, Quick: true, Patient: true, Untried: true}
	if !s.covers(Job{Job: job}) {
		return false, nil
	}
	runner := s.NewRunner()
	defer s.shared.close()
	defer runner.Close()
	job.Crowd = 2 // a first start with an agent is slow, and no spare is wanted
	result, err := runner.Run(ctx, p, job)
	if err == nil && result.Revision != "" && len(s.Lines()) > 0 {
		return true, nil
	}
	s.coverage.unavailable.Store(true)
	s.coverage.mu.Lock()
	defer s.coverage.mu.Unlock()
	switch s.coverage.lines = nil; {
	case err != nil:
		return false, err
	case result.Revision == "":
		return false, errors.New("it does not start while its coverage is measured: " + result.Problem)
	case s.coverage.problem != "" || isScript(s.Command):
		return false, errors.New(s.Hide(cmp.Or(s.coverage.problem,
			"none of your own code was seen to run; --cover-packages names installed packages that are yours")))
	}
	return false, nil
}

var interpreter = regexp.MustCompile(`^(#!.*[/ ])?(node|npx|tsx|python[\d.]*|uvx?)(\.exe)?( |$)`)

// isScript guesses whether a command runs on Node or Python.
func isScript(c child.Command) bool {
	program, err := exec.LookPath(c.Args[0])
	if err != nil {
		program = filepath.Join(c.Dir, c.Args[0])
	}
	file, _ := os.Open(program) // one that cannot be opened has no first line
	defer func() { _ = file.Close() }()
	first, _, _ := bufio.NewReader(file).ReadLine()
	return interpreter.MatchString(filepath.Base(program)) || interpreter.Match(first)
}

// start starts a command, with agents if the job asks for them.
func (s *Site) start(c child.Command, job Job) (*child.Process, error) {
	if s.covers(job) || job.watcher != nil && s.hasAgents() {
		if err := s.addAgents(&c, job); err != nil {
			s.coverage.note(agent.Report{Error: err.Error()})
		}
	}
	p, err := child.Start(c)
	if err != nil && c.Agent != nil {
		c.Agent.Close()
	}
	if err == nil && job.watcher != nil {
		job.watcher.watch(p)
	}
	return p, err
}

func (s *Site) addAgents(c *child.Command, job Job) error {
	link, err := agent.Listen()
	if err != nil {
		return err
	}
	settings, err := link.Load(slices.Concat(os.Environ(), c.Env), agent.Options{Packages: s.CoverPackages, Watch: job.watcher != nil})
	if err != nil {
		link.Close()
		return err
	}
	c.Env, c.Agent = slices.Concat(c.Env, settings), link
	return nil
}

func (s *Site) hasAgents() bool {
	return !s.NoCoverage && len(s.Command.Args) > 0 && !s.coverage.unavailable.Load()
}

func (s *Site) covers(job Job) bool { return job.Cover && s.hasAgents() }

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
	if s.Unguided {
		return nil
	}
	return edges
}

// maxEdges is a limit for a target that makes up code as it runs.
const maxEdges = 1 << 20

// note takes in a report, and says whether it has a new edge.
func (c *coverage) note(r agent.Report) (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lines == nil {
		c.edges, c.lines = map[uint32]bool{}, linecov.Set{}
	}
	known := len(c.edges)
	for _, edge := range r.Edges {
		if known < maxEdges {
			c.edges[edge] = true
		}
	}
	for _, f := range r.Files {
		f.Path = scratch.Hide(f.Path)
		c.lines.Add(f)
	}
	c.problem = cmp.Or(r.Error, c.problem)
	return len(c.edges) > known
}

// Lines returns the line coverage of all the jobs that asked for coverage. A file in a scratch folder has the path of its original.
func (s *Site) Lines() []linecov.File {
	s.coverage.mu.Lock()
	defer s.coverage.mu.Unlock()
	files := s.coverage.lines.Files()
	for i, f := range files {
		files[i].Path = s.Command.Scratch.Original(f.Path)
	}
	return files
}

// claimFrames marks the frames in files that agents count as the user's, which may lie among installed packages.
func (s *Site) claimFrames(stack []finding.Frame) {
	s.coverage.mu.Lock()
	defer s.coverage.mu.Unlock()
	for i, frame := range stack {
		for path := range s.coverage.lines {
			if frame.Library && packageRoot(frame.File) != "" && packageRoot(path) == packageRoot(frame.File) {
				stack[i].Library = false
				break
			}
		}
	}
}

var installedPackage = regexp.MustCompile(`^.*[\\/](node_modules|site-packages|dist-packages)[\\/](@[^\\/]+[\\/])?[^\\/]+`)

func packageRoot(file string) string { return installedPackage.FindString(file) }

// Heap returns the bytes that are live in a process after a collection, if it has an agent that can tell.
func Heap(p *child.Process) (bytes int64, ok bool) {
	if p == nil || p.Agent == nil {
		return 0, false
	}
	report, answered := p.Agent.Ask(agent.Heap, 30*answerLimit) // Python walks all its objects
	return report.Bytes, answered && report.Bytes > 0
}
