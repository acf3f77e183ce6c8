package search

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/internal/gosource/harvest"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
)

// useAgents finds out whether a site gives coverage, and hands the constants of its code to the generator.
// It reports whether edges guide the search.
func useAgents(ctx context.Context, site *process.Site, triager *triage.Triager) bool {
	covered, err := site.TryAgents(ctx, triager.Profile())
	if err != nil && ctx.Err() == nil {
		triager.Say("fuzzing without code coverage, which finds less: %s", textsafe.Line(err.Error()))
	}
	if !covered || site.Unguided {
		return false
	}
	var paths []string
	for _, f := range site.Lines() {
		paths = append(paths, f.Path)
	}
	if constants := harvest.Scripts(paths); len(constants.Words)+len(constants.Numbers) > 0 {
		triager.UseConstants(constants)
	}
	return true
}
