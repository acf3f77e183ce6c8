package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// trialFile holds what only the run could tell. It is written last, so it marks a finished campaign.
const trialFile = "trial.json"

// A campaign is the folder of one finished mcpfuzz run.
type campaign struct {
	release release
	dir     string
	report  report.Report
}

// A scorer adds to a trial what it reads from the campaign.
type scorer func(context.Context, campaign, *trial) error

// measure runs or rereads the campaigns of some releases, and publishes each as it ends.
func (b *bench) measure(ctx context.Context, chosen []release, score scorer) error {
	for _, r := range chosen {
		if !b.only.MatchString(r.name) {
			continue
		}
		var trials []trial
		for n := 0; b.rescore || n < b.trials; n++ {
			c := campaign{release: r, dir: filepath.Join(b.out, r.name, strconv.Itoa(n+1))}
			if !b.rescore {
				if err := b.fuzz(ctx, c, n); err != nil {
					return err
				}
			} else if _, err := os.Stat(filepath.Join(c.dir, trialFile)); err != nil {
				log.Printf("%s: %d finished campaigns in %s", r.name, n, b.out)
				break
			}
			t, err := c.score(ctx, score)
			if err != nil {
				return err
			}
			trials = append(trials, t)
			if err := b.publish(func(all *results) { all.Campaigns[r.name] = trials }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) fuzz(ctx context.Context, c campaign, n int) error {
	// An earlier corpus would be a head start, and earlier trials would be rescored with these.
	if n == 0 {
		if err := os.RemoveAll(filepath.Dir(c.dir)); err != nil {
			return err
		}
	}
	length := b.time
	if c.release.name == leaky.name {
		length = b.leakTime
	}
	log.Printf("%s: trial %d of %d, %v", c.release.name, n+1, b.trials, length)
	t := trial{Seconds: length.Seconds(), Jobs: b.jobs, Seed: b.seed + uint64(n), Machine: describeMachine()}
	var err error
	_, t.Memory, err = b.invoke(ctx, c.release, "run", "--no-corpus", "--out", c.dir,
		"--time", length.String(), "--jobs", strconv.Itoa(t.Jobs), "--seed", fmt.Sprint(t.Seed))
	if err != nil {
		return err
	}
	return writeJSON(filepath.Join(c.dir, trialFile), t)
}

func (c campaign) score(ctx context.Context, score scorer) (t trial, err error) {
	if err := readJSON(filepath.Join(c.dir, trialFile), &t); err != nil {
		return t, err
	}
	if c.report, err = readReport(c.dir); err != nil {
		return t, err
	}
	t.Cases, t.Messages, t.Edges = c.report.Cases, c.report.Messages, edgesOverTime(c.report.Targets, t.Seconds)
	if score != nil {
		err = score(ctx, c, &t)
	}
	return t, err
}

// edgesOverTime sums the targets' edges at times that are evenly spaced on the plot.
func edgesOverTime(targets []report.TargetResult, seconds float64) (sums []report.Sample) {
	for _, at := range plotTimes(seconds) {
		sum := report.Sample{Seconds: at}
		for _, target := range targets {
			reached := 0
			for _, s := range target.Coverage {
				if s.Seconds <= at || at == seconds {
					reached = max(reached, s.Covered)
				}
			}
			sum.Covered += reached
		}
		sums = append(sums, sum)
	}
	return sums
}

// evidence returns the findings of warning or above, one for each target that has the fault.
// The report lists a shared fault once, but each target has saved a case of its own.
func (c campaign) evidence() (all []evidence, err error) {
	var symptoms []finding.Finding
	for _, f := range c.report.Findings {
		symptoms = append(symptoms, f.Symptoms()...)
	}
	for _, f := range symptoms {
		if !f.Level.AtLeast(finding.Warning) {
			continue
		}
		for i, target := range append([]string{f.Target}, f.Also...) {
			files, err := testcase.ReadPath(filepath.Join(c.dir, "cases", target))
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(files, func(file testcase.File) bool {
				if i == 0 {
					return filepath.Base(file.Path) == filepath.Base(f.Case)
				}
				return slices.Contains(strings.Split(file.Comment, "\n"), "key: "+string(f.Key))
			})
			if at < 0 && i > 0 && f.Level == finding.Crash {
				continue // inlining can give one line another name in each target
			} else if at < 0 {
				return nil, fmt.Errorf("%s has no case of %s for %q", c.dir, target, f.Key)
			}
			e := evidence{f, files[at].Case}
			e.Target, e.Case, e.Also = target, files[at].Path, nil
			all = append(all, e)
		}
	}
	return all, nil
}
