package fixtureproc

import (
	"context"
	"os"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// notes serves fixture.Notes on stdio. With the fault "stale", a deleted note is still taken to exist.
func notes(fault string, _ []string) {
	check(fixture.Notes(fault == "stale").ServeStdio(context.Background(), os.Stdin, os.Stdout))
}
