// Bench measures mcpfuzz: the real bugs that it finds, the code of the Go SDKs that it
// reaches, its speed, its false findings and its memory. docs/benchmark.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/benchcmd"
)

type options struct {
	parts []string
	// only picks releases by name.
	only *regexp.Regexp
	// against names a commit to compare with, or is empty.
	against                               string
	trials, publicTrials, jobs            int
	time, publicTime, leakTime, speedTime time.Duration
	seed                                  uint64
	rescore                               bool
	out, docs, profile                    string
}

// A bench is one run of the command.
type bench struct {
	options
	*tool
}

// parts are run in this order. Each adds to the results file as it goes.
var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"references", func(b *bench, ctx context.Context) error { return b.recordReferences(ctx, bugs, referenceDir) }},
	{"public-references", func(b *bench, ctx context.Context) error { return b.recordReferences(ctx, publicBugs, publicDir) }},
	{"speed", (*bench).measureSpeed},
	{"bugs", (*bench).measureBugs},
	{"public", func(b *bench, ctx context.Context) error {
		return b.measure(ctx, publicReleases, b.publicTrials, b.publicTime, scoreBugs)
	}},
	{"newest", func(b *bench, ctx context.Context) error {
		return b.measure(ctx, newest, b.trials, b.time, b.scoreNewest)
	}},
	{"leaks", func(b *bench, ctx context.Context) error {
		return b.measure(ctx, []release{leaky}, b.trials, b.leakTime, nil)
	}},
	{"page", func(*bench, context.Context) error { return nil }},
}

func (b *bench) measureBugs(ctx context.Context) error {
	if b.against != "" {
		return b.compare(ctx)
	}
	return b.measure(ctx, pinned, b.trials, b.time, scoreBugs)
}

func main() {
	if job := os.Getenv(speedEnv); job != "" {
		runSpeedJob(job)
	}
	benchcmd.Main("bench", run)
}

func run(ctx context.Context, args []string) error {
	t, err := newTool(ctx)
	if err != nil {
		return err
	}
	defer t.close()
	b := &bench{tool: t}
	if b.options, err = parseFlags(args, t.root); err != nil {
		return err
	}
	for _, part := range parts {
		if !slices.Contains(b.parts, part.name) {
			continue
		}
		if err := part.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	if err := b.publish(func(*results) {}); err != nil {
		return err
	}
	log.Print("wrote ", filepath.Join(b.docs, pageFile))
	return nil
}

func parseFlags(args []string, root string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	chosen := flags.String("parts", "speed,bugs,public,newest,leaks",
		"what to measure; also references and public-references, to replay each bug's own case, and page, to measure nothing")
	only := flags.String("only", "", "only the releases that match this `regexp`, such as go-sdk-v1.1.0")
	quick := flags.Bool("quick", false, "one short trial of each part, with the page written beside the campaigns")
	flags.IntVar(&o.trials, "trials", 3, "campaigns for each release")
	flags.StringVar(&o.against, "against", "", "in the bugs part, take turns with the mcpfuzz of this `commit`")
	flags.IntVar(&o.publicTrials, "public-trials", 1, "campaigns for each program of the public part")
	flags.DurationVar(&o.publicTime, "public-time", time.Minute, "length of a campaign of the public part")
	flags.IntVar(&o.jobs, "jobs", 2, "cores for a campaign")
	flags.DurationVar(&o.time, "time", 10*time.Minute, "length of a campaign on an SDK")
	flags.DurationVar(&o.leakTime, "leak-time", 10*time.Minute, "length of a campaign on the servers that leak")
	flags.DurationVar(&o.speedTime, "speed-time", 10*time.Second, "length of a speed trial on one target")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the first trial; the others count up from it")
	flags.BoolVar(&o.rescore, "rescore", false, "score the campaigns that are in the -out folder, and do not fuzz")
	flags.StringVar(&o.out, "out", filepath.Join(root, "mcpfuzz-out", "bench"), "`folder` for the campaigns")
	flags.StringVar(&o.docs, "docs", filepath.Join(root, "docs"), "`folder` for the results file, the page and the plot")
	flags.StringVar(&o.profile, "profiles", "", "write CPU and allocation profiles of the speed part into this `folder`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *quick {
		folder := filepath.Join(root, "mcpfuzz-out", "bench-quick")
		o.trials, o.out, o.docs = 1, folder, folder
		o.time, o.publicTime, o.leakTime, o.speedTime = 20*time.Second, 10*time.Second, 10*time.Second, 2*time.Second
		_ = flags.Parse(args) // what was given overrides these
	}
	o.parts = strings.Split(*chosen, ",")
	for _, name := range o.parts {
		known := false
		for _, part := range parts {
			known = known || part.name == name
		}
		if !known {
			return o, fmt.Errorf("unknown part %q", name)
		}
	}
	if flags.NArg() > 0 || min(o.trials, o.publicTrials, o.jobs) < 1 || min(o.time, o.publicTime, o.leakTime, o.speedTime) <= 0 {
		return o, errors.New("want flags only, with counts and times above zero")
	}
	if o.only, err = regexp.Compile(*only); err != nil {
		return o, err
	}
	if !slices.ContainsFunc(releases, func(r release) bool { return o.only.MatchString(r.name) }) {
		return o, fmt.Errorf("no release matches %q", *only)
	}
	o.out, err = filepath.Abs(o.out) // mcpfuzz runs in another folder
	return o, err
}
