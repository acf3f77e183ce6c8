package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A group is the findings that fail, or that do not for one reason.
type group struct {
	Heading  string
	Findings []finding.Finding
}

// groups relies on the order that normalized gives.
func (r *Report) groups() []group {
	var groups []group
	for _, f := range r.Findings {
		if h := heading(f); len(groups) == 0 || groups[len(groups)-1].Heading != h {
			groups = append(groups, group{Heading: h})
		}
		last := &groups[len(groups)-1]
		last.Findings = append(last.Findings, f)
	}
	return groups
}

func heading(f finding.Finding) string {
	switch {
	case f.Failing:
		return "Failing"
	case f.Excuse == finding.SDKFault:
		return "Faults of the SDK, which fail only with --strict"
	case f.Excuse == finding.SeenOnce:
		return "Seen once, and not confirmed"
	case f.Excuse != "":
		return "Accepted in the baseline"
	case f.Level == finding.Warning:
		return "Warnings"
	case f.Level == finding.Note:
		return "Notes"
	}
	return "Milder than the level of --fail-on"
}

func (r *Report) failing() int {
	n := 0
	for _, f := range r.Findings {
		if f.Failing {
			n++
		}
	}
	return n
}

func (r *Report) verdict() (text string, passed bool) {
	broken := 0
	for _, t := range r.Targets {
		if t.Error != "" {
			broken++
		}
	}
	var parts []string
	if n := r.failing(); n > 0 {
		parts = append(parts, console.Count(n, "failing finding"))
	}
	if broken > 0 {
		parts = append(parts, console.Count(broken, "target")+" not tested")
	}
	if len(parts) == 0 {
		return "No failing findings", true
	}
	return strings.Join(parts, ", "), false
}

func (r *Report) totals() string {
	s := fmt.Sprintf("%s and %s in %s", console.Count(r.Cases, "case"), console.Count(r.Messages, "message"), duration(r.Seconds))
	if r.Interrupted {
		s += " (interrupted)"
	}
	if n := len(r.Findings) - r.failing(); n > 0 {
		s += ", " + console.Count(n, "other finding")
	}
	if r.Check {
		return s
	}
	return fmt.Sprintf("%s, seed %d", s, r.Seed)
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
