package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/matrix"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console/terminal"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
)

func init() { subcommands = append(subcommands, matrixCommand) }

const matrixHelp = `Play a set of cases against a list of targets, and tabulate what came of each
call and how each target came back. FILE has lines such as:

  repeat 3
  cases fault-* my-cases/
  target mine -- ./server
  target mine --url http://127.0.0.1:{port}/mcp -- ./server --port {port}
  target theirs --client http -- node client.js`

func matrixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "matrix [flags] FILE",
		Short: "Play the same cases on several targets, and compare the outcomes",
		Long:  matrixHelp,
	}
	flags := cmd.Flags()
	dir := flags.String("out", defaultOut, "`folder` for matrix.md, matrix.json and matrix.html")
	accepted := flags.String("baseline", "mcpfuzz-baseline.txt", "`file` of accepted findings")
	repeat := flags.Int("repeat", 0, "play each case this `number` of times (default: as the file says, or 3)")
	jobs := flags.Int("jobs", 2*runtime.GOMAXPROCS(0), "how many targets to run side by side")
	var only *regexp.Regexp
	flags.Func("only", "run only the targets whose names match this `regexp`", func(s string) (err error) {
		only, err = regexp.Compile(s)
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, "give one matrix file")
		}
		if *jobs < 1 || flags.Changed("repeat") && *repeat < 1 {
			return usageError(cmd, "--jobs and --repeat must be above zero")
		}
		plan, err := matrix.Read(args[0])
		if err != nil {
			return err
		}
		if *repeat > 0 {
			plan.Repeat = *repeat
		}
		plan.Targets = slices.DeleteFunc(plan.Targets, func(t process.Options) bool { return only != nil && !only.MatchString(t.Name) })
		if len(plan.Targets) == 0 {
			return fmt.Errorf("no target in %s matches %s", args[0], only)
		}
		known, err := baseline.Read(*accepted)
		if err != nil {
			return err
		}
		release, err := claimOut(*dir, "matrix.md", "matrix.json", "matrix.html")
		if err != nil {
			return err
		}
		defer release()
		done := 0
		m, err := plan.Run(cmd.Context(), matrix.Options{
			Jobs:   *jobs,
			Policy: func(target string) baseline.Policy { return baseline.Policy{Accepted: known.For(target)} },
			Done: func(label string) {
				done++
				cmd.PrintErrf("%d of %d: %s\n", done, len(plan.Targets), textsafe.Line(label))
			},
		})
		out := cmd.OutOrStdout()
		m.Print(out, terminal.Color(out))
		if writeErr := m.Write(*dir); writeErr != nil {
			return errors.Join(err, writeErr)
		}
		_, _ = fmt.Fprintf(out, "report: %s\n", filepath.Join(*dir, "matrix.html"))
		if err == nil && m.Failing() {
			return errFailing
		}
		return err
	}
	return cmd
}
