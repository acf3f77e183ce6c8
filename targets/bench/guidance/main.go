// Guidance measures what coverage does for the search of a process, and what it costs. docs/benchmark-guidance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/benchcmd"
)

type options struct {
	root, out, docs, against string
	time                     time.Duration
	only                     *regexp.Regexp
}

func main() {
	benchcmd.Main("guidance", run)
}

func run(ctx context.Context, args []string) error {
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/mcpfuzz/mcpfuzz/targets").Output()
	if err != nil {
		return fmt.Errorf("finding the targets module (run this inside a clone): %w", err)
	}
	o, err := parseFlags(args, filepath.Dir(strings.TrimSpace(string(dir))))
	if err != nil {
		return err
	}
	b, err := install(ctx, o)
	if err != nil {
		return err
	}
	tables := []table{b.branches(), b.lines(), b.speed()}
	if err := b.fill(ctx, tables); err != nil {
		return err
	}
	section := markdown(o, tables)
	fmt.Print(section)
	return writePage(o.root, o.docs, section)
}

func parseFlags(args []string, root string) (o options, err error) {
	flags := flag.NewFlagSet("guidance", flag.ContinueOnError)
	only := flags.String("only", "", "only the runs whose names match this `regexp`, such as branch-node")
	flags.DurationVar(&o.time, "time", time.Minute, "length of each run")
	flags.StringVar(&o.against, "against", "", "also measure this `commit`")
	flags.StringVar(&o.out, "out", filepath.Join(root, "mcpfuzz-out", "bench-guidance"), "`folder` for the servers, reports and logs")
	flags.StringVar(&o.docs, "docs", filepath.Join(root, "docs"), "`folder` for the page")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.time <= 0 {
		return o, errors.New("want flags only, with a time above zero")
	}
	if o.only, err = regexp.Compile(*only); err != nil {
		return o, err
	}
	o.root = root
	o.out, err = filepath.Abs(o.out)
	return o, err
}
