// Package gotest is what a fuzz function does under go test: it replays cases, or
// with -fuzz it runs the engine, and it prints and saves what is found.
package gotest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine"
	"github.com/mcpfuzz/mcpfuzz/internal/gosource/harvest"
	"github.com/mcpfuzz/mcpfuzz/internal/target/examples"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control/gocontrol"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Where a package keeps its baseline, and the saved cases of each fuzz function.
const (
	DataDir         = "testdata/mcpfuzz"
	DefaultBaseline = DataDir + "/baseline.txt"
)

// SchemaEnv names a schema file that overrides the fuzz function's own.
const SchemaEnv = "MCPFUZZ_SCHEMA"

// Run is the body of a fuzz function. Which process this is decides what it does.
func Run(f *testing.F, target *inproc.Code, settings testbin.Settings) {
	f.Helper()
	if path := os.Getenv(SchemaEnv); path != "" {
		var err error
		if target.Schema, err = schema.Load(path); err != nil {
			f.Fatal("mcpfuzz: ", err)
		}
	}
	switch {
	case testbin.IsChild():
		f.Add([]byte{})
		f.Fuzz(func(t *testing.T, _ []byte) {
			if err := testbin.Serve(&inproc.Executor{Target: target, T: t}, settings); err != nil {
				t.Fatal(err)
			}
		})
	case testFlag("fuzzworker") == "true":
		engine.Work(f, target, settings)
	default:
		s := &session{f: f, settings: settings, origins: map[string]string{}}
		if err := s.run(target); err != nil {
			f.Fatal("mcpfuzz: ", err)
		}
	}
}

func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

// startEngine returns when the engine has stopped. Only workers run the function that it is given.
func startEngine(f *testing.F, seeds [][]byte) {
	f.Helper()
	// By default the engine spends a minute on each new input, and hardly fuzzes.
	chosen := false
	flag.Visit(func(set *flag.Flag) { chosen = chosen || set.Name == "test.fuzzminimizetime" })
	if !chosen {
		_ = flag.Set("test.fuzzminimizetime", "0x")
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(*testing.T, []byte) {})
}

// A session is one run of a fuzz function in the process that the user started.
type session struct {
	f        *testing.F
	settings testbin.Settings
	triager  *triage.Triager
	fuzzing  bool
	// origins maps the key of a finding to the file whose case showed it.
	origins map[string]string
}

func (s *session) say(format string, args ...any) {
	fmt.Printf("mcpfuzz: %s: %s\n", s.f.Name(), fmt.Sprintf(format, args...))
}

func (s *session) run(target *inproc.Code) error {
	s.f.Helper()
	ctx, pattern := s.f.Context(), testFlag("fuzz")
	if pattern != "" {
		s.fuzzing, _ = regexp.MatchString(strings.Split(pattern, "/")[0], s.f.Name())
	}
	saved, err := testcase.ReadPath(filepath.Join(DataDir, s.f.Name()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Before it fuzzes one function, go test runs all the others. That should not take long.
	if pattern != "" && !s.fuzzing && len(saved) == 0 {
		s.f.Skip("another function is being fuzzed")
	}
	accepted, err := baseline.Read(s.settings.Baseline)
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	runner := &testbin.Runner{Binary: binary, Func: s.f.Name(), Args: inheritedFlags()}
	defer runner.Close()
	strict := s.settings.Strict || os.Getenv("MCPFUZZ_STRICT") != ""
	s.triager = &triage.Triager{
		Runner: runner, Target: s.f.Name(), Say: s.say,
		Policy: baseline.Policy{Accepted: accepted.For(s.f.Name()), Strict: strict},
	}
	control := gocontrol.ForRunningTest()
	defer control.Close()
	s.triager.Control = control
	if path := os.Getenv("MCPFUZZ_CASE"); path != "" {
		return s.debug(ctx, target, path)
	}
	if err := s.learn(ctx); err != nil {
		return err
	}
	if p := s.triager.Profile(); s.fuzzing && p.SDK != "" { // a replay builds it only if a finding would fail
		control.Prepare(p)
	}
	given, err := shipped.Cases()
	if err != nil {
		return err
	}
	if err := s.replay(ctx, saved, time.Hour); err != nil {
		return err
	}
	if _, failing := s.triager.Waiting(); s.fuzzing && !failing {
		return s.fuzz(ctx, testcase.Cases(append(given, saved...)))
	}
	if pattern == "" {
		if err := s.replay(ctx, given, shippedBudget); err != nil {
			return err
		}
	}
	return s.finishReplay(ctx, given, saved)
}

// inheritedFlags passes on the test's own flags, and where coverage is collected.
func inheritedFlags() (args []string) {
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.gocoverdir" || f.Name == "test.short" {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	return args
}

func (s *session) learn(ctx context.Context) error {
	base := s.settings.Profile.Clone()
	if s.fuzzing { // a replay must not change with the source
		base.Constants, _ = harvest.Constants(".") // fuzzing works without them
	}
	if err := s.triager.Learn(ctx, base); err != nil {
		return err
	}
	if unused := examples.Unused(s.triager.Profile()); unused != "" {
		s.say("%s", unused)
	}
	if skipped := s.triager.Profile().Skipped(); len(skipped) > 0 {
		s.say("not calling %s: not marked readOnlyHint. To allow a tool, pass fuzz.Tools(%q), or fuzz.Tools(\"*\") for all",
			textsafe.Line(textsafe.Clip(strings.Join(skipped, ", "), 400)), skipped[0])
	}
	return nil
}

// shippedBudget bounds the replay of the shipped corpus, which only the real clock comes near.
const shippedBudget = 15 * time.Second

func (s *session) replay(ctx context.Context, files []testcase.File, budget time.Duration) error {
	began := time.Now()
	for i, file := range files {
		if file.Target != s.triager.Profile().Side {
			continue
		}
		if time.Since(began) > budget {
			s.say("skipped %d of the cases that come with mcpfuzz, to save time; -fuzz starts from all of them", len(files)-i)
			break
		}
		own := budget > shippedBudget
		if tool := trial.BarredTool(s.triager.Profile(), file.Case); own && tool != "" {
			return fmt.Errorf("%s cannot be played: it calls %s, which is not marked readOnlyHint. fuzz.Tools(%q) allows that",
				file.Path, textsafe.Line(tool), tool)
		}
		result, err := s.triager.Try(ctx, trial.Job{Case: file.Case, Quick: !own, Mutated: !own, Patient: own})
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		for _, f := range result.Findings {
			if _, known := s.origins[string(f.Key)]; own && !known {
				s.origins[string(f.Key)] = file.Path
			}
		}
	}
	return nil
}

// finishReplay reports what the replay found, and then plays the engine's own files in testdata/fuzz.
func (s *session) finishReplay(ctx context.Context, given, saved []testcase.File) error {
	s.f.Helper()
	if err := s.settle(ctx); err != nil || s.report() {
		return err
	}
	if err := s.triager.Profile().Unlisted(); err != nil {
		return err
	}
	if s.fuzzing { // what seemed to fail did not hold up
		return s.fuzz(ctx, testcase.Cases(append(given, saved...)))
	}
	s.f.Fuzz(func(t *testing.T, data []byte) {
		c := trial.Trim(testcase.Decode(data, s.triager.Profile().Side))
		_, err := s.triager.Try(ctx, trial.Job{Case: c, Mutated: true})
		if err = errors.Join(err, s.settle(ctx)); err != nil {
			t.Fatal("mcpfuzz: the case could not be run: ", err)
		}
		for _, text := range s.failures() {
			t.Error(text)
		}
	})
	return nil
}

// debug plays one case in this process, where a debugger can follow it.
func (s *session) debug(ctx context.Context, target *inproc.Code, path string) error {
	c, err := testcase.ReadFile(path)
	if err != nil {
		return err
	}
	if err := s.learn(ctx); err != nil {
		return err
	}
	s.f.Add([]byte{})
	s.f.Fuzz(func(t *testing.T, _ []byte) {
		_, leave, err := s.settings.EnterScratch()
		if err != nil {
			t.Fatal("mcpfuzz: ", err)
		}
		defer leave()
		executor := &inproc.Executor{Target: target, T: t, Unhurried: true}
		result, err := executor.Run(ctx, s.triager.Profile(), trial.Job{Case: c, Patient: true, Trace: true})
		if err != nil {
			t.Fatal("mcpfuzz: ", err)
		}
		s.show(t, result, path)
	})
	return nil
}
