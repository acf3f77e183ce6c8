package campaign

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/shipped"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// An entry is a subject and its state in a run.
type entry struct {
	*Subject
	desk      *triage.Desk
	fuzzer    Fuzzer
	examining sync.Mutex

	// aside is where the corpus grows, if an earlier one must not be read.
	aside string

	share
	tally   *trial.Tally
	covered int
	samples []report.Sample

	mu  sync.Mutex
	err error
}

// NewDesk returns a desk for the subject, with its baseline read.
func (s *Subject) NewDesk(opts Options, say func(format string, args ...any)) (*triage.Desk, error) {
	accepted, err := baseline.Read(s.Baseline)
	policy := baseline.Policy{Accepted: accepted.For(s.Section), Strict: opts.Strict || s.Strict, FailOn: opts.FailOn}
	return &triage.Desk{Runner: s.Runner, Target: s.Name, Thorough: true, Policy: policy, Say: say}, err
}

func (c *campaign) newEntry(s *Subject) (e *entry, err error) {
	e = &entry{Subject: s, tally: trial.NewTally()}
	e.desk, err = s.NewDesk(c.Options, func(format string, args ...any) { c.say(e, format, args...) })
	e.desk.Elsewhere = func(f finding.Finding) *triage.Confirmed { return c.elsewhere(e, f) }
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

// Dir returns the subject's folder of a kind, such as "cases", in an output folder.
func (s *Subject) Dir(out, kind string) string {
	name := unsafeInName.ReplaceAllString(s.Name, "_")
	return filepath.Join(out, kind, name[max(0, len(name)-80):])
}

// prepare learns the subject, and starts its fuzzer.
func (c *campaign) prepare(ctx context.Context, e *entry) error {
	if err := e.desk.Learn(ctx, e.Base); err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the first case")
		}
		return err
	}
	// Earlier findings are tried first, so that each run says whether they are still there.
	earlier, err := script.ReadPath(e.Dir(c.Out, "cases"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var seeds []*script.Case
	for _, file := range append(earlier, e.Saved...) {
		if file.Target == e.Base.Side && !c.NoCorpus {
			seeds = append(seeds, file.Case)
		}
	}
	e.desk.Revisit(seeds)
	if !c.NoCorpus {
		files, err := shipped.Cases()
		if err != nil {
			return err
		}
		seeds = append(seeds, script.Cases(files)...)
	}
	dir := e.Dir(c.Out, "corpus")
	if _, err := os.Stat(dir); err == nil && c.NoCorpus {
		if e.aside, err = os.MkdirTemp(c.Out, ".corpus-"); err != nil {
			return err
		}
		dir = e.aside
	}
	fuzzer, err := e.Fuzz(Start{Desk: e.desk, Seeds: seeds, Seed: c.Seed, Dir: dir, Cores: c.coresEach()})
	if err == nil {
		e.fuzzer = fuzzer
	}
	return err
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
	before := e.covered
	e.tally, e.covered = e.fuzzer.Progress()
	e.gained += e.covered - before
	if n := len(e.samples); e.covered > before && (n == 0 || at.Seconds()-e.samples[n-1].Seconds > at.Seconds()/100) {
		e.samples = append(e.samples, report.Sample{Seconds: at.Seconds(), Covered: e.covered})
	}
}

// save writes a finding's case, and completes the finding with where that is.
func (c *campaign) save(e *entry, found triage.Confirmed) (finding.Finding, error) {
	path, err := found.Save(e.Dir(c.Out, "cases"))
	found.Case, found.Replay = path, e.Replay(path)
	found.Seconds = max(0, found.Seen.Sub(c.began).Seconds())
	return found.Finding, err
}
