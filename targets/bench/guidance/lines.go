package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/coverage"
)

func (b *bench) lines() table {
	public := func(name string) string {
		return filepath.Join(b.servers, "node_modules", "@modelcontextprotocol", name, "dist", "index.js")
	}
	seed := filepath.Join(b.source, "seed")
	t := table{heading: []string{"Handler lines reached", "Guided", "Not guided"}}
	for _, server := range []struct {
		name   string
		target []string
	}{
		{"server-memory", []string{"--env", "MEMORY_FILE_PATH={scratch}/memory.jsonl", "--", "node", public("server-memory")}},
		{"server-filesystem", []string{"--scratch-from", seed, "--", "node", public("server-filesystem"), "{scratch}"}},
		{"server-sequential-thinking", []string{"--", "node", public("server-sequential-thinking")}},
		{"ledger", []string{"--", b.python, filepath.Join(b.root, "targets", "bench", "handlers", "apps", "ledger", "main.py")}},
	} {
		target := slices.Concat([]string{"--sandbox", "--tools", "*"}, server.target)
		t.add(server.name, b.share(server.name, "guide", target), b.share(server.name, "report", target))
	}
	return t
}

// share counts as the handlers' all the lines that a session without calls does not reach.
func (b *bench) share(server, use string, target []string) *cell {
	return newCell("lines-"+server+"-"+use, b.current, func(ctx context.Context, dir string) (string, error) {
		plain, err := b.plainLines(ctx, dir, target)
		if err != nil {
			return "", err
		}
		result, err := b.fuzz(ctx, dir, b.current, append([]string{"--coverage", use}, target...)...)
		if err != nil {
			return "", err
		}
		c := result.LineCoverage
		if c == nil || c.Lines <= plain {
			return "", errors.New("no handler lines were reported")
		}
		reached, all := c.Reached-plain, c.Lines-plain
		return fmt.Sprintf("%.1f%% (%d of %d)", 100*float64(reached)/float64(all), reached, all), nil
	})
}

const plainCase = "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\nsend tools/list\n"

func (b *bench) plainLines(ctx context.Context, dir string, target []string) (int, error) {
	path := filepath.Join(dir, "plain.txt")
	if err := os.WriteFile(path, []byte(plainCase), 0o666); err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, b.current, append([]string{"corpus", "cover", "--json", "--case", path}, target...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("corpus cover: %w", err)
	}
	var r coverage.Report
	err = json.Unmarshal(out, &r)
	return r.Covered, err
}
