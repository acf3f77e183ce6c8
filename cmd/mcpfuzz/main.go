// Mcpfuzz fuzzes servers, clients and proxies of the Model Context Protocol.
//
// It exits with 0 if nothing new fails, 1 if something does, and 2 if it could not run.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// softMemoryLimit keeps garbage from doubling what a target's large messages take.
const softMemoryLimit = 400 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	os.Exit(execute())
}

// errFailing is how a subcommand asks for exit status 1, having printed why.
var errFailing = errors.New("something fails")

// subcommands is added to by each subcommand's file.
var subcommands []func() *cobra.Command

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	info, _ := debug.ReadBuildInfo()
	root := &cobra.Command{
		Use:     "mcpfuzz",
		Version: versionOf(version, info),
		Short:   "Fuzz MCP servers, clients and proxies",
		Long: "Fuzz MCP servers, clients and proxies.\n\n" +
			"Exit status: 0 nothing new fails, 1 something does, 2 it could not run, or tested too little.",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("mcpfuzz {{.Version}}\n")
	root.CompletionOptions.HiddenDefaultCmd = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%w", err) })
	for _, subcommand := range subcommands {
		root.AddCommand(subcommand())
	}
	var status exitStatus
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFailing):
		return 1
	case errors.As(err, &status):
		return int(status)
	default:
		fmt.Fprintln(os.Stderr, "mcpfuzz:", textsafe.Block(err.Error()))
		return 2
	}
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%w\nRun '%s --help' for usage", fmt.Errorf(format, args...), cmd.CommandPath())
}

// verdict turns the outcome of a run into the error that sets the exit status.
func verdict(r *report.Report, err error) error {
	if err == nil && slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Failing }) {
		return errFailing
	}
	return err
}
