// Clients measures how many cases mcpfuzz gets through on the TypeScript and Python
// clients. docs/benchmark-clients.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/benchcmd"
)

type options struct {
	root, out, docs, against, transport string
	time                                time.Duration
}

func main() {
	benchcmd.Main("clients", run)
}

func run(ctx context.Context, args []string) error {
	module, err := output(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/mcpfuzz/mcpfuzz/targets")
	if err != nil {
		return fmt.Errorf("finding the targets module (run this inside a clone): %w", err)
	}
	o, err := parseFlags(args, filepath.Dir(module))
	if err != nil {
		return err
	}
	sdks, err := findSDKs(o.root)
	if err != nil {
		return err
	}
	versions, err := buildVersions(ctx, o, sdks)
	if err != nil {
		return err
	}
	var rows []row
	for _, c := range sdks.clients() {
		r := row{client: c.name}
		for _, v := range versions {
			log.Printf("%s with %s", c.name, v.name)
			cases, err := measure(ctx, o, v, c)
			if err != nil {
				return err
			}
			r.cases = append(r.cases, cases)
		}
		rows = append(rows, r)
	}
	section := markdown(o, rows)
	fmt.Print(section)
	return writePage(o, section)
}

func parseFlags(args []string, root string) (o options, err error) {
	flags := flag.NewFlagSet("clients", flag.ContinueOnError)
	flags.StringVar(&o.against, "against", "", "also measure this `commit`, with its own drivers")
	flags.StringVar(&o.transport, "transport", "http", "http, sse or stdio")
	flags.DurationVar(&o.time, "time", 30*time.Second, "length of each run")
	flags.StringVar(&o.out, "out", filepath.Join(root, "mcpfuzz-out", "bench-clients"), "`folder` for the builds, reports and logs")
	flags.StringVar(&o.docs, "docs", filepath.Join(root, "docs"), "`folder` for the page")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.time <= 0 {
		return o, errors.New("want flags only, with a time above zero")
	}
	o.root = root
	o.out, err = filepath.Abs(o.out)
	return o, err
}

func output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
