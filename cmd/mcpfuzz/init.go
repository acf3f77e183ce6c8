package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/scaffold"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

func init() { subcommands = append(subcommands, initCommand) }

const initHelp = `Find the MCP server of a project, write what mcpfuzz needs to test it, and try that.

  Node or Python   mcpfuzz.toml, with the server's command
  Go, --separate   a fuzz test in a module of its own, in mcpfuzz/; your go.mod stays as it is
  Go               a fuzz test beside your code; your go.mod then requires a clone of mcpfuzz

In Go it also finds a client. Nothing is overwritten. The server is started in a scratch folder, and none of its tools is called.`

func initCommand() *cobra.Command {
	opts := scaffold.Options{Dir: ".", Harness: mcpfuzz.Source}
	cmd := &cobra.Command{
		Use:   "init [flags] [DIR]",
		Short: "Set up a Go, Node or Python project for mcpfuzz",
		Long:  initHelp,
		Args:  cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Separate, "separate", false, "Go: put the test in a module of its own")
	flags.BoolVar(&opts.ShippedOnly, "shipped-only", false, "Go: leave out the transports that your code does not use")
	flags.StringVar(&opts.Source, "source", "", "Go: `folder` of the mcpfuzz clone (default: the one that this command was built from)")
	flags.BoolVar(&opts.Workflow, "workflow", false, "also write a GitHub workflow that runs mcpfuzz check")
	flags.BoolVar(&opts.OSSFuzz, "oss-fuzz", false, "Go: also write a project to submit to OSS-Fuzz, in oss-fuzz/")
	flags.BoolVar(&opts.ClusterFuzzLite, "clusterfuzzlite", false, "Go: also write .clusterfuzzlite/ and its GitHub workflow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			opts.Dir = args[0]
		}
		result, err := scaffold.Init(cmd.Context(), opts)
		if err == nil {
			printInit(cmd, result)
		}
		return err
	}
	return cmd
}

func printInit(cmd *cobra.Command, result scaffold.Result) {
	say := func(label, text string) {
		printf(cmd, "%s %s\n", label, strings.ReplaceAll(textsafe.Block(text), "\n", "\n    "))
	}
	if result.Kept {
		say("kept", nearPath(result.File))
	} else {
		say("found", "a "+result.Side+" on "+result.SDK+": "+result.Origin)
		say("wrote", nearPath(result.File))
	}
	for _, path := range result.Changed {
		say("wrote", nearPath(path))
	}
	for _, note := range result.Notes {
		say("note:", note)
	}
	next := strings.TrimSpace("mcpfuzz run " + result.Pattern)
	if root := nearPath(result.Root); root != "." {
		next = textsafe.Command("cd", root) + " && " + next
	}
	for _, t := range result.Trials {
		switch {
		case t.Problem != "":
			say("tried", t.Name+": it does not start yet:\n"+t.Problem)
			say("to do:", t.Advice)
		case result.Side == "client":
			say("tried", t.Name+": it connects")
		default:
			say("tried", t.Name+": it starts, and lists "+console.Count(t.Tools, "tool"))
		}
	}
	if i := slices.IndexFunc(result.Trials, func(t scaffold.Trial) bool { return t.ReadOnly < t.Tools }); i >= 0 {
		t := result.Trials[i]
		say("note:", "Not marked read-only, and so not called: "+console.Count(t.Tools-t.ReadOnly, "tool")+". "+
			nearPath(result.File)+" says how to allow them.")
	}
	if slices.ContainsFunc(result.Trials, func(t scaffold.Trial) bool { return t.Problem != "" }) {
		say("then:", next)
	} else {
		say("next:", next)
	}
}

// nearPath shortens a path that is in the working folder.
func nearPath(path string) string {
	here, _ := os.Getwd()
	if rel, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}
