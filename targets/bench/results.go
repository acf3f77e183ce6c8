package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/coverage"
	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

const resultsFile, pageFile, plotFile = "benchmark.json", "benchmark.md", "benchmark.svg"

// results are the latest measurements of every part.
type results struct {
	// Campaigns holds the latest trials. For a newest release it has those of each length, shortest first.
	Campaigns campaigns              `json:"campaigns"`
	Speed     map[string]speedTrials `json:"speed"`
	// References says which bugs their own case shows.
	References map[string]bool `json:"references,omitempty"`
	Against    *comparison     `json:"against,omitempty"`
}

// A trial is one scored campaign.
type trial struct {
	Seconds  float64 `json:"seconds"`
	Jobs     int     `json:"jobs"`
	Seed     uint64  `json:"seed"`
	Machine  string  `json:"machine"`
	Memory   memory  `json:"memory"`
	Cases    int64   `json:"cases,omitempty"`
	Messages int64   `json:"messages,omitempty"`

	Edges    []report.Sample           `json:"edges,omitempty"`
	Found    map[string]hit            `json:"found,omitempty"`
	Coverage map[string]coverage.Count `json:"coverage,omitempty"`
	Trust    *trust                    `json:"trust,omitempty"`
}

// store replaces the trials on a release. A newest release keeps those of other lengths.
func (all campaigns) store(r release, trials []trial) {
	kept := slices.DeleteFunc(all[r.name], func(t trial) bool { return !r.isNewest() || t.Seconds == trials[0].Seconds })
	all[r.name] = append(kept, trials...)
	slices.SortStableFunc(all[r.name], func(a, b trial) int { return cmp.Compare(a.Seconds, b.Seconds) })
}

// each visits the trials on the chosen releases, once for each length.
func (all campaigns) each(chosen []release, visit func(release, []trial)) {
	for _, r := range chosen {
		for rest := all[r.name]; len(rest) > 0; {
			n := slices.IndexFunc(rest, func(t trial) bool { return t.Seconds != rest[0].Seconds })
			if n < 0 {
				n = len(rest)
			}
			visit(r, rest[:n])
			rest = rest[n:]
		}
	}
}

// publish changes the results file, and writes the page and the plot from it. It reads
// the file anew each time, so that it keeps what another run has added since.
func (b *bench) publish(change func(*results)) error {
	all := &results{Campaigns: campaigns{}, Speed: map[string]speedTrials{}, References: map[string]bool{}}
	path := filepath.Join(b.docs, resultsFile)
	if err := readJSON(path, all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	change(all)
	if err := writeJSON(path, all); err != nil {
		return err
	}
	method, err := os.ReadFile(filepath.Join(b.root, "docs", pageFile))
	if err != nil {
		return err
	}
	page, err := fillPage(string(method), all)
	if err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(b.docs, pageFile), []byte(page)),
		atomicfile.Write(filepath.Join(b.docs, plotFile), plot(all.Campaigns)))
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "\t")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'))
}

func describeMachine() string {
	text := fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(info)) {
		if name, model, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			return strings.TrimSpace(model) + ", " + text
		}
	}
	return text
}

// median returns the middle value of some items, or the mean of the middle two. There must be one.
func median[T any](items []T, value func(T) float64) float64 {
	var values []float64
	for _, item := range items {
		values = append(values, value(item))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
