package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// trialFile holds what only the run could tell. It is written last, so it marks a finished campaign.
const trialFile = "trial.json"

// A campaign is the folder of one mcpfuzz run.
type campaign struct {
	tool    *tool
	release release
	dir     string
	report  report.Report
}

// A scorer adds to a trial what it reads from the campaign.
type scorer func(context.Context, campaign, *trial) error

// A series is the trials of one build of mcpfuzz on one release.
type series struct {
	tool    *tool
	release release
	dir     string
	length  time.Duration
	score   scorer
	trials  []trial
}

func (b *bench) newSeries(r release, length time.Duration, score scorer) *series {
	s := &series{tool: b.tool, release: r, dir: filepath.Join(b.out, r.name), length: length, score: score}
	if r.isNewest() {
		s.dir = filepath.Join(s.dir, length.String())
	}
	return s
}

// measure runs or rereads the campaigns of some releases, and publishes each as it ends.
// An error on one release does not cost the results of the others.
func (b *bench) measure(ctx context.Context, chosen []release, trials int, length time.Duration, score scorer) (err error) {
	for _, r := range chosen {
		if b.only.MatchString(r.name) && ctx.Err() == nil {
			err = errors.Join(err, b.measureSeries(ctx, b.newSeries(r, length, score), trials))
		}
	}
	return errors.Join(err, ctx.Err())
}

func (b *bench) measureSeries(ctx context.Context, s *series, trials int) error {
	for b.rescore || len(s.trials) < trials {
		if added, err := b.addTrial(ctx, s); !added {
			return err
		}
		if err := b.publish(func(all *results) { all.Campaigns.store(s.release, s.trials) }); err != nil {
			return err
		}
	}
	return nil
}

// addTrial runs or rereads the next campaign of a series. It returns false if there is none left to rescore.
func (b *bench) addTrial(ctx context.Context, s *series) (added bool, err error) {
	c := campaign{tool: s.tool, release: s.release, dir: filepath.Join(s.dir, strconv.Itoa(len(s.trials)+1))}
	if !b.rescore {
		if err := b.fuzz(ctx, s, c.dir); err != nil {
			return false, err
		}
	} else if _, err := os.Stat(filepath.Join(c.dir, trialFile)); err != nil {
		log.Printf("%d finished campaigns in %s", len(s.trials), s.dir)
		return false, nil
	}
	t, err := c.score(ctx, s.score)
	if err != nil {
		return false, err
	}
	s.trials = append(s.trials, t)
	return true, nil
}

func (b *bench) fuzz(ctx context.Context, s *series, dir string) error {
	// An earlier corpus would be a head start, and earlier trials would be rescored with these.
	n := len(s.trials)
	if n == 0 {
		if err := os.RemoveAll(s.dir); err != nil {
			return err
		}
	}
	log.Printf("%s: trial %d, %v, with %s", s.release.name, n+1, s.length, s.tool.name)
	t := trial{Seconds: s.length.Seconds(), Jobs: b.jobs, Seed: b.seed + uint64(n), Machine: describeMachine()}
	args := []string{"run", "--no-corpus", "--out", dir, "--time", s.length.String()}
	args = append(args, "--jobs", strconv.Itoa(t.Jobs), "--seed", fmt.Sprint(t.Seed))
	if s.release.funcs != nil {
		args = append(args, "--func", "^("+strings.Join(s.release.funcs, "|")+")$")
	}
	var err error
	if _, t.Memory, err = s.tool.invoke(ctx, s.release, args...); err != nil {
		// A fault can cut testing short. What was found until then still counts.
		if r, _ := readReport(dir); r.Cases == 0 || r.Interrupted || ctx.Err() != nil {
			return err
		}
		log.Print("scoring a campaign that did not end well: ", err)
	}
	return writeJSON(filepath.Join(dir, trialFile), t)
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
