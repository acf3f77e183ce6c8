// Handlers measures how many of the bugs in three small apps mcpfuzz finds, and whether
// it passes the same apps without them. docs/benchmark-handlers.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/benchcmd"
)

type options struct {
	root, out, docs, mcpfuzz string
	time                     time.Duration
	// bugs are those that -only and -bugs have both picked.
	bugs       []bug
	extra      []string
	noControls bool
}

func main() {
	benchcmd.Main("handlers", run)
}

func run(ctx context.Context, args []string) error {
	root, err := findRoot(ctx)
	if err != nil {
		return err
	}
	o, err := parseFlags(args, root)
	if err != nil {
		return err
	}
	if o.mcpfuzz == "" {
		o.mcpfuzz = filepath.Join(o.out, "mcpfuzz")
		if err := goBuild(ctx, filepath.Join(root, "cmd", "mcpfuzz"), o.mcpfuzz); err != nil {
			return err
		}
	}
	// All are set up first, so that a missing SDK does not waste the runs before it.
	var subjects []*subject
	for _, a := range apps {
		if slices.ContainsFunc(o.bugs, func(b bug) bool { return b.app == a.name }) {
			s, err := newSubject(ctx, o, a)
			if err != nil {
				return err
			}
			subjects = append(subjects, s)
		}
	}
	var all results
	for _, s := range subjects {
		if err := s.measure(ctx, &all); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	section := all.markdown(o)
	fmt.Print(section)
	return writePage(root, o.docs, section)
}

func findRoot(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/mcpfuzz/mcpfuzz/targets").Output()
	if err != nil {
		return "", fmt.Errorf("finding the targets module (run this inside a clone): %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

func parseFlags(args []string, root string) (o options, err error) {
	flags := flag.NewFlagSet("handlers", flag.ContinueOnError)
	only := flags.String("only", "", "only the apps that match this `regexp`: notebook, board, ledger")
	ids := flags.String("bugs", "all", "switch on only the bugs in this comma-separated `list`")
	extra := flags.String("extra", "", "more `flags` for mcpfuzz run, split at spaces")
	flags.DurationVar(&o.time, "time", time.Minute, "length of each run")
	flags.BoolVar(&o.noControls, "no-controls", false, "do not fuzz the correct apps")
	flags.StringVar(&o.out, "out", filepath.Join(root, "mcpfuzz-out", "bench-handlers"), "`folder` for the apps, reports and logs")
	flags.StringVar(&o.docs, "docs", filepath.Join(root, "docs"), "`folder` for the page")
	flags.StringVar(&o.mcpfuzz, "mcpfuzz", "", "measure this `binary`, and do not build one")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.time <= 0 {
		return o, errors.New("want flags only, with a time above zero")
	}
	o.root, o.extra = root, strings.Fields(*extra)
	if o.bugs, err = pick(*only, *ids); err != nil {
		return o, err
	}
	// mcpfuzz runs in another folder.
	if o.mcpfuzz != "" {
		if o.mcpfuzz, err = exec.LookPath(o.mcpfuzz); err != nil {
			return o, err
		}
		if o.mcpfuzz, err = filepath.Abs(o.mcpfuzz); err != nil {
			return o, err
		}
	}
	o.out, err = filepath.Abs(o.out)
	return o, err
}

func pick(only, list string) ([]bug, error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return nil, err
	}
	ids := strings.Split(list, ",")
	for _, id := range ids {
		if id != "all" && !slices.ContainsFunc(bugs, func(b bug) bool { return b.id == id }) {
			return nil, fmt.Errorf("unknown bug %q; docs/%s lists them", id, pageFile)
		}
	}
	picked := slices.DeleteFunc(slices.Clone(bugs), func(b bug) bool {
		return !pattern.MatchString(b.app) || !slices.Contains(ids, "all") && !slices.Contains(ids, b.id)
	})
	if len(picked) == 0 {
		return nil, fmt.Errorf("no app that matches %q has a bug of %q", only, list)
	}
	return picked, nil
}
