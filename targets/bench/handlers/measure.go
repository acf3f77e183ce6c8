package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A subject is an app that is ready to be fuzzed.
type subject struct {
	app
	options
	dir     string
	command []string
	// goEnv lets mcpfuzz build its control on go-sdk, with no network and under another HOME.
	goEnv []string
}

func newSubject(ctx context.Context, o options, a app) (s *subject, err error) {
	s = &subject{app: a, options: o, dir: filepath.Join(o.out, a.name)}
	if err := os.RemoveAll(s.dir); err != nil {
		return nil, err
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPATH"} {
		value, err := exec.CommandContext(ctx, "go", "env", name).Output()
		if err != nil {
			return nil, fmt.Errorf("go env %s: %w", name, err)
		}
		s.goEnv = append(s.goEnv, name+"="+strings.TrimSpace(string(value)))
	}
	s.command, err = a.install(ctx, o.root, filepath.Join(s.dir, "app"))
	return s, err
}

func (s *subject) measure(ctx context.Context, all *results) error {
	own := slices.DeleteFunc(slices.Clone(s.bugs), func(b bug) bool { return b.app != s.name })
	var ids []string
	for _, b := range own {
		ids = append(ids, b.id)
	}
	switches := strings.Join(ids, ",")
	if every, _ := pick("^"+s.name+"$", "all"); len(every) == len(own) {
		switches = "all"
	}
	fuzz := slices.Concat([]string{"run", "--time", s.time.String(), "--no-corpus"}, s.extra)
	log.Printf("%s with BUGS=%s", s.name, switches)
	buggy, err := s.invoke(ctx, "bugs", switches, fuzz...)
	if err != nil {
		return err
	}
	if buggy.status == notTested {
		log.Printf("%s counts as not tested; see %s", s.name, buggy.log)
	}
	for _, b := range own {
		hit, err := firstHit(b, buggy.Findings, func(f finding.Finding) (bool, error) { return s.showsWhenCorrect(ctx, b, f) })
		if err != nil {
			return err
		}
		all.scores = append(all.scores, score{b, hit})
	}
	if s.noControls {
		return nil
	}
	log.Printf("%s with no bug", s.name)
	correct, err := s.invoke(ctx, "correct", "", fuzz...)
	all.controls = append(all.controls, control{s.app, correct})
	return err
}

// showsWhenCorrect reports whether the case of a finding breaks the same rule in the correct app.
func (s *subject) showsWhenCorrect(ctx context.Context, b bug, f finding.Finding) (bool, error) {
	o, err := s.invoke(ctx, "replay-"+b.id, "", "replay", "--case", f.Case)
	if err == nil && o.status == notTested {
		err = fmt.Errorf("%s could not be replayed on the correct app; see %s", f.Case, o.log)
	}
	return slices.ContainsFunc(symptoms(o.Findings), func(other finding.Finding) bool { return other.Rule == f.Rule }), err
}

const notTested = 2

// An outcome is what one mcpfuzz command left.
type outcome struct {
	report.Report
	status int
	log    string
}

// invoke runs mcpfuzz on the app, with no network and an empty working folder and HOME.
func (s *subject) invoke(ctx context.Context, name, switches string, args ...string) (outcome, error) {
	dir := filepath.Join(s.dir, name)
	work, home := filepath.Join(dir, "work"), filepath.Join(dir, "home")
	o := outcome{log: filepath.Join(dir, "log.txt")}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(work, 0o777), os.MkdirAll(home, 0o777)); err != nil {
		return o, err
	}
	output, err := os.Create(o.log)
	if err != nil {
		return o, err
	}
	defer func() { _ = output.Close() }()
	args = slices.Concat([]string{s.mcpfuzz}, args, []string{"--tools", "*", "--name", s.name, "--out", dir, "--"}, s.command)
	cmd := exec.CommandContext(ctx, filepath.Join(s.root, "targets", "drivers", "isolated"), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = work, output, output, 30*time.Second
	// BUGS is inherited: given with --env, its value would be redacted from reports.
	cmd.Env = slices.Concat(cmd.Environ(), s.goEnv, []string{"BUGS=" + switches, "HOME=" + home})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends the app's processes
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return o, errors.Join(ctx.Err(), err)
	}
	o.status = cmd.ProcessState.ExitCode()
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil {
		return o, fmt.Errorf("mcpfuzz exited with %d and left no report; see %s", o.status, o.log)
	}
	err = json.Unmarshal(data, &o.Report)
	return o, err
}
