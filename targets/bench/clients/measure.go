package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// measure returns how many cases a version plays on a client, with no network and an empty working folder and HOME.
func measure(ctx context.Context, o options, v version, c client) (cases int, err error) {
	dir := filepath.Join(o.out, strings.ToLower(c.name)+"-"+v.name)
	home, logPath := filepath.Join(dir, "home"), filepath.Join(dir, "log.txt")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(home, 0o777)); err != nil {
		return 0, err
	}
	logFile, err := os.Create(logPath)
	if err != nil {
		return 0, err
	}
	defer func() { _ = logFile.Close() }()

	run, interrupt := context.WithCancel(ctx)
	defer interrupt()
	cmd := exec.CommandContext(run, filepath.Join(o.root, "targets", "drivers", "isolated"),
		v.mcpfuzz, "run", "--time", o.time.String(), "--seed", "1", "--out", dir, "--client", o.transport,
		"--", c.program, filepath.Join(v.root, c.script), "client", o.transport)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = dir, append(cmd.Environ(), "HOME="+home), logFile, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it writes its report
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	// Once the time is up it plays no more cases, and what it still has to confirm can take minutes.
	for lines := bufio.NewScanner(io.TeeReader(stdout, logFile)); lines.Scan(); {
		text, _, isStatus := strings.Cut(lines.Text(), " left, ")
		if left, err := time.ParseDuration(text); isStatus && err == nil {
			time.AfterFunc(left+time.Second, interrupt)
		}
	}
	if err := cmd.Wait(); cmd.ProcessState == nil || ctx.Err() != nil { // findings are no error here
		return 0, errors.Join(ctx.Err(), err)
	}
	var report struct{ Cases int }
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil || json.Unmarshal(data, &report) != nil || report.Cases == 0 {
		return 0, fmt.Errorf("no case was played; see %s", logPath)
	}
	return report.Cases, nil
}
