// Package benchcmd holds what the benchmark commands share.
package benchcmd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
)

// Main calls run with the command's arguments, and a context that ends at Ctrl-C. If that fails, it prints the error and exits with 1.
func Main(name string, run func(ctx context.Context, args []string) error) {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
}
