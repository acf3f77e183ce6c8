package testbin

import (
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// Overflowed reports whether a test process has ended with a stack overflow.
func Overflowed(stderr string) bool {
	crash, _, found := gostack.FindCrash(stderr)
	return found && crash.Kind == "stack-overflow"
}

// Death explains a test process that ended in the middle of a case.
func Death(p *profile.Profile, played *testcase.Case, turns []transcript.Turn, stderr string, exit error) (trial.Result, error) {
	stderr = scratch.Hide(stderr)
	crash, harness, found := gostack.FindCrash(stderr)
	switch {
	case found && gostack.FromBubble(crash):
		return trial.Result{Case: played, Frozen: "the target shares state between cases (" + crash.Title + ")", ForGood: true}, nil
	case harness:
		return trial.Result{}, fmt.Errorf("a fault in mcpfuzz itself, and not in the target. Please report it with this case:\n%s\n%s",
			played.Text(), textsafe.Block(textsafe.Clip(stderr, 4000)))
	case !found:
		how := "exit status 0"
		if exit != nil {
			how = exit.Error()
		}
		lines := strings.Split(strings.TrimSpace(stderr), "\n")
		lastWords := strings.Join(lines[max(0, len(lines)-10):], "\n")
		crash = transcript.Crash{Kind: "exit", Title: "the process ends: " + how, Text: lastWords, Status: transcript.CrashStatus(how)}
	}
	return trial.Aborted(p, played, turns, func(t *transcript.Transcript) {
		if t.Crashes = []transcript.Crash{crash}; crash.Stack == nil {
			for _, step := range played.Steps {
				t.AddTrait(step.Method)
			}
		}
	}), nil
}
