package campaign

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// An entry is a subject and its state in a run.
type entry struct {
	*Subject
	triager  *triage.Triager
	control  *control.Control
	fuzzer   Fuzzer
	passSize int
	// undecided says that a suspect on which the verdict may depend was left unexamined.
	undecided bool
	// announced holds the failing findings that have been printed.
	announced sync.Map

	// aside is where the corpus grows, if an earlier one must not be read.
	aside string

	share
	tally   *trial.Tally
	covered int
	samples []report.Sample

	mu  sync.Mutex
	err error
}

// NewTriager returns a triager for the subject, with its baseline read.
func (s *Subject) NewTriager(opts Options, say func(format string, args ...any)) (*triage.Triager, error) {
	accepted, err := baseline.Read(s.Baseline)
	policy := baseline.Policy{Accepted: accepted.For(s.Section), Strict: opts.Strict || s.Strict, FailOn: opts.FailOn}
	return &triage.Triager{Runner: s.Runner, Target: s.Name, Thorough: true, Unowned: s.Unowned, Policy: policy, Say: say}, err
}

// learn has a triager learn the subject. It returns the control that it gave the triager, if any, for the caller to close.
func (s *Subject) learn(ctx context.Context, triager *triage.Triager) (c *control.Control, err error) {
	if err := triager.Learn(ctx, s.Base); err != nil {
		return nil, err
	}
	if s.FindControl != nil {
		var sdk string
		if sdk, c, err = s.FindControl(ctx, triager.Profile()); c != nil {
			triager.UseControl(sdk, c)
		} else if err != nil && ctx.Err() == nil {
			triager.Say("cannot tell which SDK it uses, so every fault counts as yours: %s", textsafe.Line(err.Error()))
		}
	}
	if s.Instrument != nil {
		s.Instrument(ctx, triager)
	}
	if s.Learned != nil {
		s.Learned(ctx, triager)
	}
	return c, nil
}

func (c *campaign) newEntry(s *Subject) (e *entry, err error) {
	e = &entry{Subject: s, tally: trial.NewTally()}
	e.triager, err = s.NewTriager(c.Options, func(format string, args ...any) { c.say(e, format, args...) })
	e.triager.Elsewhere = func(f finding.Finding) *triage.Confirmed { return c.elsewhere(e, f) }
	return e, err
}

// fail keeps the first error that ends the subject's part in the run.
func (e *entry) fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil && err != nil {
		e.err = fmt.Errorf("%s: %w", e.Name, err)
	}
}

func (e *entry) failure() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Dir returns the folder, under an output folder, for the subject's files of one kind, such as "cases".
func (s *Subject) Dir(out, kind string) string {
	name := unsafeInName.ReplaceAllString(s.Name, "_")
	return filepath.Join(out, kind, name[max(0, len(name)-80):])
}

// prepare learns the subject, and starts its fuzzer.
func (c *campaign) prepare(ctx context.Context, e *entry) error {
	defer e.Runner.Close()
	var err error
	if e.control, err = e.learn(ctx, e.triager); err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the first case")
		}
		return err
	}
	if e.control != nil {
		e.control.Prepare(e.triager.Profile())
	}
	start := Start{Options: c.Options, Context: ctx, Triager: e.triager}
	start.Cores = c.coresEach()
	var given []*testcase.Case
	if !c.NoCorpus {
		saved, err := c.savedCases(e)
		files, shippedErr := shipped.Cases()
		if err := errors.Join(err, shippedErr); err != nil {
			return err
		}
		// Earlier findings are tried first, so that each run says whether they are still there.
		e.triager.Revisit(saved)
		given = testcase.Cases(files)
		start.Seeds = append(saved, given...)
	}
	if start.Pass = pass.Cases(e.triager.Profile(), given); e.IsProcess {
		start.Seeds = start.Seeds[:len(start.Seeds)-len(given)] // the pass or the rest has each of those
		start.Pass, start.Rest = pass.ForProcess(e.triager.Profile(), start.Pass)
	}
	e.passSize = len(start.Pass)
	dir := e.Dir(c.Out, "corpus")
	if _, err := os.Stat(dir); err == nil && c.NoCorpus {
		if e.aside, err = os.MkdirTemp(c.Out, ".corpus-"); err != nil {
			return err
		}
		dir = e.aside
	}
	start.Dir = dir
	fuzzer, err := e.Fuzz(start)
	if err == nil {
		e.fuzzer = fuzzer
	}
	return err
}

// savedCases returns the target's regression cases, and those that earlier runs have left in the output folder.
func (c *campaign) savedCases(e *entry) (cases []*testcase.Case, err error) {
	earlier, err := testcase.ReadPath(e.Dir(c.Out, "cases"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i, file := range append(earlier, e.Saved...) {
		if file.Target != e.Base.Side {
			continue
		}
		barred := trial.BarredTool(e.triager.Profile(), file.Case)
		switch {
		case barred == "":
			cases = append(cases, file.Case)
		case i < len(earlier):
			c.say(e, "%v", barredError(e.triager.Profile(), file.Path, barred))
		default:
			return nil, barredError(e.triager.Profile(), file.Path, barred)
		}
	}
	return cases, nil
}

func barredError(p *profile.Profile, path, tool string) error {
	why := "is not marked readOnlyHint"
	if slices.Contains(p.Excluded(), tool) {
		why = "the config file excludes"
	}
	return fmt.Errorf("%s cannot be played: it calls %s, which %s. %s allows that",
		textsafe.Line(path), textsafe.Line(tool), why, textsafe.Command("--tools", tool))
}

// joinCorpus adds what a run from the schema alone has grown to the corpus that it left unread.
func (c *campaign) joinCorpus(e *entry) error {
	if e.aside == "" {
		return nil
	}
	err := filepath.WalkDir(e.aside, func(path string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(e.Dir(c.Out, "corpus"), strings.TrimPrefix(path, e.aside))
		if file.IsDir() {
			return os.MkdirAll(to, 0o777)
		}
		return os.Rename(path, to)
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(e.aside)
}

func (e *entry) sample(at time.Duration) {
	before, unserved := e.covered, e.tally.Unserved
	if e.tally, e.covered = e.fuzzer.Progress(); e.tally.Unserved > unserved {
		e.triager.CheckHealth()
	}
	e.gained += e.covered - before
	if n := len(e.samples); e.covered > before && (n == 0 || at.Seconds()-e.samples[n-1].Seconds > at.Seconds()/100) {
		e.samples = append(e.samples, report.Sample{Seconds: at.Seconds(), Covered: e.covered})
	}
}

// save writes a finding's case, and completes the finding with where that is.
func (c *campaign) save(e *entry, found triage.Confirmed) (finding.Finding, error) {
	path, err := found.Save(e.Dir(c.Out, "cases"))
	found.Case, found.Replay = path, e.Replay(path)
	if e.failure() == nil { // what a target shows that cannot even start cannot be accepted
		found.Baseline = e.Baseline
	}
	found.Seconds = max(0, found.Seen.Sub(c.began).Seconds())
	return found.Finding, err
}
