package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func (b *bench) nodeApp() []string {
	return []string{"--", "node", filepath.Join(b.servers, "main.mjs")}
}

func (b *bench) branches() table {
	python := []string{"--", b.python, filepath.Join(b.source, "apps", "python", "main.py")}
	t := table{heading: b.versionColumns("Branch reached after")}
	for _, app := range []struct {
		name, id        string
		now, previously []string
	}{
		{"Node", "node", b.nodeApp(), b.nodeApp()},
		{"Python", "python", python, python},
		{"Go main", "go", []string{"./apps/gomain"}, []string{"--", b.goMain}},
	} {
		t.add(app.name, b.branch("branch-"+app.id, b.current, app.now), b.branch("branch-"+app.id+"-earlier", b.earlier, app.previously))
	}
	return t
}

// branch times a run from its start, build included, until the app makes its file.
func (b *bench) branch(name, binary string, target []string) *cell {
	return newCell(name, binary, func(ctx context.Context, dir string) (string, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		began, marker := time.Now(), filepath.Join(dir, "reached")
		go func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				if _, err := os.Stat(marker); err == nil {
					stop()
				}
			}
		}()
		_, err := b.fuzz(ctx, dir, binary, target...)
		if info, statErr := os.Stat(marker); statErr == nil {
			return fmt.Sprintf("%.1f s", info.ModTime().Sub(began).Seconds()), nil
		}
		return "not reached", err
	})
}
