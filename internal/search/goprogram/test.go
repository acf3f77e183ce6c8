package goprogram

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine/gotest"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Test is the body of a fuzz function for a program. go test does what mcpfuzz check does, and go test -fuzz does
// what mcpfuzz run does. Go's own fuzzing engine is no use here, because it sees only the coverage of its own process.
func Test(f *testing.F, settings testbin.Settings) error {
	f.Helper()
	if testbin.IsChild() {
		testbin.Describe(settings)
		f.SkipNow()
	}
	pattern := testFlag("fuzz")
	fuzzing, _ := regexp.MatchString(strings.Split(pattern, "/")[0], f.Name())
	if fuzzing = fuzzing && pattern != ""; pattern != "" && !fuzzing {
		f.Skip("another function is being fuzzed")
	}
	ctx, stop := signal.NotifyContext(f.Context(), os.Interrupt)
	defer stop()
	dependOnSource(settings.Program.Dir)
	r, err := play(ctx, f, settings, fuzzing)
	if r != nil {
		r.PrintSummary(os.Stdout, false)
		for _, found := range r.Findings {
			if found.Failing {
				f.Error(explain(f.Name(), found, settings.Baseline, fuzzing))
			}
		}
	}
	switch {
	case f.Failed():
		return nil // which has stopped the run
	case err == nil && fuzzing:
		f.SkipNow() // f.Fuzz would start Go's engine
	case err == nil:
		f.Fuzz(func(*testing.T, []byte) {})
	}
	return err
}

func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

func play(ctx context.Context, f *testing.F, settings testbin.Settings, fuzzing bool) (*report.Report, error) {
	saved, err := testcase.ReadPath(filepath.Join(gotest.DataDir, f.Name()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s, err := Open(ctx, settings, Options{Name: f.Name(), BuildFlags: buildFlags()})
	if err != nil {
		return nil, err
	}
	s.Baseline, s.Saved = settings.Baseline, saved
	s.Replay = func(string) string { return textsafe.Command("go", "test", "-run", "^"+f.Name()+"$") }
	cores, _ := strconv.Atoi(testFlag("parallel"))
	opts := campaign.Options{Check: !fuzzing, Cores: cmp.Or(cores, runtime.GOMAXPROCS(0)), Strict: os.Getenv("MCPFUZZ_STRICT") != ""}
	if path := os.Getenv("MCPFUZZ_CASE"); path != "" {
		files, err := testcase.ReadPath(path)
		if err != nil {
			s.Close()
			return nil, err
		}
		return campaign.Replay(ctx, []*campaign.Subject{s}, files, opts, true, os.Stdout)
	}
	if opts.Out = f.TempDir(); !fuzzing {
		return campaign.Run(ctx, []*campaign.Subject{s}, opts, io.Discard)
	}

	const forEver = 100_000 * time.Hour
	limit, _ := time.ParseDuration(testFlag("fuzztime"))
	opts.Cases, _ = strconv.ParseInt(strings.TrimSuffix(testFlag("fuzztime"), "x"), 10, 64)
	opts.Time, opts.Seed, opts.FailFast = cmp.Or(limit, forEver), uint64(rand.Uint32()), true
	if cache := testFlag("fuzzcachedir"); cache != "" { // the corpus is kept where Go's engine keeps its own
		opts.Out = filepath.Join(cache, f.Name()+".mcpfuzz")
	}
	f.Logf("fuzzing with seed %d", opts.Seed)
	return campaign.Run(ctx, []*campaign.Subject{s}, opts, io.Discard)
}

// explain returns the text of a failing finding. While fuzzing, it saves the case as a regression test.
func explain(function string, found finding.Finding, baseline string, fuzzing bool) string {
	text, err := os.ReadFile(found.Case)
	if found.Case = filepath.Join(gotest.DataDir, function, filepath.Base(found.Case)); err == nil && fuzzing {
		err = atomicfile.Write(found.Case, text)
	}
	_, unsaved := os.Stat(found.Case)
	if unsaved != nil {
		found.Case = ""
	}
	found.Baseline = "" // go test has no --accept
	var b strings.Builder
	b.WriteString("\n")
	console.PrintFinding(&b, found, false)
	if err != nil {
		b.WriteString(err.Error() + "\n")
	}
	if unsaved != nil {
		b.WriteString("The case:\n" + string(text))
	}
	return b.String() + "To accept this finding, add its key to " + baseline
}

// buildFlags returns those of the running test that the program is built with too.
func buildFlags() (flags []string) {
	info, ok := debug.ReadBuildInfo()
	for i := 0; ok && i < len(info.Settings); i++ {
		switch setting := info.Settings[i]; setting.Key {
		case "-tags":
			flags = append(flags, "-tags="+setting.Value)
		case "-race":
			flags = append(flags, "-race")
		}
	}
	return flags
}

// dependOnSource keeps go test from repeating an earlier pass after the program has changed, though the test does
// not import it. go test notes the files that a test looks at, if their paths start with the folder of its module.
func dependOnSource(dir string) {
	here, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && path != dir && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if rel, err := filepath.Rel(here, path); err == nil {
			_, _ = os.Stat(here + string(filepath.Separator) + rel) // Join would take the start away
		}
		return nil
	})
}
