package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// These rules judge what a process holds while a case is repeated. A case that names one in Finds is repeated by its runner.
const (
	MemoryLeakID    = "memory-leak"
	FileLeakID      = "file-leak"
	ChildLeakID     = "child-leak"
	AbandonedLeakID = "abandoned-session-leak"
)

var growthRules = []*Rule{
	{
		ID: MemoryLeakID, Level: finding.Leak, Source: policy, whole: judgeGrowth,
		Doc: "A process's memory levels off when a session, or a request that stores nothing, is repeated. " +
			"Growth that could not be followed past the size of a large cache is a warning.",
	},
	{
		ID: FileLeakID, Level: finding.Leak, Source: policy, whole: judgeGrowth,
		Doc: "The number of open files and sockets levels off when a session, or a request that stores nothing, is repeated.",
	},
	{
		ID: ChildLeakID, Level: finding.Leak, Source: policy, whole: judgeGrowth,
		Doc: "The number of child processes levels off when a session, or a request that stores nothing, is repeated.",
	},
	{
		ID: AbandonedLeakID, Level: finding.Warning, Scope: server, Own: true, whole: judgeGrowth,
		Doc: "An HTTP server ends idle sessions, or limits their number, since many clients never send DELETE.",
	},
}

// JudgesGrowth reports whether a rule is one of those.
func JudgesGrowth(id string) bool {
	return slices.ContainsFunc(growthRules, func(r *Rule) bool { return r.ID == id })
}

// GrowthRule returns the id of the rule that judges a growth.
func GrowthRule(g transcript.Growth) string {
	switch {
	case g.Abandoned:
		return AbandonedLeakID
	case g.Resource.IsMemory():
		return MemoryLeakID
	case g.Resource == transcript.Children:
		return ChildLeakID
	}
	return FileLeakID
}

func judgeGrowth(j *judge) {
	for _, g := range j.t.Growth {
		if GrowthRule(g) != j.rule.ID || !j.broken(g.Linear) {
			continue
		}
		where, each := words(g.Incidental, g.Of), "repeat of "+strings.Join(g.Of, ", ")
		got := fmt.Sprintf("%s after %d repeats, and still growing at that rate", amount(g.Resource, float64(g.Total)), g.Repeats)
		switch {
		case g.Abandoned:
			where, each = nil, "abandoned session"
			got += fmt.Sprintf("; the sessions were still there %v later", g.Outlived)
		case len(g.Of) == 0 && g.Incidental:
			each = "repeat of the case"
		case len(g.Of) == 0:
			each = "ordinary session"
		case !g.Incidental && g.Of[0] != "ping":
			got += "; for comparison, a ping keeps " + amount(g.Resource, g.Plain)
		}
		if g.Resource == transcript.Sockets && !g.Abandoned {
			where = append(where, place("sockets")...)
		}
		j.accuse(where, "the process keeps %s for each %s", amount(g.Resource, g.Each), each).got(got).softly(g.Short)
	}
}

func amount(r transcript.Resource, n float64) string {
	switch {
	case r.IsMemory() && n >= 10<<20:
		return fmt.Sprintf("%.0f MiB of %s", n/(1<<20), r)
	case r.IsMemory():
		return fmt.Sprintf("%.0f bytes of %s", n, r)
	}
	number := strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0")
	noun := map[transcript.Resource]string{transcript.Files: "open file", transcript.Sockets: "socket", transcript.Children: "child"}[r]
	switch {
	case number == "1":
	case r == transcript.Children:
		noun += "ren"
	default:
		noun += "s"
	}
	return number + " " + noun
}
