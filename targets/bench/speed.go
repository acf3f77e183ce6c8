package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/targets/bench/speed"
	gosdk "github.com/mcpfuzz/mcpfuzz/targets/gosdk/app"
	mcpgo "github.com/mcpfuzz/mcpfuzz/targets/mcpgo/app"
)

// speedTrials are the trials on one target.
type speedTrials struct {
	Seconds float64        `json:"seconds"`
	Machine string         `json:"machine"`
	Trials  []speed.Result `json:"trials"`
}

var speedTargets = []struct {
	release release
	inproc.Code
}{
	{goSDK, inproc.Code{Transport: profile.Stdio, Serve: gosdk.ServeStdio}},
	{goSDK, inproc.Code{Transport: profile.HTTP, Handler: gosdk.HTTP, Path: "/mcp"}},
	{mcpGo, inproc.Code{Transport: profile.Stdio, Serve: mcpgo.ServeStdio}},
	{mcpGo, inproc.Code{Transport: profile.HTTP, Handler: mcpgo.HTTP, Path: "/mcp"}},
}

func (b *bench) measureSpeed(ctx context.Context) error {
	for i, target := range speedTargets {
		if b.rescore || !b.only.MatchString(target.release.name) {
			continue
		}
		name := target.release.name + " " + string(target.Transport)
		row := speedTrials{Seconds: b.speedTime.Seconds(), Machine: describeMachine()}
		for n := range b.trials {
			var sum speed.Result
			for seed := (b.seed + uint64(n)) << 20; sum.Seconds() < row.Seconds; seed++ {
				job := speedJob{Target: i, Time: b.speedTime - span(sum.Seconds()), Seed: seed, Out: filepath.Join(b.scratch, "speed.json")}
				if b.profile != "" {
					job.Profile = filepath.Join(b.profile, fmt.Sprintf("%s-%s-%d", target.release.name, target.Transport, seed))
				}
				r, err := job.spawn(ctx)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				sum.Add(r)
			}
			log.Printf("%s: %.0f cases/s, bare %.0f", name, sum.Harness.CaseRate(), sum.Bare.CaseRate())
			row.Trials = append(row.Trials, sum)
		}
		if err := b.publish(func(all *results) { all.Speed[name] = row }); err != nil {
			return err
		}
	}
	return nil
}

// speedEnv holds the job of a child of the command. Each has a process of its
// own, so that it inherits no goroutines that another target has leaked.
const speedEnv = "MCPFUZZ_BENCH_SPEED"

type speedJob struct {
	Target       int
	Time         time.Duration
	Seed         uint64
	Out, Profile string
}

func (j speedJob) spawn(ctx context.Context) (r speed.Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	job, err := json.Marshal(j)
	if err != nil {
		return r, err
	}
	// A bubble that freezes in a baseline has no watchdog.
	ctx, cancel := context.WithTimeout(ctx, j.Time+2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(append(os.Environ(), testbin.WorkerEnv()...), speedEnv+"="+string(job))
	if out, err := cmd.CombinedOutput(); err != nil {
		return r, fmt.Errorf("%w\n%.2000s", errors.Join(ctx.Err(), err), out)
	}
	err = readJSON(j.Out, &r)
	return r, err
}

// runSpeedJob ends the process. It poses as a test, since only a test can start a virtual clock.
func runSpeedJob(text string) {
	anyName := func(string, string) (bool, error) { return true, nil }
	testing.Main(anyName, []testing.InternalTest{{Name: "Speed", F: func(t *testing.T) {
		var j speedJob
		if err := json.Unmarshal([]byte(text), &j); err != nil {
			t.Fatal(err)
		}
		err := withProfiles(j.Profile, func() error {
			r, err := speed.Measure(t, &speedTargets[j.Target].Code, j.Time, j.Seed)
			return errors.Join(err, writeJSON(j.Out, r))
		})
		if err != nil {
			t.Fatal(err)
		}
	}}}, nil, nil)
}

func withProfiles(path string, do func() error) error {
	if path == "" {
		return do()
	}
	var cpu, allocs bytes.Buffer
	if err := pprof.StartCPUProfile(&cpu); err != nil {
		return err
	}
	err := do()
	pprof.StopCPUProfile()
	err = errors.Join(err, pprof.Lookup("allocs").WriteTo(&allocs, 0))
	return errors.Join(err, atomicfile.Write(path+".cpu", cpu.Bytes()), atomicfile.Write(path+".allocs", allocs.Bytes()))
}
