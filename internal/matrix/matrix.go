// Package matrix plays a set of cases against a list of targets, and tabulates what
// came of each call and how each target came back.
package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Matrix is the results. Its JSON form is matrix.json.
type Matrix struct {
	Version     int      `json:"version"`
	Repeat      int      `json:"repeat"`
	Seconds     float64  `json:"seconds"`
	Interrupted bool     `json:"interrupted,omitempty"`
	Tables      []*Table `json:"tables"`
	// Errors are of the targets that could not be run.
	Errors []string `json:"errors,omitempty"`
}

// A Table compares the targets of one role and transport.
type Table struct {
	Role string `json:"role"`
	// Transport is the one on which the faults are played.
	Transport profile.Transport `json:"transport"`
	Targets   []string          `json:"targets"`
	Rows      []Row             `json:"rows"`
}

// A Row is one case, with a cell for each target.
type Row struct {
	Case     string `json:"case"`
	Comment  string `json:"comment,omitempty"`
	Disagree bool   `json:"disagree"`
	Cells    []Cell `json:"cells"`
}

// A Cell is the runs of one case on one target.
type Cell struct {
	Target string `json:"target"`
	Runs   []Run  `json:"runs"`
	// Findings are the crashes, and what else showed in every run.
	Findings []finding.Finding `json:"findings,omitempty"`
}

// Options are the settings of a matrix run.
type Options struct {
	// Jobs is how many targets are run side by side.
	Jobs int
	// Policy returns the policy for a target's findings.
	Policy func(target string) baseline.Policy
	// Done is told of each target as it is finished, by one goroutine at a time.
	Done func(label string)
}

// Failing reports whether a cell has a failing finding.
func (m *Matrix) Failing() bool {
	return slices.ContainsFunc(m.Tables, func(t *Table) bool { return len(t.failures()) > 0 })
}

// Run fills the matrix. If some target could not be run, it returns the others with an error.
func (p *Plan) Run(ctx context.Context, opts Options) (*Matrix, error) {
	began := time.Now()
	columns := make([]column, len(p.Targets))
	var group sync.WaitGroup
	var telling sync.Mutex
	jobs := make(chan struct{}, opts.Jobs)
	for i, target := range p.Targets {
		jobs <- struct{}{}
		group.Go(func() {
			defer func() { <-jobs }()
			c := &columns[i]
			*c = column{target: target, files: p.casesFor(target.Side()), repeat: p.Repeat, policy: opts.Policy(target.Name)}
			if c.err = c.fill(ctx); c.err == nil {
				telling.Lock()
				defer telling.Unlock()
				opts.Done(fmt.Sprintf("%s (%s %s)", target.Name, c.profile.Transport, c.role()))
			}
		})
	}
	group.Wait()
	m := &Matrix{Version: formatVersion, Repeat: p.Repeat, Seconds: time.Since(began).Seconds(), Interrupted: ctx.Err() != nil}
	var errs []error
	for _, c := range columns {
		if len(c.cells) > 0 {
			m.add(c)
		}
		if c.err != nil && !errors.Is(c.err, context.Canceled) {
			errs = append(errs, fmt.Errorf("%s: %w", c.target.Name, c.err))
			m.Errors = append(m.Errors, errs[len(errs)-1].Error())
		}
	}
	return m, errors.Join(errs...)
}

func (m *Matrix) add(c column) {
	i := slices.IndexFunc(m.Tables, func(t *Table) bool { return t.Role == c.role() && t.Transport == c.profile.Transport })
	if i < 0 {
		i, m.Tables = len(m.Tables), append(m.Tables, &Table{Role: c.role(), Transport: c.profile.Transport})
		for _, f := range c.files {
			m.Tables[i].Rows = append(m.Tables[i].Rows, Row{Case: caseName(f), Comment: f.Comment})
		}
	}
	t := m.Tables[i]
	t.Targets = append(t.Targets, c.target.Name)
	for i := range t.Rows {
		row, cell := &t.Rows[i], Cell{Target: c.target.Name}
		if i < len(c.cells) {
			cell = c.cells[i]
		}
		row.Disagree = row.Disagree || slices.ContainsFunc(row.Cells, cell.differs)
		row.Cells = append(row.Cells, cell)
	}
}

// differs leaves out what could not be tried on one of the two.
func (c Cell) differs(other Cell) bool {
	for _, a := range c.Runs {
		for _, b := range other.Runs {
			recoveryDiffers := a.Recovery != b.Recovery && a.Recovery != oneCall && b.Recovery != oneCall
			if a.Call != notMade && b.Call != notMade && (a.Call != b.Call || recoveryDiffers) {
				return true
			}
		}
	}
	return false
}

// A column is the work on one target.
type column struct {
	target process.Options
	files  []testcase.File
	repeat int
	policy baseline.Policy

	runner  *process.Runner
	profile *profile.Profile
	cells   []Cell
	err     error
}

func (c *column) role() string {
	if c.target.Proxy {
		return "proxy"
	}
	return c.target.Side().String()
}

func (c *column) fill(ctx context.Context) error {
	site, err := process.Open(ctx, c.target)
	if err != nil {
		return err
	}
	defer site.Close()
	c.runner = site.NewRunner()
	defer c.runner.Close()
	base := site.Base()
	for _, f := range c.files {
		if !slices.Contains(base.Revisions, f.Revision) {
			base.Revisions = append(base.Revisions, f.Revision)
		}
	}
	if c.profile, _, err = trial.Learn(ctx, c.runner, base); err != nil && ctx.Err() == nil {
		c.profile, _, err = trial.Learn(ctx, c.runner, site.Base()) // the cases are then played in the nearest revision
	}
	for i := 0; err == nil && i < len(c.files); i++ {
		var cell Cell
		if cell, err = c.cell(ctx, c.files[i]); err == nil {
			c.cells = append(c.cells, cell)
		}
	}
	return err
}

func (c *column) cell(ctx context.Context, file testcase.File) (Cell, error) {
	cell := Cell{Target: c.target.Name}
	var found []finding.Finding
	var restarts Recovery
	for range c.repeat {
		played, err := c.runner.Play(ctx, c.profile, process.Job{Job: trial.Job{Case: file.Case, Quick: true, Patient: true}, Renew: true}, nil)
		if err != nil {
			return cell, err
		}
		run := observe(file.Case, played)
		if run.Recovery == "" && c.keepsProcess(played) && c.works(ctx, false) {
			run.Recovery = newSession
		}
		if run.Recovery == "" && restarts == "" {
			if restarts = notAtAll; len(c.target.Command.Args) > 0 && c.works(ctx, true) {
				restarts = restart
			}
		}
		run.Recovery = cmp.Or(run.Recovery, restarts)
		cell.Runs, found = append(cell.Runs, run), count(found, played.Findings)
	}
	for _, f := range found {
		if f.Reruns = c.repeat; f.Level == finding.Crash || f.Recurred == c.repeat {
			f.Target, f.Case = c.target.Name, file.Path
			cell.Findings = append(cell.Findings, c.policy.Apply(baseline.OwnedByList(finding.WithSourceLine(f), c.profile), c.profile))
		}
	}
	return cell, ctx.Err()
}

// count adds the findings of one run to those of the earlier ones.
func count(found, more []finding.Finding) []finding.Finding {
	for _, f := range more {
		i := slices.IndexFunc(found, func(other finding.Finding) bool { return other.Key == f.Key })
		if i < 0 {
			i, found = len(found), append(found, f)
		}
		found[i].Recurred++
	}
	return found
}

// keepsProcess reports whether the next session would meet the same server.
func (c *column) keepsProcess(played process.Played) bool {
	return c.target.URL != "" && !c.target.Proxy && (!played.Died || len(c.target.Command.Args) == 0)
}

// works reports whether a plain session gets through, in a new process if that is asked for.
func (c *column) works(ctx context.Context, fresh bool) bool {
	plain := &testcase.Case{Target: c.profile.Side, Revision: c.profile.Revisions[0]}
	played, err := c.runner.Play(ctx, c.profile, process.Job{Job: trial.Job{Case: plain, Fresh: fresh, Quick: true, Patient: true}}, nil)
	return err == nil && played.Revision != "" && len(played.Run.Crashes) == 0 && (c.profile.Undriven || lives(played.Run.Main()))
}
