package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A comparison holds trials of the working tree and of a commit that took turns on one machine.
// It has its own copy of the former, since a later run without -against replaces those.
type comparison struct {
	Commit string    `json:"commit"`
	Ours   campaigns `json:"ours"`
	Theirs campaigns `json:"theirs"`
}

// compare is the bugs part, with a campaign of another commit beside each of the working tree's.
func (b *bench) compare(ctx context.Context) error {
	other, err := b.export(ctx, b.against)
	if err != nil {
		return err
	}
	for _, r := range pinned {
		if !b.only.MatchString(r.name) {
			continue
		}
		ours, theirs := b.newSeries(r, b.time, scoreBugs), b.newSeries(r, b.time, scoreBugs)
		theirs.tool, theirs.dir = other, filepath.Join(b.out, "against-"+other.name, r.name)
		if err := b.takeTurns(ctx, ours, theirs); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) takeTurns(ctx context.Context, ours, theirs *series) error {
	// Each goes first in every other trial, so that a drift in the machine's load favours neither.
	for first, second := ours, theirs; b.rescore || len(ours.trials) < b.trials; first, second = second, first {
		for _, s := range []*series{first, second} {
			if added, err := b.addTrial(ctx, s); !added {
				return err
			}
		}
		err := b.publish(func(all *results) {
			if all.Against == nil || all.Against.Commit != theirs.tool.name {
				all.Against = &comparison{Commit: theirs.tool.name, Ours: campaigns{}, Theirs: campaigns{}}
			}
			all.Campaigns.store(ours.release, ours.trials)
			all.Against.Ours.store(ours.release, withoutEdges(ours.trials))
			all.Against.Theirs.store(theirs.release, withoutEdges(theirs.trials))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutEdges leaves out the bulk of some trials, which a comparison does not show.
func withoutEdges(trials []trial) (small []trial) {
	for _, t := range trials {
		t.Edges = nil
		small = append(small, t)
	}
	return small
}

// export unpacks a commit of this repository, and returns its mcpfuzz, which runs on its own targets module.
func (t *tool) export(ctx context.Context, commit string) (*tool, error) {
	hash, err := outputOf(ctx, t.root, "git", "rev-parse", "--verify", "--short", "--end-of-options", commit+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("finding the commit %q: %w", commit, err)
	}
	scratch := filepath.Join(t.scratch, "against")
	root, archive := filepath.Join(scratch, "tree"), filepath.Join(scratch, "tree.tar")
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, err
	}
	if _, err := outputOf(ctx, t.root, "git", "archive", "--output", archive, hash); err != nil {
		return nil, err
	}
	if _, err := outputOf(ctx, root, "tar", "-xf", archive); err != nil {
		return nil, err
	}
	return &tool{name: hash, root: root, module: filepath.Join(root, "targets"), scratch: scratch}, nil
}

// outputOf runs a program in a folder, and returns what it prints.
func outputOf(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}

func againstSection(all *results) string {
	c := all.Against
	if c == nil {
		return ""
	}
	var t table
	t.add("This version | %s", c.Ours.beside(c.Theirs))
	t.add("`%s` | %s", c.Commit, c.Theirs.beside(c.Ours))
	var runs []string
	c.Ours.each(pinned, func(r release, trials []trial) {
		runs = append(runs, fmt.Sprintf("%d of %v on %s", len(trials), span(trials[0].Seconds), r.name))
	})
	return t.under("mcpfuzz | Bugs found | At a failing level | Bugs lost | Median time to the bugs | Messages/s") +
		"\nTrials of each: " + strings.Join(runs, ", ") + ".\n"
}

// beside returns the cells of one side of a comparison. A bug is lost if only the other side found it.
func (all campaigns) beside(other campaigns) string {
	list := all.measured(bugs)
	var lost []string
	failing := 0
	for _, b := range list {
		if all.bestTime(b) == never && other.bestTime(b) < never {
			lost = append(lost, b.id)
		}
		if all.foundFailing(b) {
			failing++
		}
	}
	var messages, seconds float64
	for _, trials := range all {
		for _, t := range trials {
			messages, seconds = messages+float64(t.Messages), seconds+t.Seconds
		}
	}
	middle := "never"
	if at := median(list, all.bestTime); at < never {
		middle = timeOrMiss(at)
	}
	return fmt.Sprintf("%d of %d | %d | %s | %s | %.0f",
		all.foundBy(never), len(list), failing, listOrNone(lost), middle, messages/seconds)
}
