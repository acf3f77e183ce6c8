package control

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// What the source of every control server offers. Each tool takes a string "text" and any "data", and needs neither.
const (
	// quickTool returns its text.
	quickTool = "control-quick"
	// slowTool logs, reports progress, and takes slowTime unless it is cancelled.
	slowTool = "control-slow"
	slowTime = 300 * time.Millisecond
	// ownPrompt needs the argument promptArgument.
	ownPrompt, promptArgument = "control-prompt", "topic"
	ownResource               = "control://mcpfuzz.invalid/doc"
)

// askingTools names the tool that sends each request to the client. A release that lacks the request lacks the tool.
var askingTools = map[string]string{
	"sampling/createMessage": "control-sampling",
	"elicitation/create":     "control-elicitation",
	"roots/list":             "control-roots",
	"ping":                   "control-ping",
}

// Flags returns the flags that set a control up like the target. Every control program takes them.
func Flags(target *profile.Profile) []string {
	flags := []string{"--transport=" + string(target.Transport)}
	if target.Side == schema.Server && target.Transport == profile.HTTP {
		if target.Stateless {
			flags = append(flags, "--stateless")
		}
		if target.JSONReplies {
			flags = append(flags, "--json")
		}
	}
	if slices.Contains(target.Revisions, schema.Rev20260728) {
		flags = append(flags, "--modern")
	}
	if target.Undriven {
		flags = append(flags, "--once")
	}
	return flags
}

// A setup is the control with one choice of the SDK's options.
type setup struct {
	runner Runner
	// profile is nil until it has been learned.
	profile *profile.Profile
}

// learn takes less time than a target's learning: it tries one revision of each
// generation, and calls no tool, since it is known what each does.
func (s *setup) learn(ctx context.Context, target *profile.Profile) error {
	if s.profile != nil {
		return nil
	}
	old := slices.DeleteFunc(slices.Clone(target.Revisions), isModern)
	modern := target.Revisions[len(old):]
	base := &profile.Profile{
		Side: target.Side, Transport: target.Transport, RealClock: target.RealClock,
		Revisions: slices.Concat(old[max(len(old)-1, 0):], modern),
	}
	p, _, err := trial.Learn(ctx, s.runner, base)
	if err != nil {
		return err
	}
	p.Revisions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old, p.Revisions))))
	p.Allowed, p.Deadline = []string{"*"}, 5*slowTime
	for _, tool := range p.Tools {
		describe(tool)
	}
	s.profile = p
	return nil
}

func isModern(rev schema.Revision) bool { return rev >= schema.Rev20260728 }

// describe fills in what a plain call of a control's tool would show.
func describe(tool *profile.Tool) {
	tool.Takes = time.Millisecond
	if tool.Name == slowTool {
		tool.Takes = slowTime
	}
	for method, name := range askingTools {
		if tool.Name == name {
			tool.Asks = method
		}
	}
}

// play plays a job, on the real clock if the virtual one freezes.
func (s *setup) play(ctx context.Context, view *profile.Profile, job trial.Job) (trial.Result, error) {
	result, err := s.runner.Run(ctx, view, job)
	if err != nil || result.Frozen == "" || job.RealClock {
		return result, err
	}
	job.RealClock = true
	return s.runner.Run(ctx, view, job)
}
