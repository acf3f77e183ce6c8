// Bench measures mcpfuzz on the Go SDKs: the real bugs that it finds, the code that it
// reaches, its speed, its false findings and its memory. docs/benchmark.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

type options struct {
	parts []string
	// only picks releases by name.
	only                      *regexp.Regexp
	trials, jobs              int
	time, leakTime, speedTime time.Duration
	seed                      uint64
	rescore                   bool
	out, docs, profile        string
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
	{"references", (*bench).recordReferences},
	{"speed", (*bench).measureSpeed},
	{"bugs", func(b *bench, ctx context.Context) error { return b.measure(ctx, pinned, b.scoreBugs) }},
	{"newest", func(b *bench, ctx context.Context) error { return b.measure(ctx, newest, b.scoreNewest) }},
	{"leaks", func(b *bench, ctx context.Context) error { return b.measure(ctx, []release{leaky}, nil) }},
	{"page", func(*bench, context.Context) error { return nil }},
}

func main() {
	if job := os.Getenv(speedEnv); job != "" {
		runSpeedJob(job)
	}
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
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
	chosen := flags.String("parts", "speed,bugs,newest,leaks", "what to measure; also references, to replay each bug's own case, and page, to measure nothing")
	only := flags.String("only", "", "only the releases that match this `regexp`, such as go-sdk-v1.1.0")
	quick := flags.Bool("quick", false, "one short trial of each part, with the page written beside the campaigns")
	flags.IntVar(&o.trials, "trials", 3, "campaigns for each release")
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
		o.trials, o.time, o.leakTime, o.speedTime, o.out, o.docs = 1, 20*time.Second, 10*time.Second, 2*time.Second, folder, folder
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
	if flags.NArg() > 0 || o.trials < 1 || o.jobs < 1 || min(o.time, o.leakTime, o.speedTime) <= 0 {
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
