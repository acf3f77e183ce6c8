package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
)

// fuzz runs a binary of mcpfuzz on one core, with its reports and log in dir. It is interrupted when ctx ends.
func (b *bench) fuzz(ctx context.Context, dir, binary string, args ...string) (report.TargetResult, error) {
	output, err := os.Create(filepath.Join(dir, "log.txt"))
	if err != nil {
		return report.TargetResult{}, err
	}
	defer func() { _ = output.Close() }()
	flags := []string{"run", "--time", b.time.String(), "--jobs", "1", "--no-corpus", "--out", dir}
	cmd := exec.CommandContext(ctx, binary, slices.Concat(flags, args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = b.source, output, output, 30*time.Second
	cmd.Env = append(cmd.Environ(), "REACHED="+filepath.Join(dir, "reached"))
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends the target's processes
	_ = cmd.Run()                                                         // findings are no failure here, and the report says the rest
	var r report.Report
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil || json.Unmarshal(data, &r) != nil || len(r.Targets) != 1 || r.Targets[0].Cases == 0 {
		return report.TargetResult{}, fmt.Errorf("nothing was tested; see %s", output.Name())
	}
	return r.Targets[0], nil
}
